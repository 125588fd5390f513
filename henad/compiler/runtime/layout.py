"""Where the runtime's own words lie. Compiled code and Python both go by these."""

# An object's header, in words before its address. A constant has the stamp 0, and so does a buffer on the stack.
# `NEXT` links free objects. In a constant, and in an object that has moved, it stands for the address in a hash.
NEXT, SIZE, SHAPE, STAMP = range(-4, 0)
HEADER_BYTES = 32
PADDING_BYTES = 512  # after a column, so that a vector of items can be read across its end
# Flags in the size's word.
MARKED, SHARED = 1 << 62, 1 << 61
SIZE_BITS = SHARED - 1
# The stamp of an object that a strategy has put on the stack. It can always be changed.
ON_STACK = 2**63 - 1
# The shape of a buffer of numbers that Python has kept a view of. It has no references, and is never freed.
KEPT_BY_PYTHON = 0xFFFFFFFF

# A thread's context.
(
    STATUS,  # of the failure that ended the call
    ROUTINE,  # the table of constants of the routine that failed
    ERROR,  # the arguments of the latest exception
    ROOTS,  # the innermost frame of references that are in use
    STACK_LIMIT,
    OBJECTS,  # with the next two, the table of all that this context has allocated, the oldest first
    OBJECT_COUNT,
    OBJECT_ROOM,
    OLDER,  # in a parallel call, how many of them were there before it
    BYTES_HELD,
    BUDGET,  # the bytes that it can allocate before it collects
    OTHERS_ALLOCATED,  # whether a parallel call has allocated since `OTHERS_HELD` was summed
    OTHERS_HELD,
    NEW_STAMP,
    WRITABLE_FROM,  # the lowest stamp of an object that can be changed now
    IS_PARALLEL,
    FIRST_COLUMN,  # with the next three, the part of the state that a parallel call can assign
    STOP_COLUMN,
    FIRST_ROW,
    STOP_ROW,
    PENDING,  # with the next two, the stack of objects that are marked but not yet looked into
    PENDING_COUNT,
    PENDING_ROOM,
    SLABS,  # with the next two, the list of blocks that small objects are cut from, and what is left of the latest
    SLAB_START,
    SLAB_BYTES,
    SPARE_BLOCKS,  # the larger objects that the latest sweep freed
    FREE_LISTS,
) = range(28)
SIZE_CLASS_BYTES, SIZE_CLASSES = 32, 17
TOTALS, MOST_TOTALS = FREE_LISTS + SIZE_CLASSES, 128  # what a thread's turns of a shared loop add up
CONTEXT_WORDS = TOTALS + MOST_TOTALS

# A state. The addresses of its columns follow, and then its scalars.
(
    INTERRUPT,
    INTERPRETER,  # the callbacks into Python
    SIGNAL_HANDLER,
    MAIN_THREAD,
    MEMORY_LIMIT,
    STACK_BYTES,
    COLUMN_COUNT,
    COLUMN_BYTES,
    CONTEXTS,  # a table of them, which ends with 0. The first is for sequential calls, and then each thread has one
    FORK,  # a C function `(team, routine, argument, jobs)`, which has the run's threads do the jobs
    TEAM,
    COPY_ROWS,  # the runtime's routine of that name
    HEAP_START,  # on a GPU, with the next one, the memory that no object has taken yet
    HEAP_BYTES,
    HAS_THREADS,  # with the next one, a flag that is 0 here. A shader that it holds for has 1 in its place
    TAKES_ONE_JOB,
    COLUMNS,
) = range(17)
MOST_THREADS = 1022

# What `INTERRUPT` asks for.
STOP, HANDLE_SIGNALS = 1, 2
# A status holds the number of its error, and above these bits the number of its place.
ERROR_BITS = 32
# The errors that any routine can have. Its own follow.
INTERRUPTED, RAISED_IN_PYTHON, TOO_DEEP, OUT_OF_MEMORY, FIRST_ERROR = range(1, 6)
# What a routine returns in place of a result.
FAILED = -(2**63)
