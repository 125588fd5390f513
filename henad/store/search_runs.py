"""The stored runs that a search can read back: its own by id, and those of other directories by key."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS
from henad.store.catalog import Holding
from henad.store.manifest import Manifest
from henad.store.reader import Chunk
from henad.store.remeasure import source_for
from henad.store.reuse import Objections, Offer, sound_runs
from henad.store.stored import PLACE, Source, StoredRuns, stored_runs
from henad.text import parse_double


def _dtype(told: Sequence[str]) -> np.dtype:
    return np.dtype(
        [
            ("key", "u8"),
            ("origin", "i4"),
            ("place", PLACE),
            ("status", "u1"),
            ("whole", "?"),
            ("values", "f8", (len(told),)),
        ]
    )


def told_values(chunk: Chunk, told: Sequence[str]) -> np.ndarray:
    """`[run, told column]`."""
    return as_told(np.column_stack([_numbers(chunk, column) for column in told]), chunk.statuses())


def as_told(values: np.ndarray, statuses: np.ndarray) -> np.ndarray:
    """A failed run's are NaN."""
    return np.where(statuses[:, None] >= FIRST_FAILED_STATUS, np.nan, values)


def _numbers(chunk: Chunk, column: str) -> np.ndarray:
    """A parameter's cells are text."""
    is_text = chunk.table.schema.field(column).type == "string"
    return chunk.parsed(column, parse_double, np.float64) if is_text else chunk.numbers(column)


def _entries(stored: StoredRuns, origin: int, told: Sequence[str]) -> np.ndarray:
    entries = np.zeros(len(stored.chunk), _dtype(told))
    entries["key"], entries["origin"], entries["place"] = stored.chunk.run_keys(), origin, stored.places
    entries["status"], entries["whole"] = stored.status, stored.whole
    entries["values"] = told_values(stored.chunk, told)
    return entries


def own_runs(directory: Path | None, manifest: Manifest | None, told: Sequence[str]) -> np.ndarray:
    """Entry `i` is run `i`."""
    pieces, count = [np.zeros(0, _dtype(told))], 0
    for stored in stored_runs(Source(directory), manifest) if directory and manifest else ():
        expected = np.arange(count, count + len(stored.chunk))
        stored.chunk.require(
            stored.chunk.numbers("run_id") == expected, "a search's runs must be in order, with no gap"
        )
        pieces.append(_entries(stored, 1, told))
        count += len(stored.chunk)
    return np.concatenate(pieces)


def _offered(offer: Offer, source: Source, origin: int, plan: Plan, told: Sequence[str]) -> Iterator[np.ndarray]:
    """A mean curve can only be taken over runs that have their levels, which those of an older directory lack."""
    for stored, rows in sound_runs(offer, source, plan):
        if not set(told) <= set(stored.chunk.table.column_names):
            offer.reason = "its runs lack their values at the observed ticks, which a mean curve needs"
            return
        entries = _entries(stored, origin, told)[rows]
        for search in (plan.search, *plan.search.parts) if plan.search and not offer.is_part else ():
            if plan.search and search.fit:
                is_given = np.isfinite(plan.search.values_of(search, entries["values"]))
                entries = entries[~is_given[:, 0] | is_given[:, 1 : 1 + len(search.fit.level_columns)].any(axis=1)]
        yield entries


class Reusable:
    """The runs of other directories that are whole and did not fail, and against which there is no objection."""

    def __init__(self, offers: list[Offer], plan: Plan, told: Sequence[str], objections: Objections) -> None:
        self.offers = offers
        self.sources = [Source(each.directory) if each.is_part else source_for(each.directory, plan) for each in offers]
        pieces = [np.zeros(0, _dtype(told))]
        for origin, (offer, source) in enumerate(zip(self.offers, self.sources, strict=True), 1):
            pieces += _offered(offer, source, origin, plan, told)
        entries = np.concatenate(pieces)

        holdings = {
            origin: Holding(
                source, offer.manifest, entries["place"], functools.partial(np.equal, entries["origin"], origin)
            )
            for origin, (offer, source) in enumerate(zip(self.offers, self.sources, strict=True), 1)
            if offer.manifest
        }
        for index, reason in (objections(list(holdings.values())) if holdings else {}).items():
            origin = list(holdings)[index]
            self.offers[origin - 1].reason, entries = reason, entries[entries["origin"] != origin]
        self._keys, firsts = np.unique(entries["key"], return_index=True)
        self._entries = entries[firsts]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """An entry for each key, with origin 0 where there is no such run."""
        found = np.zeros(len(keys), self._entries.dtype)
        if len(self._keys):
            places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
            known = self._keys[places] == keys
            found[known] = self._entries[places[known]]
        return found

    def count_use(self, entries: np.ndarray, times: int = 1) -> int:
        """Credit the offers with those of `entries` that were found. Returns how many are reused, and not of a part."""
        counts = (times * np.bincount(entries["origin"], minlength=len(self.offers) + 1)[1:]).tolist()
        for offer, count in zip(self.offers, counts, strict=True):
            offer.runs += count
        return sum(count for offer, count in zip(self.offers, counts, strict=True) if not offer.is_part)
