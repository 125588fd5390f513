"""Reads `proposals.csv`, so that a search goes the way that it went on another machine."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from henad.plan.hashes import search_hash
from henad.plan.plan import Plan
from henad.search import Method, method_of
from henad.search.proposals import Recorded
from henad.store.columns import TypedColumns, proposals_columns
from henad.store.files import PROPOSALS
from henad.store.reader import DamagedTable, read_table


def recorded_method(plan: Plan, own: Path | None, others: Sequence[Path] = ()) -> Method:
    """The plan's method, which follows its `own` directory's record, and those of the same search at other budgets."""
    assert plan.search is not None
    method = method_of(plan.search, plan.replicates)
    if method.is_recorded:
        columns = proposals_columns(factor.target.column for factor in plan.search.space)
        records = [_read(own, columns)] if own else []
        for directory in others:
            with contextlib.suppress(DamagedTable, NotADirectoryError):  # as the record of another space is
                records.append(_read(directory, columns))
        at_any_budget = msgspec.structs.replace(plan.search.settings, max_evaluations=1)
        method.follow(records, search_hash(at_any_budget, plan.plan_hash, plan.replicates) % 2**32)
    return method


def _read(directory: Path, columns: TypedColumns) -> Recorded:
    histories, genes, count = [np.zeros(0, np.int64)], [np.zeros((0, len(columns) - 2))], 0
    for chunk in read_table(directory / PROPOSALS, columns):
        chunk.require(chunk.numbers(0) == np.arange(count, count := count + len(chunk)), "a candidate is out of order")
        histories.append(chunk.numbers(1))
        genes.append(np.column_stack([chunk.numbers(place) for place in range(2, len(columns))]))
        chunk.require(np.asarray(((genes[-1] >= 0) & (genes[-1] <= 1)).all(axis=1)), "a gene is not between 0 and 1")
    return Recorded(np.concatenate(histories), np.concatenate(genes))
