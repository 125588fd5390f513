"""Counts by stratum, in one pass, for every kind of model."""

import enum
from collections.abc import Mapping
from typing import Any

import numpy as np

from henad.compiler.library.primitives import (
    checkpoint,
    each_type,
    for_gpu,
    is_compiled,
    is_fixed_tuple,
    map_tuple,
    mismatch,
    reinterpret,
    type_name,
)
from henad.compiler.marks import expanded, rare
from henad.kernels.members import value_of
from henad.kernels.stats import REAL
from henad.model.stats import NO_VALUE, Stratified
from henad.model.strata import Attribute

UNCHECKED = True
_FEW_LEVELS = 16  # comparing with each is then faster than a dict


class Levels:
    """Of one attribute. Its neighbouring levels lie `stride` columns apart."""

    def __init__(self, label: str, attribute: Attribute, stride: int) -> None:
        levels = attribute.levels
        self.name, self.count, self.stride = attribute.name, len(levels), stride
        are_whole = all(isinstance(level, int) for level in levels)
        self.lowest = int(levels[0]) if are_whole else 0
        self.are_in_a_row = are_whole and levels == tuple(range(self.lowest, self.lowest + self.count))
        self.are_few, self.levels = self.count <= _FEW_LEVELS, levels
        self.places = {level: place for place, level in enumerate(levels)}
        self.unlisted = f"stat '{label}': the levels of '{self.name}' do not include"

    def offset(self, value: Any) -> int:
        return int(each_type(_place, value, self) * self.stride)


def _place(value: Any, levels: Levels) -> int:
    if levels.are_in_a_row and isinstance(value, int | np.integer | np.bool_):
        place = int(value) - levels.lowest
    elif levels.are_few and is_compiled():
        place = -1
        for number, level in enumerate(levels.levels):
            if value == level:
                place = number
    else:
        place = levels.places.get(value, -1)
    if not 0 <= place < levels.count:
        _fail(value, levels)
    return place


@rare
def _fail(value: Any, levels: Levels) -> None:
    if isinstance(value, int | str | enum.Enum | None):
        raise ValueError(f"{levels.unlisted} {value!r}")
    raise ValueError(f"{levels.unlisted} this {type_name(value)}")


class StrataColumns:
    """Each method takes what has the `stats`. The engine adds the strata into the total."""

    def __init__(self, label: str, stat: Stratified, first: int) -> None:
        self.label, self.first, self.width = label, first, len(stat.columns(label))
        self.where, self.is_filtered, self.has_one_attribute = stat.where, stat.where is not None, len(stat.by) == 1
        levels, stride = list[Levels](), 1
        for attribute in reversed(stat.by):
            levels.insert(0, Levels(label, attribute, stride))
            stride *= len(attribute.levels)
        self.attributes, self.attribute_count = tuple(levels), len(levels)
        names = ", ".join(attribute.name for attribute in stat.by)
        self.wrong_key = f"stat '{label}' needs counts whose keys are tuples of ({names})"

    def start_counting(self, world: Any, start: float = 0.0) -> None:
        for column in range(self.first, self.first + self.width):
            world.stats[column] = start

    @expanded
    def count(self, world: Any, member: Any) -> None:
        if self.is_filtered:  # noqa: SIM102
            if not (value_of(member, self.where) if isinstance(self.where, str) else self.where(member)):
                return
        column = self.first
        for levels in self.attributes:
            column += levels.offset(value_of(member, levels.name))
        if _counts_in_integers():
            world.stats[column] = reinterpret(reinterpret(world.stats[column], int) + 1, float)
        else:
            world.stats[column] += 1.0

    def end_counting(self, world: Any) -> None:
        if _counts_in_integers():
            for column in range(self.first, self.first + self.width):
                world.stats[column] = float(reinterpret(world.stats[column], int))

    def write(self, world: Any, value: Any) -> None:
        """Members to count, or counts by their levels. None leaves the stat's cells empty."""
        each_type(_write, value, self, world)


@expanded
def _counts_in_integers() -> bool:
    """Most members fall in one stratum, and each float added there would wait for the one before."""
    return is_compiled() and not for_gpu()


def _write(value: Any, columns: StrataColumns, world: Any) -> None:
    columns.start_counting(world, NO_VALUE if value is None else 0.0)
    if isinstance(value, REAL | str):
        mismatch(f"stat '{columns.label}' must give what to count or a dict of counts, not {type_name(value)}")
    if isinstance(value, Mapping):
        if columns.is_filtered:
            mismatch(f"stat '{columns.label}' gives a dict of counts, so it cannot have `where`")
        for key, count in value.items():
            world.stats[each_type(_column_of, key, columns)] += float(count)
    elif value is not None:
        for member in value:
            checkpoint()
            columns.count(world, member)
        columns.end_counting(world)


def _column_of(key: Any, columns: StrataColumns) -> int:
    if columns.has_one_attribute:
        return columns.first + columns.attributes[0].offset(key)
    if not is_fixed_tuple(key) or len(key) != columns.attribute_count:
        mismatch(columns.wrong_key)
    return int(columns.first + sum(map_tuple(Levels.offset, columns.attributes, key)))
