"""The designs: how a block's factors become configs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from henad.errors import HenadError, about
from henad.model.params import Listed
from henad.plan.design_table import design_table_text, read_design_table
from henad.plan.levels import Levels, Values, Varied, check_factors, check_targets
from henad.plan.morris import DEFAULT_LEVELS, morris_design
from henad.plan.sampling import latin_hypercube, random_design
from henad.plan.spec_tables import Block, seed_value
from henad.plan.targets import Target


@dataclass(frozen=True)
class Column:
    """Config `i` of a block has level `i // stride % levels.count`."""

    target: Target
    levels: Levels
    stride: int = 1

    def at(self, configs: np.ndarray) -> np.ndarray:
        return self.levels.at(configs // self.stride % self.levels.count)


@dataclass
class Design:
    """A checked block. Nothing is drawn until `columns` is read, so that a plan over the limits is refused at once.

    Attributes:
        name: The design as the hashes and the manifest know it. Sobol points are a table.
    """

    name: str
    count: int
    targets: list[Target]
    make_columns: Callable[[], list[Column]]
    seed: int | None = None

    @cached_property
    def columns(self) -> list[Column]:
        return self.make_columns()

    def table_text(self) -> str:
        return design_table_text(self.targets, [column.at(np.arange(self.count)) for column in self.columns])


@dataclass(frozen=True)
class Context:
    """What a block is checked against. `seed` is its design seed unless it gives one."""

    targets: dict[str, Target]
    fixed: Sequence[str]
    seed: int


def check_block(block: Block, context: Context) -> Design:
    _, check, keys = DESIGNS[block.design]
    for key in ("samples", "design_seed", "second_order", "levels", "file", "table_text", "factors"):
        if getattr(block, key) not in (None, []) and key not in keys:
            raise HenadError(f"the design '{block.design}' does not take `{key}`")
    if block.source is not None or block.count or block.columns is not None:
        raise HenadError("`count` and `columns` go with `from`, which only a spec file or `henad.run` reads")
    if "samples" in keys and not (block.samples and block.factors):
        raise HenadError(f"the design '{block.design}' needs `samples` and at least one factor")
    if block.file is not None:
        raise HenadError("give `file` in a spec file, or `table_text`, but not both")
    return check(block, context)


def _countable(factors: Sequence[Varied]) -> list[Column]:
    return [Column(factor.target, factor.levels) for factor in factors if isinstance(factor.levels, Levels)]


def _factorial(block: Block, context: Context) -> Design:
    columns = _countable(check_factors(block.factors, context.targets, context.fixed, sampled=False))
    counts = [column.levels.count for column in columns]
    strided = [Column(column.target, column.levels, math.prod(counts[i + 1 :])) for i, column in enumerate(columns)]
    return Design("factorial", math.prod(counts), [column.target for column in columns], lambda: strided)


def _zipped(name: str, factors: Sequence[Varied]) -> Design:
    columns = _countable(factors)
    if len({column.levels.count for column in columns}) > 1:
        lengths = ", ".join(f"'{column.target.column}' has {column.levels.count}" for column in columns)
        raise HenadError(f"a zip needs the same number of levels in every factor: {lengths}")
    count = columns[0].levels.count if columns else 1
    return Design(name, count, [column.target for column in columns], lambda: columns)


def _zip(block: Block, context: Context) -> Design:
    return _zipped("zip", check_factors(block.factors, context.targets, context.fixed, sampled=False))


def _table(block: Block, context: Context) -> Design:
    if block.table_text is None:
        raise HenadError("the design 'table' needs `file` or `table_text`, or `from`")
    with about("design table"):
        factors = read_design_table(block.table_text, context.targets)
        check_targets([factor.target for factor in factors], context.fixed)
    return _zipped("table", factors)


def _sampled(draw: Callable[[Sequence[Varied], int, int], list[np.ndarray]], block: Block, context: Context) -> Design:
    factors = check_factors(block.factors, context.targets, context.fixed, sampled=True)
    samples, targets = block.samples or 0, [factor.target for factor in factors]
    seed = context.seed if block.design_seed is None else seed_value(block.design_seed)

    def columns() -> list[Column]:
        drawn = draw(factors, samples, seed)
        return [Column(target, Values(values)) for target, values in zip(targets, drawn, strict=True)]

    return Design(block.design, samples, targets, columns, seed)


def _sobol(block: Block, context: Context) -> Design:
    samples, second_order = block.samples or 0, bool(block.second_order)
    if samples < 2 or samples & (samples - 1):
        raise HenadError(f"a Sobol design needs a power of two for `samples`, such as {2 << samples.bit_length() - 1}")
    drawn = _sampled(partial(_sobol_points, second_order), block, context)
    count = samples * (len(block.factors) * (2 if second_order else 1) + 2)
    if block.table_text is None:
        return Design("table", count, drawn.targets, drawn.make_columns)
    stored = _table(block, context)
    if (stored.targets, stored.count) != (drawn.targets, count):
        raise HenadError("the stored points are not those of this Sobol design")
    return stored


def _sobol_points(second_order: bool, factors: Sequence[Varied], samples: int, seed: int) -> list[np.ndarray]:
    from SALib.sample import sobol

    names = [factor.target.column for factor in factors]
    problem = {"num_vars": len(factors), "names": names, "bounds": [[0.0, 1.0]] * len(factors)}
    points = sobol.sample(problem, samples, calc_second_order=second_order, seed=seed)
    return [factor.decode(shares) for factor, shares in zip(factors, points.T, strict=True)]


def _morris(block: Block, context: Context) -> Design:
    levels = block.levels or DEFAULT_LEVELS
    if levels % 2:
        raise HenadError(f"a Morris design needs an even number of `levels`, such as {levels + 1}")
    for factor in check_factors(block.factors, context.targets, context.fixed, sampled=True):
        if isinstance(factor.target.param, Listed) and isinstance(factor.levels, Levels) and factor.levels.count > 2:
            raise HenadError(
                f"'{factor.target.column}' has {factor.levels.count} options, which have no order to move along. "
                "List two of them in `values`"
            )
    unbounded = [factor.distribution is not None for factor in block.factors]
    design = _sampled(partial(morris_design, levels, unbounded), block, context)
    design.count *= len(block.factors) + 1
    return design


class DesignKind(NamedTuple):
    """`title` is its name in a report, and `keys` are those of a block that it takes."""

    title: str
    check: Callable[[Block, Context], Design]
    keys: tuple[str, ...]


_SAMPLED_KEYS = ("factors", "samples", "design_seed")
_TABLE_KEYS = ("file", "table_text")
DESIGNS = {
    "factorial": DesignKind("full factorial", _factorial, ("factors",)),
    "zip": DesignKind("zip", _zip, ("factors",)),
    "random": DesignKind("random sample", partial(_sampled, random_design), _SAMPLED_KEYS),
    "lhs": DesignKind("Latin hypercube", partial(_sampled, latin_hypercube), _SAMPLED_KEYS),
    "table": DesignKind("design table", _table, _TABLE_KEYS),
    "sobol": DesignKind("Sobol design", _sobol, (*_SAMPLED_KEYS, *_TABLE_KEYS, "second_order")),
    "morris": DesignKind("Morris design", _morris, (*_SAMPLED_KEYS, "levels")),
}
