"""A loop over a node's neighbours that does nothing for those who fail a test need not look at them.

The world keeps, for each node, the number of its neighbours who pass. If the loop does the same for all that pass, it
just runs that many times. Otherwise it is skipped where there are none. `turns.py` finds the test, and `rewriting.py`
changes the loop.
"""

from collections.abc import Collection
from dataclasses import dataclass

from henad.compiler import ir


@dataclass(frozen=True)
class NeighbourLoops:
    """The functions of one parallel pass, in which nothing changes that a rule can read of other rows.

    Attributes:
        methods: The author's.
        entries: Begins a loop. It takes a row, a side, a test's number and whether to count, and gives a side last.
        neighbour: Begins a turn. It takes the loop's index and that side, and gives the row.
    """

    methods: Collection[ir.Function]
    entries: Collection[ir.Function]
    neighbour: Collection[ir.Function]
