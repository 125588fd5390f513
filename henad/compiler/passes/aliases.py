"""Finds where it matters that assigning a variable's list to a column shares the list, and does not copy it.

That is so if the list is then changed through the variable, or is changed through the column and then read through the
variable. All items of one container count as one.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from henad.compiler import ir
from henad.compiler.errors import Refusal, WrongInPython

_MOST_LOADS = 3  # which ends the way along a chain of objects


class Path(NamedTuple):
    """A reference: what loads from these regions give, beginning at a temp or at a column's region."""

    root: ir.Temp | str
    loads: tuple[str, ...] = ()

    def then(self, *loads: str) -> "Path":
        return Path(self.root, (*self.loads, *loads)[:_MOST_LOADS])


class Alias(NamedTuple):
    """`path` leads to the list that was assigned to `column` at `place`."""

    path: Path
    column: str
    place: ir.Place | None
    changed_at: ir.Place | None = None  # through the column
    apart: frozenset[Path] = frozenset()  # variables that have been given another list since

    def is_among(self, paths: set[Path]) -> bool:
        return self.path in paths and self.apart.isdisjoint(paths)


Aliases = frozenset[Alias]


@dataclass
class Summary:
    """What a call of a function does. The library's own statements have no place, and take that of the call."""

    results: Sequence[ir.Temp]
    paths: dict[ir.Operand, set[Path]] = field(default_factory=dict)  # the others by which a temp may be reached
    read: set[Path] = field(default_factory=set)
    changed: dict[Path, ir.Place | None] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)
    left: Aliases = frozenset()


def refuse_aliases(entries: Iterable[ir.Function], columns: Mapping[str, str]) -> list[Refusal]:
    """`columns` has the region of each column to watch, and the name by which its author knows it."""
    summaries, refusals = dict[ir.Function, Summary](), list[Refusal]()
    for entry in entries:
        _Walk(entry, columns, summaries, refusals).body(entry.body, frozenset())
    return refusals


class _Walk:
    """Follows the aliases through one function. After a statement that does not go on, they are None."""

    def __init__(
        self,
        function: ir.Function,
        columns: Mapping[str, str],
        summaries: dict[ir.Function, Summary],
        refusals: list[Refusal],
    ) -> None:
        self._columns, self._summaries, self._refusals = columns, summaries, refusals
        self._summary = summaries[function] = Summary([ir.Temp(scalar) for scalar in function.results])
        self._arriving: dict[ir.Block | ir.Loop, Aliases] = {}

    def body(self, body: ir.Body, aliases: Aliases | None) -> Aliases | None:
        for statement in body:
            if aliases is None:
                break
            for result in getattr(statement, "results", ()):  # an earlier turn's is another object
                self._summary.paths.pop(result, None)
            match statement:
                case ir.Op():
                    aliases = self._operation(statement, _without(aliases, statement.results))
                case ir.Call():
                    self.body(statement.on_failure, aliases)
                    aliases = self._call(statement, _without(aliases, statement.results))
                case ir.If():
                    aliases = _either(self.body(statement.then, aliases), self.body(statement.otherwise, aliases))
                case ir.Block():
                    aliases = _either(self.body(statement.body, aliases), self._arriving.pop(statement, None))
                    aliases = aliases and frozenset(self._set_apart(each, statement.results) for each in aliases)
                case ir.Loop():
                    aliases = self._loop(statement, aliases)
                case ir.Jump(target):
                    passed = self._passed(statement.operands, target.results, aliases, isinstance(target, ir.Loop))
                    self._arriving[target], aliases = passed | self._arriving.get(target, passed), None
                case ir.Exit(how):
                    if how == "return":
                        self._summary.left |= self._passed(statement.operands, self._summary.results, aliases, False)
                    aliases = None
        return aliases

    def _paths(self, operand: ir.Operand) -> set[Path]:
        return {Path(operand), *self._summary.paths.get(operand, ())} if isinstance(operand, ir.Temp) else set()

    def _loop(self, loop: ir.Loop, aliases: Aliases) -> Aliases | None:
        self._arriving[loop] = self._passed(loop.operands, loop.results, aliases, True)
        while True:
            before = self._arriving[loop], list(map(self._paths, loop.results))
            after = self.body(loop.body, self._arriving[loop])
            if before == (self._arriving[loop], list(map(self._paths, loop.results))):
                return after

    def _passed(
        self, operands: Sequence[ir.Operand], results: Sequence[ir.Temp], aliases: Aliases, to_next_turn: bool
    ) -> Aliases:
        """In a loop's next turn a temp has a new value, so it is no longer a way to the old one."""
        passed = set[Alias]()
        for operand, result in zip(operands, results, strict=False):
            if result.scalar == "ref":
                paths = self._paths(operand)
                lasting = (each for each in paths if not to_next_turn or each.loads or isinstance(each.root, str))
                self._summary.paths.setdefault(result, set()).update(lasting)
                held = {each for each in aliases if each._replace(path=Path(each.path.root)).is_among(paths)}
                passed.update(each._replace(path=Path(result, each.path.loads), apart=frozenset()) for each in held)
        return _without(aliases, results) | passed

    def _set_apart(self, alias: Alias, results: Sequence[ir.Temp]) -> Alias:
        """Those of a block's results that are the assigned list have got aliases of their own on the way there."""
        merged = {Path(each) for each in results if alias.path in self._summary.paths.get(each, ())}
        return alias if alias.path.loads else alias._replace(apart=alias.apart | merged)

    def _operation(self, op: ir.Op, aliases: Aliases) -> Aliases:
        if op.name == "load" and op.operands[0].scalar == "ref":
            paths = self._paths(op.operands[0])
            self._read(paths, aliases)
            if op.detail.region == "stamp":  # it is asked only of what is about to be changed
                return self._changed(paths, op.place, aliases)
            if op.results[0].scalar == "ref":
                self._summary.paths[op.results[0]] = {path.then(op.detail.region) for path in paths}
        elif op.name == "load" and op.results[0].scalar == "ref":
            self._summary.paths[op.results[0]] = {Path(op.detail.region)}
        elif op.name == "store" and op.detail.region in self._columns:
            others = self._assigned({op.detail.region}, aliases)
            return others | _new_aliases(self._paths(op.operands[2]), op.detail.region, op.place)
        elif op.name == "store" and op.operands[2].scalar == "ref":
            holders = {path.then(op.detail.region) for path in self._paths(op.operands[0])}
            if not op.detail.stride:  # an attribute or a closure's variable, which loses what it had
                aliases = frozenset(alias for alias in aliases if alias.path not in holders)
            return self._stored(op.operands[2], holders, aliases)
        return aliases

    def _stored(self, operand: ir.Operand, holders: set[Path], aliases: Aliases) -> Aliases:
        holders = {path for path in holders if path.loads and not isinstance(path.root, str)}
        if not holders:
            return aliases
        paths = self._paths(operand)
        for path in paths:
            if not (path.loads or isinstance(path.root, str)):
                self._summary.paths.setdefault(path.root, set()).update(holders)
        return aliases | {alias._replace(path=path) for alias in aliases if alias.path in paths for path in holders}

    def _call(self, call: ir.Call, aliases: Aliases) -> Aliases:
        function = call.function
        if function not in self._summaries:  # a recursion finds as much as is known by then
            _Walk(function, self._columns, self._summaries, self._refusals).body(function.body, frozenset())
        callee = self._summaries[function]
        given = dict(zip((*function.parameters, *callee.results), (*call.operands, *call.results), strict=False))

        def here(path: Path) -> set[Path]:
            if isinstance(path.root, str):
                return {path}
            return {each.then(*path.loads) for each in self._paths(given[path.root])} if path.root in given else set()

        self._read({each for path in callee.read for each in here(path)}, aliases)
        for path, place in list(callee.changed.items()):
            aliases = self._changed(here(path), place or call.place, aliases)
        for inner, operand in zip(function.parameters, call.operands, strict=False):
            aliases = self._stored(
                operand, {each for path in callee.paths.get(inner, ()) for each in here(path)}, aliases
            )
        for inner, result in zip(callee.results, call.results, strict=False):
            self._summary.paths[result] = {each for path in callee.paths.get(inner, ()) for each in here(path)}
        aliases = self._assigned(callee.assigned, aliases)
        for alias in callee.left:
            aliases |= _new_aliases(here(alias.path), alias.column, alias.place or call.place, alias.changed_at)
        return aliases

    def _assigned(self, columns: set[str], aliases: Aliases) -> Aliases:
        self._summary.assigned |= columns
        return frozenset(alias for alias in aliases if alias.column not in columns) if columns else aliases

    def _read(self, paths: set[Path], aliases: Aliases) -> None:
        self._summary.read.update(path for path in paths if not isinstance(path.root, str))
        for alias in aliases:
            if alias.changed_at and alias.is_among(paths):
                self._refuse(alias, alias.changed_at)

    def _changed(self, paths: set[Path], place: ir.Place | None, aliases: Aliases) -> Aliases:
        self._summary.changed |= dict.fromkeys(paths, place)
        for alias in aliases:
            if place and alias.is_among(paths):
                self._refuse(alias, place)
        return frozenset(each._replace(changed_at=place) if Path(each.column) in paths else each for each in aliases)

    def _refuse(self, alias: Alias, change: ir.Place) -> None:
        name = self._columns[alias.column]
        message = (
            f"'{name}' and a variable would be one list, so line {change.line} would change both; "
            f"assign a .copy(), or use only '{name}' after this"
        )
        self._refusals.append(WrongInPython(message, alias.place))


def _new_aliases(paths: set[Path], column: str, place: ir.Place | None, changed_at: ir.Place | None = None) -> Aliases:
    """None for a list that comes from a column, where it is no variable's own."""
    if any(isinstance(path.root, str) for path in paths):
        return frozenset()
    return frozenset(Alias(path, column, place, changed_at) for path in paths)


def _without(aliases: Aliases, temps: Sequence[ir.Temp]) -> Aliases:
    return frozenset(alias for alias in aliases if alias.path.root not in temps) if aliases else aliases


def _either(one: Aliases | None, other: Aliases | None) -> Aliases | None:
    return other if one is None else one if other is None else one | other
