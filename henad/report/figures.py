"""The figures as files. The page's own scripts build them, in an embedded JavaScript engine."""

import contextlib
import hashlib
import re
from collections.abc import Generator, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from henad.durable import replacing
from henad.errors import HenadError, unknown
from henad.model.params import value_text
from henad.plan.report_table import Choices
from henad.progress import tracked
from henad.report.cells import MOST_DIGITS, Json, to_json
from henad.report.pdf import pdf_of
from henad.report.scripts import engine_with, views

_LONGEST_STEM = 120  # bytes


class Figure(msgspec.Struct):
    name: str
    vega_lite: Json
    csv: str
    caption: str


class _Listed(msgspec.Struct, forbid_unknown_fields=True):
    """A figure in the index. The hashes, by file name, tell its files from ones that somebody has changed."""

    caption: str
    sha256: dict[str, str]


class _Sheet(msgspec.Struct):
    """A view in one setting. `menus` has each menu's options, and `refused` those that lack the one wished for."""

    figures: list[Figure]
    menus: dict[str, list[str]]
    refused: list[str]


def _sheets(data: Json, wishes: Mapping[str, str], first: str = "") -> Generator[tuple[str, _Sheet], None, None]:
    """Each with its view's id. Those of the view `first` come first."""
    engine = engine_with(*views(), "assets/print.js", study=to_json(data, MOST_DIGITS))
    ids = engine.evaljs("sheets.map(({ id }) => id)")
    places = sorted(range(len(ids)), key=lambda place: ids[place] != first)
    for place in tracked("drawing the figures", places, len(places)):
        sheet = engine.evaljs("printSheet(dukpy.place, dukpy.wishes)", place=place, wishes=dict(wishes))
        yield ids[place], msgspec.convert(sheet, _Sheet)


def figures_of(data: Json) -> Iterator[Figure]:
    return (figure for _, sheet in _sheets(data, {}) for figure in sheet.figures)


def figure_named(data: Json, name: str, menus: Mapping[str, object]) -> Figure:
    """The first whose name starts with these words, with its view's menus set by their labels."""
    start, names = f"{_stem(name)}-".lstrip("-"), []
    wishes = {_stem(label.replace("_", " ")): value_text(value) for label, value in menus.items()}
    with contextlib.closing(_sheets(data, wishes, start.partition("-")[0])) as sheets:
        for view, sheet in sheets:
            names += [_stem(figure.name) for figure in sheet.figures]
            found = [figure for figure in sheet.figures if f"{_stem(figure.name)}-".startswith(start)]
            if found or (f"{view}-" == start and (found := sheet.figures)):
                for label, wish in wishes.items():
                    if label not in sheet.menus:
                        known = [each.replace("-", "_") for each in (*sheet.menus, *Choices.__struct_fields__)]
                        raise unknown("choice", label.replace("-", "_"), known)
                    if label in sheet.refused:
                        raise unknown(label.replace("-", " "), wish, sheet.menus[label])
                return found[0]
    raise unknown("figure", name, dict.fromkeys(names))


class FigureFolder:
    """`figures` beside a page. Its index has the captions, and says which files are this page's."""

    def __init__(self, page: Path) -> None:
        self.path = page.parent / "figures"
        self.index = self.path / f"{page.stem}.figures.json"
        try:
            earlier = msgspec.json.decode(self.index.read_bytes(), type=list[_Listed]) if self.index.exists() else []
        except msgspec.DecodeError as error:
            raise HenadError(f"'{self.index}' is not an index of figures ({error}). Move it away") from None
        self._earlier = {name: hash for figure in earlier for name, hash in figure.sha256.items()}

    def save(self, figures: Iterable[Figure], width_mm: float | None = None) -> int:
        """Write each as NAME.pdf and NAME.csv, and remove the earlier ones, which would pass for this report's."""
        self.path.mkdir(parents=True, exist_ok=True)
        listed: dict[str, _Listed] = {}
        for figure in figures:
            stem = base = _stem(figure.name)
            while stem in listed:
                stem = f"{base}-{len(listed)}"
            pdf = pdf_of(figure.vega_lite, width_mm)
            files = {f"{stem}.pdf": pdf, f"{stem}.csv": figure.csv.encode()}
            listed[stem] = _Listed(figure.caption, {name: self._write(name, files[name]) for name in files})
        for path in self.path.iterdir():
            is_earlier = path.name in self._earlier and path.stem not in listed and path.is_file()
            if is_earlier and _hash(path.read_bytes()) == self._earlier[path.name]:
                path.unlink()
        self._write(self.index.name, msgspec.json.format(msgspec.json.encode(list(listed.values()))))
        return len(listed)

    def _write(self, name: str, content: bytes) -> str:
        with replacing(self.path / name) as file:
            file.write(content)
        return _hash(content)


def _stem(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).encode()[:_LONGEST_STEM].decode(errors="ignore").strip("-")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
