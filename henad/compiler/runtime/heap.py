"""The allocator and the collector, which marks and sweeps. This code is only ever compiled.

Every object's header says where its references are. The roots are the state's columns, and the frames that
`passes/checkpoints.py` adds. A thread in a parallel call collects by itself, and only what it made in that call.
Nothing older can refer to those objects, since a parallel call can change nothing older but its own rows.
"""

from collections.abc import Iterator

from henad.compiler.library.primitives import c_function, exchange, for_gpu, machine, peek, poke
from henad.compiler.marks import outlined, shared
from henad.compiler.runtime import layout as at

UNCHECKED = True
_LARGEST_OBJECT = 2**46
_LARGEST_SPARE, _SPARES_TRIED = 2**24, 32
_SLAB_BYTES = 2**15


def least_budget() -> int:
    """Small enough that short-lived objects stay in the processor's cache. A GPU has thousands of contexts."""
    return 2048 if for_gpu() else 256 * 1024


def next_room(room: int) -> int:
    """For one of the collector's tables."""
    return 2 * room + (16 if for_gpu() else 1024)


def add_to(address: int, word: int, change: int) -> None:
    poke(address, word, peek(address, word) + change)


def size_of(address: int) -> int:
    return peek(address, at.SIZE) & at.SIZE_BITS


def size_class(size: int) -> int:
    return (size + at.SIZE_CLASS_BYTES - 1) >> 5


@shared
def allocate(size: int, shape: int) -> int:
    """A new object of zero bits, or 0 if there is no memory for it."""
    context, kind = machine("context"), size_class(size)
    count = peek(context, at.OBJECT_COUNT)
    if not 0 <= size < _LARGEST_OBJECT or (count == peek(context, at.OBJECT_ROOM) and not grow_table()):
        return 0
    address = peek(context, at.FREE_LISTS + kind) if kind < at.SIZE_CLASSES else 0
    if address:
        poke(context, at.FREE_LISTS + kind, peek(address, at.NEXT))
        for word in range(0, 4 * kind, 4):
            for offset in (0, 1, 2, 3):
                poke(address, word + offset, 0)
    else:
        address = fresh_memory(kind * at.SIZE_CLASS_BYTES)
        if not address:
            return 0
    poke(address, at.NEXT, 0)
    poke(address, at.SIZE, size)
    poke(address, at.SHAPE, shape)
    poke(address, at.STAMP, peek(context, at.NEW_STAMP))
    poke(peek(context, at.OBJECTS), count, address)
    poke(context, at.OBJECT_COUNT, count + 1)
    add_to(context, at.BYTES_HELD, size + at.HEADER_BYTES)
    add_to(context, at.BUDGET, -size - at.HEADER_BYTES)
    return address


@outlined
def grow_table() -> bool:
    context = machine("context")
    room = next_room(peek(context, at.OBJECT_ROOM))
    if table := c_function("realloc", int, peek(context, at.OBJECTS), 8 * room):
        poke(context, at.OBJECTS, table)
        poke(context, at.OBJECT_ROOM, room)
    return bool(table)


@outlined
def fresh_memory(size: int) -> int:
    if peek(machine("context"), at.BYTES_HELD) + size > peek(machine("state"), at.MEMORY_LIMIT):
        return 0
    if not for_gpu() and size_class(size) < at.SIZE_CLASSES:
        return cut_from_slab(size + at.HEADER_BYTES)
    if spare := spare_block(size):
        c_function("memset", int, spare, 0, size)
        return spare
    block: int = c_function("calloc", int, size + at.HEADER_BYTES, 1)
    return block and block + at.HEADER_BYTES


def cut_from_slab(size: int) -> int:
    """A small object is used again but never given back, so the C library need not know of each."""
    context = machine("context")
    if peek(context, at.SLAB_BYTES) < size:
        slab: int = c_function("calloc", int, _SLAB_BYTES + at.HEADER_BYTES, 1)
        if not slab:
            return 0
        poke(slab + at.HEADER_BYTES, at.NEXT, exchange(context, at.SLABS, slab + at.HEADER_BYTES))
        poke(context, at.SLAB_START, slab + at.HEADER_BYTES)
        poke(context, at.SLAB_BYTES, _SLAB_BYTES)
    add_to(context, at.SLAB_START, size)
    add_to(context, at.SLAB_BYTES, -size)
    return peek(context, at.SLAB_START) - size + at.HEADER_BYTES


def spare_block(size: int) -> int:
    """A rule makes arrays of the same sizes at each tick. The C library would give their pages back each time."""
    link = machine("context") + 8 * at.SPARE_BLOCKS
    for _ in range(_SPARES_TRIED):
        address = peek(link, 0)
        if not address:
            break
        if size_class(size_of(address)) == size_class(size):
            poke(link, 0, peek(address, at.NEXT))
            return address
        link = address + 8 * at.NEXT
    return 0


@shared
def resize_columns(first: int, stop: int, rows: int) -> int:
    """Give these columns a new length. New items are zero. Returns whether there was memory for that."""
    state = machine("state")
    for column in range(at.COLUMNS + first, at.COLUMNS + stop):
        address = peek(state, column)
        old_size, size = size_of(address), rows * peek(address, at.NEXT)  # a column has its item's size there
        # The columns may take more than the objects, but the process has to outlive a population without bounds.
        if size > old_size and peek(state, at.COLUMN_BYTES) + size - old_size > peek(state, at.MEMORY_LIMIT) // 4 * 7:
            return 0
        if size != old_size:
            block = c_function("realloc", int, address - at.HEADER_BYTES, size + at.HEADER_BYTES + at.PADDING_BYTES)
            if not block:
                return 0
            address = block + at.HEADER_BYTES
            if size > old_size:
                c_function("memset", int, address + old_size, 0, size - old_size)
            poke(address, at.SIZE, size)
            poke(state, column, address)
            add_to(state, at.COLUMN_BYTES, size - old_size)
    return 1


@shared
def swap_columns(one: int, other: int) -> None:
    """By their words in the state. As a call, this also tells LLVM that their items have changed."""
    state = machine("state")
    poke(state, one, exchange(state, other, peek(state, one)))


def contexts() -> Iterator[int]:
    table, number = peek(machine("state"), at.CONTEXTS), 0
    while peek(table, number):
        yield peek(table, number)
        number += 1


@shared
def collect(flag_if_seen: int) -> None:
    """Each object that is reached in more than one way gets the flag."""
    context, scanned, kept = machine("context"), mark_from_roots(flag_if_seen), 0
    if peek(context, at.IS_PARALLEL):
        kept = sweep(context, peek(context, at.OLDER))
    else:
        for each in contexts():
            kept += sweep(each, 0)
        poke(context, at.OTHERS_HELD, kept - peek(context, at.BYTES_HELD))
    # The work is in proportion to what is alive, so that much can be allocated before the next time.
    room = (peek(machine("state"), at.MEMORY_LIMIT) - kept) // 2
    poke(context, at.BUDGET, max(least_budget(), min(kept + scanned, room)))


@shared
def flag_shared_objects() -> None:
    for context in contexts():
        for place in range(peek(context, at.OBJECT_COUNT)):
            address = peek(peek(context, at.OBJECTS), place)
            poke(address, at.SIZE, size_of(address))
    collect(at.SHARED)


@shared
def private_copy(address: int) -> int:
    """A copy that this call can change, with copies of all that only it holds. A shared object is left as it is."""
    context = machine("context")
    if not is_copied(address):
        return address
    copy = copied(address)
    while peek(context, at.PENDING_COUNT):
        holder = pop_pending()
        for word in references(size_of(holder), peek(holder, at.SHAPE)):
            if is_copied(peek(holder, word)):
                poke(holder, word, copied(peek(holder, word)))
    return copy


def is_copied(address: int) -> bool:
    if not address or peek(address, at.SIZE) & at.SHARED:
        return False
    return 0 < peek(address, at.STAMP) < peek(machine("context"), at.WRITABLE_FROM)


@outlined
def copied(address: int) -> int:
    """Without memory it gives the original, which cannot be changed."""
    copy = allocate(size_of(address), peek(address, at.SHAPE))
    if copy:
        c_function("memcpy", int, copy, address, size_of(address))
        poke(copy, at.NEXT, peek(address, at.NEXT) or address)
        if peek(copy, at.SHAPE):
            push_pending(copy)
    return copy or address


@outlined
def mark_from_roots(flag_if_seen: int) -> int:
    """Returns the bytes of columns that it read."""
    context, state = machine("context"), machine("state")
    is_parallel, scanned = peek(context, at.IS_PARALLEL), 0
    first, stop = peek(context, at.FIRST_COLUMN), peek(context, at.STOP_COLUMN)
    for column in range(first, stop) if is_parallel else range(peek(state, at.COLUMN_COUNT)):
        address = peek(state, at.COLUMNS + column)
        if peek(address, at.SHAPE):
            start, end = 0, size_of(address)
            if is_parallel:
                start = peek(context, at.FIRST_ROW) * peek(address, at.NEXT)
                end = min(end, peek(context, at.STOP_ROW) * peek(address, at.NEXT))
            mark_items(address + start, end - start, peek(address, at.SHAPE), flag_if_seen)
            scanned += end - start
    frame = peek(context, at.ROOTS)
    while frame:
        mark_items(frame + 16, 8 * peek(frame, 1), 1 << 32 | 1, flag_if_seen)
        frame = peek(frame, 0)
    mark_items(context + 8 * at.ERROR, 8, 1 << 32 | 1, flag_if_seen)
    while peek(context, at.PENDING_COUNT):
        address = pop_pending()
        mark_items(address, size_of(address), peek(address, at.SHAPE), flag_if_seen)
    return scanned


@outlined
def mark_items(start: int, size: int, shape: int, flag_if_seen: int) -> None:
    context = machine("context")
    oldest = peek(context, at.WRITABLE_FROM) if peek(context, at.IS_PARALLEL) else 1
    for word in references(size, shape):
        address = peek(start, word)
        if address and peek(address, at.STAMP) == at.ON_STACK:  # no sweep would clear a mark, and it is in no cycle
            if peek(address, at.SHAPE):
                push_pending(address)
        elif address and peek(address, at.STAMP) >= oldest:
            header = peek(address, at.SIZE)
            poke(address, at.SIZE, header | (flag_if_seen if header & at.MARKED else at.MARKED))
            if not header & at.MARKED and peek(address, at.SHAPE):
                push_pending(address)


def references(size: int, shape: int) -> Iterator[int]:
    """The words of an object that hold one."""
    item = 0
    while item < size >> 3:
        yield from range(item, item + (shape >> 32))
        item += shape & 0xFFFFFFFF


def push_pending(address: int) -> None:
    context = machine("context")
    count = peek(context, at.PENDING_COUNT)
    if count == peek(context, at.PENDING_ROOM):
        poke(context, at.PENDING_ROOM, next_room(count))
        poke(context, at.PENDING, c_function("realloc", int, peek(context, at.PENDING), 8 * next_room(count)))
    poke(peek(context, at.PENDING), count, address)
    poke(context, at.PENDING_COUNT, count + 1)


def pop_pending() -> int:
    context = machine("context")
    add_to(context, at.PENDING_COUNT, -1)
    return peek(peek(context, at.PENDING), peek(context, at.PENDING_COUNT))


@outlined
def sweep(context: int, first: int) -> int:
    """Free the context's objects that are not marked, from the `first` on. Returns the bytes of the others."""
    free_list(context, at.SPARE_BLOCKS)
    table, count, kept, freed = peek(context, at.OBJECTS), first, 0, 0
    for place in range(first, peek(context, at.OBJECT_COUNT)):
        address = peek(table, place)
        header = peek(address, at.SIZE)
        size = header & at.SIZE_BITS
        if header & at.MARKED:
            poke(address, at.SIZE, header ^ at.MARKED)
            poke(table, count, address)
            count, kept = count + 1, kept + size + at.HEADER_BYTES
        else:
            freed += size + at.HEADER_BYTES
            if peek(address, at.SHAPE) != at.KEPT_BY_PYTHON:
                release(context, address, size)
            elif size_class(size) < at.SIZE_CLASSES:
                poke(context, at.SLABS, 0)  # it lies in one of them, which then has to outlive the state
    poke(context, at.OBJECT_COUNT, count)
    add_to(context, at.BYTES_HELD, -freed)
    return kept


def release(context: int, address: int, size: int) -> None:
    if size > _LARGEST_SPARE:
        c_function("free", None, address - at.HEADER_BYTES)
    else:
        word = at.FREE_LISTS + size_class(size) if size_class(size) < at.SIZE_CLASSES else at.SPARE_BLOCKS
        poke(address, at.NEXT, peek(context, word))
        poke(context, word, address)


def free_list(context: int, word: int) -> None:
    address = exchange(context, word, 0)
    while address:
        following = peek(address, at.NEXT)
        c_function("free", None, address - at.HEADER_BYTES)
        address = following


@shared
def free_objects() -> None:
    """Give back all that the context holds. It cannot be used again."""
    context = machine("context")
    sweep(context, 0)
    free_list(context, at.SPARE_BLOCKS)
    free_list(context, at.SLABS)
    c_function("free", None, exchange(context, at.PENDING, 0))
    c_function("free", None, exchange(context, at.OBJECTS, 0))
    poke(context, at.OBJECT_ROOM, 0)
