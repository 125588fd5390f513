"""What `from` names: a table, or a finished study whose results are the draws or the design of another."""

import csv
import datetime
import io
import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import msgspec

from henad.errors import HenadError, unknown
from henad.plan.calendar import calendar_of
from henad.plan.interventions import Interventions
from henad.plan.posterior import PosteriorRecord, doubts_of
from henad.plan.scenario_tables import Draws, Scenario
from henad.plan.spec_tables import Action, Block, Change, Factor, Inherited, Search, Value
from henad.text import counted, csv_line

POSTERIOR, MANIFEST = "posterior.csv", "manifest.json"
# A study's configs are in the first of these that it has.
_CONFIG_TABLES = ("front.csv", "best.csv", "archive.csv", POSTERIOR, "summary.csv")
_CONFIRMED = "confirmation/leaders.csv"

ReadTable = Callable[[Path, str], str]  # takes a path, and its name in the spec


class _Block(msgspec.Struct):
    factors: list[Factor] = []
    table_text: str = ""


class _Spec(msgspec.Struct):
    set: dict[str, Value] = {}
    action: list[Action] = []
    change: list[Change] = []
    block: list[_Block] = []
    scenario: list[Scenario] = []
    search: Search | None = None

    @property
    def varied(self) -> list[str]:
        columns = [factor.column for factor in self.search.space] if self.search else []
        for block in self.block:
            columns += [*next(csv.reader(io.StringIO(block.table_text)), []), *(each.column for each in block.factors)]
        return list(dict.fromkeys(columns))


class _Standing(msgspec.Struct):
    posterior: PosteriorRecord | None = None


class _Dating(msgspec.Struct):
    start_date: datetime.date | None = None
    tick_length: str | None = None


class _Manifest(msgspec.Struct):
    status: str
    spec: _Spec
    search: _Standing | None = None
    extensions: _Dating | None = None

    @property
    def interventions(self) -> Interventions:
        dating = self.extensions or _Dating()
        calendar = calendar_of(dating.start_date, dating.tick_length)
        return Interventions.of(self.spec.action, self.spec.change, self.spec.scenario, calendar)

    def inherited(self, replaced: Collection[str]) -> Inherited:
        spec, posterior = self.spec, self.search and self.search.posterior
        doubts = doubts_of(posterior, spec.search.tuning.tolerance) if posterior and spec.search else []
        return Inherited(
            set=spec.set,
            interventions=[title for title in self.interventions.titles if title not in replaced],
            **msgspec.structs.asdict(self.extensions or _Dating()),
            warnings=[f"This study rests on a calibration that warns: {doubt}" for doubt in doubts],
        )


def path_of(name: str, folder: Path) -> Path:
    """Takes either kind of slash."""
    return folder / PureWindowsPath(name).as_posix()


def interventions_at(path: Path) -> Interventions | None:
    """Those that come with what `from` names, unless that is no study's, or is still to be written."""
    directory = path.parent if path.name == POSTERIOR else path
    return _manifest(directory).interventions if (directory / MANIFEST).exists() else None


@dataclass(frozen=True)
class Upstream:
    """Reads what `from` names into `table_text`. A relative path starts at `folder`.

    Attributes:
        own: The titles of the spec's own actions and changes.
    """

    folder: Path
    read_table: ReadTable
    own: Collection[str]

    def read_draws(self, draws: Draws) -> None:
        if draws.source is None or draws.table_text is not None:
            return
        path, name = self._existing(draws.source), draws.source
        if path.is_dir():
            path, name = path / POSTERIOR, f"{name.rstrip('/')}/{POSTERIOR}"
        if path.name == POSTERIOR and path.with_name(MANIFEST).exists():
            draws.inherited = _finished(path.parent).inherited(self.own)
        if not path.exists():
            raise HenadError(f"'{path.parent}' has no {POSTERIOR}, which a search with the algorithm 'abc' writes")
        draws.table_text, draws.source = self.read_table(path, name), None

    def read_design(self, block: Block) -> None:
        if block.source is None:
            return
        if block.design != "table" or block.file is not None or block.table_text is not None:
            raise HenadError('`from` needs design = "table", and takes the place of `file` and `table_text`')
        path = self._existing(block.source)
        if path.is_dir():
            manifest = _finished(path)
            block.table_text, block.inherited = self._configs(path, manifest.spec, block), manifest.inherited(self.own)
        elif block.count or block.columns is not None:
            raise HenadError("`count` and `columns` go with a study's directory. A file is taken whole")
        else:
            block.table_text = self.read_table(path, block.source)
        block.source = block.count = block.columns = None

    def _existing(self, name: str) -> Path:
        if not (path := path_of(name, self.folder)).exists():
            raise HenadError(f"there is no '{path}'" + ": `from` starts at the spec's folder" * Path(name).exists())
        return path

    def _rows(self, directory: Path, table: str, block: Block) -> tuple[list[str], list[dict[str, str]]]:
        text = self.read_table(directory / table, f"{str(block.source).rstrip('/')}/{table}")
        header, *rows = list(filter(None, csv.reader(io.StringIO(text)))) or [[]]
        if any(len(row) != len(header) for row in rows):
            raise HenadError(f"'{directory / table}' is damaged: a row does not have the header's columns")
        return header, [dict(zip(header, row, strict=True)) for row in rows]

    def _configs(self, directory: Path, spec: _Spec, block: Block) -> str:
        if not (table := next((name for name in _CONFIG_TABLES if (directory / name).exists()), None)):
            raise HenadError(f"'{directory}' has none of {', '.join(_CONFIG_TABLES)}")
        header, rows = self._rows(directory, table, block)
        if spec.search and (directory / _CONFIRMED).exists():
            try:
                rows = _in_confirmed_order(rows, self._rows(directory, _CONFIRMED, block)[1], spec.search)
            except (KeyError, ValueError):
                raise HenadError(f"'{directory / _CONFIRMED}' is damaged. henad confirm writes it again") from None
        names = block.columns or [name for name in spec.varied if not name.startswith("fit.")]
        if not names:
            raise HenadError(f"the study in '{directory}' varies nothing. `columns` lists those to take")
        for name in names:
            if name not in header:
                raise HenadError(f"'{directory / table}': {unknown('column', name, header)}")
            if header.count(name) > 1:
                raise HenadError(f"'{directory / table}' has the column '{name}' twice")
        configs = dict.fromkeys(tuple(row[name] for name in names) for row in rows)
        if len(configs) < (block.count or 1):
            raise HenadError(f"'{directory / table}' has only {counted(len(configs), 'config')}")
        return csv_line(names) + "".join(map(csv_line, itertools.islice(configs, block.count)))


def _in_confirmed_order(
    rows: list[dict[str, str]], leaders: list[dict[str, str]], search: Search
) -> list[dict[str, str]]:
    """A search's own order is partly luck. Leaders come first, by their score on new seeds.

    Of a front, those that stayed on it come first, and those that fell off it last.
    """
    if search.objective is None:
        places = {each["candidate_id"]: -1 if each["on_front"] == "true" else 1 for each in leaders}
        return sorted(rows, key=lambda row: places.get(row["candidate_id"], 0))
    sign = search.objective.sign
    costs = {each["candidate_id"]: sign * float(each["confirmed_score"] or sign * math.inf) for each in leaders}
    return sorted(rows, key=lambda row: costs.get(row["candidate_id"], math.inf))


def _manifest(directory: Path) -> _Manifest:
    try:
        return msgspec.json.decode((directory / MANIFEST).read_bytes(), type=_Manifest)
    except OSError as error:
        raise HenadError(f"cannot read '{directory / MANIFEST}': {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HenadError(f"the manifest in '{directory}' is damaged: {error}") from None


def _finished(directory: Path) -> _Manifest:
    if (manifest := _manifest(directory)).status != "complete":
        raise HenadError(f"the study in '{directory}' has not finished; resume it first")
    return manifest
