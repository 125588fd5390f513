"""What `from` names: a table, or a finished study whose results are the draws or the design of another."""

import csv
import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import msgspec

from henad.errors import HenadError, unknown
from henad.plan.scenario_tables import Draws
from henad.plan.spec_tables import Block, Factor, Value
from henad.text import counted, csv_line

POSTERIOR, MANIFEST = "posterior.csv", "manifest.json"
# A study's configs are in the first of these that it has.
_CONFIG_TABLES = ("front.csv", "best.csv", "archive.csv", POSTERIOR, "summary.csv")

ReadTable = Callable[[Path, str], str]  # takes a path, and its name in the spec


class _Factors(msgspec.Struct):
    """A block or a search."""

    factors: list[Factor] = []
    space: list[Factor] = []
    table_text: str = ""

    @property
    def columns(self) -> list[str]:
        header = next(csv.reader(io.StringIO(self.table_text)), [])
        return [*header, *(factor.column for factor in (*self.factors, *self.space))]


class _Spec(msgspec.Struct):
    set: dict[str, Value] | None = None
    block: list[_Factors] = []
    search: _Factors | None = None


class _Manifest(msgspec.Struct):
    status: str
    spec: _Spec


def path_of(name: str, folder: Path) -> Path:
    """Takes either kind of slash."""
    return folder / PureWindowsPath(name).as_posix()


@dataclass(frozen=True)
class Upstream:
    """Reads what `from` names into `table_text`. A relative path starts at `folder`."""

    folder: Path
    read_table: ReadTable

    def read_draws(self, draws: Draws) -> None:
        if draws.source is None or draws.table_text is not None:
            return
        path, name = self._existing(draws.source), draws.source
        if path.is_dir():
            if (path / MANIFEST).exists():
                draws.fitted_with = _finished_spec(path).set
            path, name = path / POSTERIOR, f"{name.rstrip('/')}/{POSTERIOR}"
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
            block.table_text = self._configs(path, block)
        elif block.count or block.columns is not None:
            raise HenadError("`count` and `columns` go with a study's directory. A file is taken whole")
        else:
            block.table_text = self.read_table(path, block.source)
        block.source = block.count = block.columns = None

    def _existing(self, name: str) -> Path:
        if not (path := path_of(name, self.folder)).exists():
            raise HenadError(f"there is no '{path}'" + ": `from` starts at the spec's folder" * Path(name).exists())
        return path

    def _configs(self, directory: Path, block: Block) -> str:
        spec = _finished_spec(directory)
        if not (table := next((name for name in _CONFIG_TABLES if (directory / name).exists()), None)):
            raise HenadError(f"'{directory}' has none of {', '.join(_CONFIG_TABLES)}")
        text = self.read_table(directory / table, f"{str(block.source).rstrip('/')}/{table}")
        header, *rows = list(filter(None, csv.reader(io.StringIO(text)))) or [[]]
        varied = (column for each in (*spec.block, spec.search) if each for column in each.columns)
        names = block.columns or [name for name in dict.fromkeys(varied) if not name.startswith("fit.")]
        if not names:
            raise HenadError(f"the study in '{directory}' varies nothing. `columns` lists those to take")
        for name in names:
            if name not in header:
                raise HenadError(f"'{directory / table}': {unknown('column', name, header)}")
            if header.count(name) > 1:
                raise HenadError(f"'{directory / table}' has the column '{name}' twice")
        if any(len(row) != len(header) for row in rows):
            raise HenadError(f"'{directory / table}' is damaged: a row does not have the header's columns")
        places = [header.index(name) for name in names]
        configs = dict.fromkeys(tuple(row[place] for place in places) for row in rows)
        if len(configs) < (block.count or 1):
            raise HenadError(f"'{directory / table}' has only {counted(len(configs), 'config')}")
        return csv_line(names) + "".join(map(csv_line, itertools.islice(configs, block.count)))


def _finished_spec(directory: Path) -> _Spec:
    try:
        manifest = msgspec.json.decode((directory / MANIFEST).read_bytes(), type=_Manifest)
    except OSError as error:
        raise HenadError(f"cannot read '{directory / MANIFEST}': {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HenadError(f"the manifest in '{directory}' is damaged: {error}") from None
    if manifest.status != "complete":
        raise HenadError(f"the study in '{directory}' has not finished; resume it first")
    return manifest.spec
