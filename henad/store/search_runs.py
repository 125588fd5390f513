"""The stored runs that a search can read back: its own by id, and those of other directories by key."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS
from henad.store.manifest import Manifest
from henad.store.reuse import Offer, sound_runs
from henad.store.stored import PLACE, Source, StoredRuns, stored_runs


def _dtype(watched: Sequence[str]) -> np.dtype:
    return np.dtype(
        [
            ("key", "u8"),
            ("origin", "i4"),
            ("place", PLACE),
            ("status", "u1"),
            ("whole", "?"),
            ("values", "f8", (len(watched),)),
        ]
    )


def _entries(stored: StoredRuns, origin: int, watched: Sequence[str]) -> np.ndarray:
    """A failed run's watched values are NaN."""
    entries = np.zeros(len(stored.chunk), _dtype(watched))
    entries["key"], entries["origin"], entries["place"] = stored.chunk.run_keys(), origin, stored.places
    entries["status"], entries["whole"] = stored.status, stored.whole
    entries["values"] = np.column_stack([stored.chunk.numbers(column) for column in watched])
    entries["values"][stored.status >= FIRST_FAILED_STATUS] = np.nan
    return entries


def own_runs(directory: Path | None, manifest: Manifest | None, watched: Sequence[str]) -> np.ndarray:
    """Entry `i` is run `i`."""
    pieces, count = [np.zeros(0, _dtype(watched))], 0
    for stored in stored_runs(Source(directory), manifest) if directory and manifest else ():
        expected = np.arange(count, count + len(stored.chunk))
        stored.chunk.require(
            stored.chunk.numbers("run_id") == expected, "a search's runs must be in order, with no gap"
        )
        pieces.append(_entries(stored, 1, watched))
        count += len(stored.chunk)
    return np.concatenate(pieces)


class Reusable:
    """The runs of other directories that are whole and did not fail."""

    def __init__(self, directories: Sequence[Path], plan: Plan, watched: Sequence[str]) -> None:
        self.offers = [Offer(directory) for directory in directories]
        self.sources = [Source(directory) for directory in directories]
        pieces = [np.zeros(0, _dtype(watched))]
        for origin, (offer, source) in enumerate(zip(self.offers, self.sources, strict=True), 1):
            pieces += (_entries(stored, origin, watched)[rows] for stored, rows in sound_runs(offer, source, plan))
        entries = np.concatenate(pieces)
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

    def count_use(self, entries: np.ndarray) -> int:
        """Credit the offers with those of `entries` that were found. Returns how many."""
        counts = np.bincount(entries["origin"], minlength=len(self.offers) + 1)[1:].tolist()
        for offer, count in zip(self.offers, counts, strict=True):
            offer.runs += count
        return sum(counts)
