"""The numbers that `machine.wgsl`, compiled code and the host agree on."""

from henad.compiler.runtime import layout as at

STATE = 64  # its address. 0 is None
# A run's mailbox has words of 64 bits, which the host reads and writes between dispatches. The program's follow these.
(
    FAULT,  # the number of its error, and above 16 bits that of its place. A run that has one does nothing more
    LABELS,  # where it has paused, or 0. The high half has that of a thread in a parallel pass
    OUTGROWN,  # the rows that a column lacked room for, and above 32 bits its number plus one
    TERMS,  # the address of the room for `ordered_sums.py`, and above 32 bits its size
    FIRST_MAIL,
) = range(5)
# In place of an error's number. After either of the first two, a run goes again in a slower shader that avoids it.
MET_TINY, NEEDS_ORDER, DROPPED = 0xFFFD, 0xFFFE, 0xFFFF
SHARED_WORDS = 512  # which all runs read
THREADS_PER_GROUP = 64
RUNS_SIDE_BY_SIDE = 32  # their words alternate in memory, so that a warp reads them together

# A context is followed by the heads of its lists of free blocks.
FREE_BLOCKS, BLOCK_CLASSES = at.CONTEXT_WORDS, 48
CONTEXT_BYTES = 8 * (FREE_BLOCKS + BLOCK_CLASSES)

# The table of the maths functions' values that the host has worked out: a function's number, two arguments, a result.
TABLE_ENTRIES = 2**18
REQUESTS, REQUEST_WORDS = 2**13, 6  # in words of 32 bits: a count, the function with its first entry, the arguments
FIRST_REQUEST = 2
