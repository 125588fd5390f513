"""Hashes of a directory's finished tables, which show an edit."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from henad.progress import task
from henad.store.files import PRECISION, RUNS, SEARCH_TABLES, SERIES, SUMMARY, parquet_name, table_path
from henad.store.manifest import Manifest, TableHash

_MARKS = 16
_BYTES_AT_ONCE = 1 << 18
TABLES = (RUNS, SERIES, SUMMARY, PRECISION, *SEARCH_TABLES)


def hash_tables(directory: Path, manifest: Manifest) -> dict[str, TableHash]:
    names = (*TABLES, *map(parquet_name, manifest.recorded))
    paths = [directory / name for name in names if (directory / name).exists()]
    return dict(zip((path.name for path in paths), _hashes({path: path.stat().st_size for path in paths}), strict=True))


def edited_tables(
    directory: Path, manifest: Manifest, names: tuple[str, ...] = (RUNS, SERIES), *, parquet: bool = True
) -> dict[str, int]:
    """Those of `names` and of the Parquet files that are not as finished, each with the length of its start that is."""
    names = (*names, *map(parquet_name, manifest.recorded if parquet else ()))
    recorded = manifest.extensions.tables if manifest.extensions else {}
    tables = {name: table for name, table in recorded.items() if name in names}
    found = _hashes({table_path(directory, name): table.bytes for name, table in tables.items()})
    edited = {}
    for (name, table), now in zip(tables.items(), found, strict=True):
        if now != table:
            marks = zip(_mark_offsets(table.bytes), table.marks.split(), now.marks.split(), strict=False)
            edited[name] = max((offset for offset, then, again in marks if then == again), default=0)
    return edited


def has_hashes(manifest: Manifest) -> bool:
    """Whether `edited_tables` would find any damage to the runs or the series. It cannot in an unfinished study."""
    return manifest.extensions is not None and {RUNS, SERIES} <= manifest.extensions.tables.keys()


def _mark_offsets(size: int) -> list[int]:
    return [size * part // _MARKS for part in range(1, _MARKS + 1)]


def _hashes(sizes: dict[Path, int]) -> list[TableHash]:
    with task("hashing the tables"), ThreadPoolExecutor(2, "hash") as pool:
        return list(pool.map(_hash, sizes, sizes.values()))


def _hash(path: Path, size: int) -> TableHash:
    """Of the first `size` bytes, but with the file's own length."""
    if not path.is_file():
        return TableHash(0, "", "")
    digest, marks = hashlib.sha256(), []
    with path.open("rb") as file:
        for offset in _mark_offsets(size):
            while block := file.read(min(_BYTES_AT_ONCE, offset - file.tell())):
                digest.update(block)
            marks.append(digest.hexdigest()[:8])
    return TableHash(path.stat().st_size, digest.hexdigest(), " ".join(marks))
