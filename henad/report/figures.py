"""The figures as files. The page's own scripts build them, in an embedded JavaScript engine."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from henad.errors import HenadError
from henad.progress import tracked
from henad.report.cells import MOST_DIGITS, Json, to_json
from henad.report.pdf import Printer
from henad.report.scripts import script
from henad.store.files import replacing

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


def figures_of(data: Json) -> Iterator[Figure]:
    import quickjs

    engine = quickjs.Context()
    engine.set("study", engine.parse_json(to_json(data, MOST_DIGITS)))
    engine.eval(script("print.js"))
    sheets = engine.eval("sheets.length")
    for place in tracked("drawing the figures", range(sheets), sheets):
        yield from msgspec.json.decode(engine.eval(f"printSheet({place})").json(), type=list[Figure])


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

    def save(self, figures: Iterable[Figure]) -> int:
        """Write each as NAME.pdf and NAME.csv, and remove the earlier ones, which would pass for this report's."""
        self.path.mkdir(parents=True, exist_ok=True)
        listed: dict[str, _Listed] = {}
        printer = Printer()
        for figure in figures:
            stem = base = _stem(figure.name)
            while stem in listed:
                stem = f"{base}-{len(listed)}"
            pdf = printer.pdf(figure.vega_lite)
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
