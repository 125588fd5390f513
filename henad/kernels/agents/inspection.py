"""The fields of a world's agents and cells, for a live view."""

import enum
import typing
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.compiler.marshal import Items
from henad.kernels.inspection import Fields, FieldValues, array_values, object_values
from henad.model.fields import FieldSpec

if TYPE_CHECKING:
    from henad.kernels.agents.view import Viewer

KIND = "kind"


class TableFields(Fields):
    """Of these `rows` of a table. `kinds` has the place in `classes` of each."""

    def __init__(self, viewer: "Viewer", classes: tuple[type, ...], rows: np.ndarray, kinds: np.ndarray | None) -> None:
        self._viewer, self._classes, self._rows, self._kinds = viewer, classes, rows, kinds

    def names(self) -> dict[str, bool]:
        specs = (spec for cls in self._classes for spec in self._viewer.compiled.fields[cls])
        return ({KIND: True} if len(self._classes) > 1 else {}) | {spec.name: _is_category(spec) for spec in specs}

    def values(self, name: str) -> FieldValues:
        holders = {
            number: self._own_values(
                cls, spec, self._rows if self._kinds is None else self._rows[self._kinds == number]
            )
            for number, cls in enumerate(self._classes)
            for spec in self._viewer.compiled.fields[cls]
            if spec.name == name
        }
        if self._kinds is None:
            return holders[0]
        if not holders:
            return FieldValues(self._kinds, {number: cls.__name__ for number, cls in enumerate(self._classes)})
        texts = list(dict.fromkeys(text for own in holders.values() for text in (own.levels or {}).values()))
        values, are_levels = np.full(len(self._rows), np.nan), all(own.levels for own in holders.values())
        for number, own in holders.items():
            values[self._kinds == number] = _recoded(own, texts) if are_levels else own.values
        return FieldValues(values, dict(enumerate(texts)) if are_levels else None)

    def _own_values(self, cls: type, spec: FieldSpec, rows: np.ndarray) -> FieldValues:
        state, column = self._viewer.world.state, self._viewer.compiled.fields[cls][spec].storage.column
        if spec.dtype is not None:
            stored = state.array(column)[rows]
            if spec.targets:
                return FieldValues((self._viewer.referred_to(spec, stored) >= 0).view(np.uint8), {0: "None", 1: "set"})
            members: Any = spec.enum
            return FieldValues(stored, {each.value: each.name for each in members}) if members else array_values(stored)
        items, places = state.items(column), np.arange(len(rows))
        if isinstance(items, Items):  # which are slow to read, and mostly repeat
            rows, places = items.distinct(rows)
        try:
            values, levels = object_values([items[row] for row in rows.tolist()])
        except TypeError:  # such as a generator
            return FieldValues(np.full(len(places), np.nan))
        return FieldValues(values[places], levels)

    def row(self, index: int) -> dict[str, Any]:
        cls = self._classes[0 if self._kinds is None else self._kinds[index]]
        arrays, found = self._viewer.fields(cls, self._rows[index : index + 1]), {KIND: cls.__name__}
        specs = (spec for spec in self._viewer.compiled.fields[cls] if spec.name in arrays)
        return found | {spec.name: _as_declared(spec, arrays[spec.name].tolist()[0]) for spec in specs}


def _is_category(spec: FieldSpec) -> bool:
    is_enum = isinstance(spec.hint, type) and issubclass(spec.hint, enum.Enum)
    return bool(spec.enum) or is_enum or typing.get_origin(spec.hint) is typing.Literal


def _recoded(own: FieldValues, texts: list[str]) -> np.ndarray:
    values = np.full(len(own.values), np.nan)
    for code, text in (own.levels or {}).items():
        values[own.values == code] = texts.index(text)
    return values


def _as_declared(spec: FieldSpec, value: Any) -> Any:
    members: Any = spec.enum or ()
    return None if spec.targets and value < 0 else next((each for each in members if each == value), value)
