"""A study as the user describes it. Flags, a TOML file and Python code all build a `Spec`."""

import os
import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import msgspec.inspect
import tomli
from msgspec import field

from henad.errors import HenadError, about, unknown
from henad.plan.calendar import with_ticks_for_dates
from henad.plan.designs import DESIGNS
from henad.plan.fnv import fnv1a
from henad.plan.interventions import Interventions
from henad.plan.observations import read_observations
from henad.plan.report_table import Choices
from henad.plan.scenario_tables import Draws, Scenario
from henad.plan.spec_tables import Action, Block, Change, Execution, Measure, Run, Search, Seeds, Value
from henad.plan.upstream import Upstream, interventions_at, path_of
from henad.sheets.rows import utf8_text
from henad.spec_types import Table
from henad.text import U64_MAX, hex_text, printable

MOST_FILE_BYTES = 64 * 2**20


class Spec(Table):
    """A sweep or a search. The fields are the tables and keys of a spec file."""

    model: str
    models: list[str] = []
    set: dict[str, Value] = {}
    run: Run = field(default_factory=Run)
    measure: Measure = field(default_factory=Measure)
    seeds: Seeds = field(default_factory=Seeds)
    action: list[Action] = []
    change: list[Change] = []
    block: list[Block] = []
    scenario: list[Scenario] = []
    draws: Draws | None = None
    execution: Execution = field(default_factory=Execution)
    search: Search | None = None
    report: Choices | None = None

    @staticmethod
    def from_file(path: str | os.PathLike[str]) -> "Spec":
        """Reads the tables that it names too, and makes its `models` paths absolute."""
        return read_spec(path)[0]

    @staticmethod
    def from_toml(text: str) -> "Spec":
        return parse_spec(text)

    @staticmethod
    def from_dict(tables: dict[str, Any]) -> "Spec":
        return spec_from_tables(tables)

    def to_dict(self) -> dict[str, Any]:
        """Its tables, without the keys that are left out. `from_dict` and TOML take them."""
        tables: dict[str, Any] = _without_none(msgspec.to_builtins(self, enc_hook=_from_numpy))
        return tables

    @property
    def drawn_columns(self) -> list[str]:
        """Of a plan's spec, which always lists them."""
        return (self.draws and self.draws.columns) or []

    @property
    def has_actions(self) -> bool:
        return bool(self.action) or any(scenario.action for scenario in self.scenario)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise HenadError(f"a spec cannot hold {value!r}")
    return value.tolist()


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


class TableSource(msgspec.Struct):
    path: str
    fnv1a64: str


class SpecSource(msgspec.Struct):
    """Where a spec came from, for the manifest."""

    path: str | None = None
    toml: str | None = None
    tables: list[TableSource] = []

    def read_table(self, path: Path, as_written: str) -> str:
        content = _read(path)
        self.tables.append(TableSource(printable(as_written), hex_text(fnv1a(content))))
        return utf8_text(content, path)


def read_bare_spec(path: str | os.PathLike[str], text: str | None = None) -> tuple[Spec, SpecSource]:
    """The spec with absolute model paths, but without the tables that it names."""
    file = Path(path)
    source = SpecSource(os.fspath(path), utf8_text(_read(file), file) if text is None else text)
    with about(file):
        spec = parse_spec(source.toml or "")
    spec.models = [str(file.parent.absolute() / PureWindowsPath(model).as_posix()) for model in spec.models]
    return spec, source


def read_spec(path: str | os.PathLike[str], text: str | None = None) -> tuple[Spec, SpecSource]:
    """The spec, made independent of its folder: tables are read in, and model paths are absolute.

    A `text` takes the place of the file's own.
    """
    file, (spec, source) = Path(path), read_bare_spec(path, text)
    with about(file):
        for number, block in enumerate(spec.block):
            if block.file is not None and block.table_text is None and block.design in ("table", "sobol"):
                with about(f"block {number}"):
                    block.table_text = source.read_table(_beside(file, block.file), block.file)
                block.file = None
        for fit in spec.measure.fit:
            if fit.file is not None and fit.ticks is None and fit.values is None:
                text = source.read_table(_beside(file, fit.file), fit.file)
                with about(fit.file):
                    fit.ticks, fit.values = read_observations(text, fit, spec.run.calendar)
                    if fit.trials_column and fit.trials is not None:
                        raise HenadError("give `trials` or `trials_column`, but not both")
                    if fit.trials_column:
                        tested = msgspec.structs.replace(fit, value_column=fit.trials_column)
                        fit.trials = read_observations(text, tested, spec.run.calendar)[1]
        read_upstream(spec, source, file.parent)
    return spec, source


def read_upstream(spec: Spec, source: SpecSource, folder: Path) -> None:
    """Read in the draws and the designs that `from` names. A relative path starts at `folder`."""
    upstream = Upstream(folder, source.read_table, Interventions(spec.action, spec.change).titles)
    inherit_interventions(spec, folder, interventions_at)
    for number, block in enumerate(spec.block):
        with about(f"block {number}"):
            upstream.read_design(block)
    if spec.draws:
        with about("draws"):
            upstream.read_draws(spec.draws)


def inherit_interventions(spec: Spec, folder: Path, read: Callable[[Path], Interventions | None]) -> None:
    """Add the actions and changes of the studies that `from` names, which `read` gives for a path."""
    designs = [read(path_of(block.source, folder)) for block in spec.block if block.source]
    draws = read(path_of(spec.draws.source, folder)) if spec.draws and spec.draws.source else None
    own = Interventions(spec.action, spec.change, spec.run.calendar)
    for source in filter(None, [*designs, draws]):
        own.require_same_dates(source, spec.scenario)
    joined = own.after(list(filter(None, designs)), draws)
    spec.action, spec.change = joined.actions, joined.changes


def parse_spec(text: str) -> Spec:
    return spec_from_tables(toml_tables(text))


def toml_tables(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        hint = " (write paths with / in place of \\)" if "\\" in line else ""
        hint = " (use straight quotes)" if re.search("[\u201c\u201d\u2018\u2019]", line) else hint
        hint = " (a space in this line is a no-break space)" if "\u00a0" in line else hint
        raise HenadError(f"not valid TOML: {error}: {line[:100]}{hint}") from None
    except (RecursionError, ValueError) as error:
        raise HenadError(f"not valid TOML: {error}") from None


def spec_from_tables(tables: dict[str, Any]) -> Spec:
    try:
        run = tables["run"] if isinstance(tables.get("run"), dict) else {}
        dating = {key: run[key] for key in ("start_date", "tick_length") if key in run}
        calendar = msgspec.convert({"model": "", "run": dating}, Spec).run.calendar
        spec = msgspec.convert(with_ticks_for_dates(_plain(tables, ""), calendar), Spec)
    except msgspec.ValidationError as error:
        raise _explained(str(error)) from None
    except RecursionError:
        raise HenadError("the tables are nested too deeply") from None
    for number, block in enumerate(spec.block):
        if block.design not in DESIGNS:
            raise HenadError(f"block[{number}].design: {unknown('value', block.design, DESIGNS)}")
    return spec


def _plain(value: Any, key: str) -> Any:
    """With lists and Python's numbers in place of numpy's, and no integer too large to be hashed."""
    if isinstance(value, dict):
        value = _dotted(value) if key in (".set", ".scenario.set", ".report.titles", ".report.units") else value
        return {name: _plain(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, int) and abs(value) > U64_MAX:
        raise HenadError(f"{key[1:]}: the number does not fit 64 bits")
    return value


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `change.lockdown.tick` as nested tables."""
    flat: dict[str, Any] = {}
    for name, item in table.items():
        flat |= (
            {f"{name}.{key}": cell for key, cell in _dotted(item).items()} if isinstance(item, dict) else {name: item}
        )
    return flat


def _explained(message: str) -> HenadError:
    """msgspec's message in a spec's terms, with the valid names."""
    problem, _, location = message.partition(" - at `$")
    key = location.rstrip("`").lstrip(".")
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem = str(unknown("key", match[1], (field.encode_name for field in _type_at(key).fields)))
    elif match := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        problem = str(unknown("value", match[1], getattr(_type_at(key), "values", ())))
    elif match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem = f"the key '{match[1]}' is missing"
    else:
        problem = problem.replace(" | null", "").replace("`object`", "a table").replace("`", "").lower()
    return HenadError(f"{key}: {problem}" if key else problem)


def _type_at(key: str) -> Any:
    kind: Any = msgspec.inspect.type_info(Spec)
    for name in re.findall(r"[a-z_]+", key):
        kind = next(field.type for field in kind.fields if field.encode_name == name)
        while isinstance(kind, msgspec.inspect.UnionType | msgspec.inspect.ListType):
            kind = kind.types[0] if isinstance(kind, msgspec.inspect.UnionType) else kind.item_type
    return kind


def _beside(spec_file: Path, name: str) -> Path:
    relative = PureWindowsPath(name)  # takes either kind of slash
    if relative.anchor or ".." in relative.parts:
        raise HenadError(f"'{name}' must be in the spec's folder or below it, without '..' or a leading '/'")
    return spec_file.parent.joinpath(*relative.parts)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise HenadError(f"cannot read '{path}': {error.strerror}") from None
    if len(content) > MOST_FILE_BYTES:
        raise HenadError(f"'{path}' is over the limit of {MOST_FILE_BYTES // 2**20} MiB")
    return content
