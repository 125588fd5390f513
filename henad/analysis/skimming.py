"""Picks the parts of `series.csv` that may hold some runs, so that the rest need not be parsed."""

import itertools
import re

import numpy as np

from henad.store.reader import Block

_STRETCH_BYTES = 1 << 14
_ROW_START = re.compile(rb"\n([0-9]{1,18}),")


def skimmed(block: Block, run_ids: np.ndarray) -> Block:
    """The stretches of rows that would hold these runs if the file were in order. `run_ids` must be.

    In a file that is not, a run can be missed. It is then missed whole, since its rows lie together.
    """
    content = block.content
    probes = filter(None, (_ROW_START.search(content, place) for place in range(0, len(content), _STRETCH_BYTES)))
    id_at = {probe.start() + 1: int(probe[1]) for probe in probes}
    ids = np.array(list(id_at.values()), np.int64)
    lows, highs = np.minimum(ids[:-1], ids[1:]), np.maximum(ids[:-1], ids[1:])
    holds = np.searchsorted(run_ids, highs, "right") > np.searchsorted(run_ids, lows)
    # The first and the last are kept, since a run may go on in the next block.
    stretches = itertools.compress(itertools.pairwise([0, *id_at, len(content)]), [True, *holds, True])
    return block._replace(content=memoryview(b"".join(content[start:end] for start, end in stretches)))
