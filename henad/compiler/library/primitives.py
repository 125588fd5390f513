"""The operations that the front end translates itself. Those with a body mean the same in Python."""

import dataclasses
import enum
import functools
import gc
from collections.abc import Callable, Iterator, MappingView
from contextvars import ContextVar
from types import CellType, FunctionType, MethodType
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

Item = TypeVar("Item")
RUN = 16  # the items that `fill_run` and `pack_run` take at once
_mode: ContextVar[Any] = ContextVar("mode", default=None)


class Buffer(Generic[Item]):
    """Items in a row on the heap. Indices are not checked. A field of this type starts without any.

    `Buffer[np.int32]` holds that type. `Buffer[Any]` holds whatever the program puts in it.
    """

    def __getitem__(self, index: Any) -> Any: ...

    def __setitem__(self, index: Any, item: Any) -> None: ...


# While compiling


def is_compiled() -> bool:
    return False


def for_gpu() -> bool:
    """Whether the program is one for a GPU. The parts of it that the host runs say so too."""
    return False


def shader_flag(word: int) -> bool:
    """One of the state's flags that is known only when a shader is written. It is False on the host."""
    return False


def is_known(value: Any) -> bool:
    """Whether the value is a constant here. In a function that is not `expanded`, a number never is."""
    return True


def refuse(message: str) -> NoReturn:
    """Reaching this while compiling is an error, whether or not it would run."""
    raise TypeError(message)


def mismatch(message: str, error: type[Exception] = TypeError) -> NoReturn:
    """Like `refuse`, for a value of the wrong type. If it may also have a right one, this is raised at run time."""
    raise error(message)


def type_name(value: Any) -> str:
    """For a message. It is a constant."""
    return "None" if value is None else type(value).__name__


def is_fixed_tuple(value: Any) -> bool:
    """Whether it is a tuple whose length is known. A loop over a short one is unrolled, so its types can differ."""
    return isinstance(value, tuple)


def tuple_length(value: Any) -> int:
    """Of a fixed tuple."""
    return len(value)


def with_constants(value: Any) -> Any:
    """A record whose type knows the items that are constants here, wherever it goes. Only under strategies."""
    return value


def has_constants(value: Any) -> bool:
    return False


def leaves_of(value: Any) -> Any:
    """What nested sequences and arrays hold, as constant pairs of a depth and a class. That is None for no items."""


def each_type(function: Callable[..., Any], value: Any, *arguments: Any) -> Any:
    """`function(value, *arguments)`, compiled apart for each type that `value` may have."""
    return function(value, *arguments)


def map_tuple(function: Callable[..., Any], *tuples: Any) -> Any:
    """For tuples of one known length, the tuple of `function`'s results."""
    return tuple(map(function, *tuples))


def fields_of(value: Any) -> Any:
    """The fields of a dataclass that take part in comparisons, as a tuple."""
    return tuple(getattr(value, each.name) for each in dataclasses.fields(value) if each.compare)


def names_of(value: Any) -> Any:
    """The names of a record's items, or of an object's fields."""
    return tuple(vars(value) if hasattr(value, "__dict__") else value.__slots__)


def at_run_time(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it. If the types do not fit, that is an error only when it runs."""
    return function(*arguments)


def first_that_fits(functions: tuple[Callable[..., Any], ...], *arguments: Any) -> Any:
    """Call the first of these `expanded` functions that compiles without reaching `does_not_fit`, or the last."""
    return functions[-1](*arguments)


def does_not_fit() -> None: ...


def independently(function: Callable[..., Any], *arguments: Any) -> None:
    """Call it. If it is refused, what follows is still read, so that its errors are found too."""
    function(*arguments)


def called_by_author() -> bool:
    """For an `expanded` function."""
    return False


def current_mode() -> Any:
    """An object that a program chooses. A function is compiled apart for each mode in which it is called."""
    return _mode.get()


def call_in_mode(mode: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    outer = _mode.set(mode)
    try:
        return function(*arguments)
    finally:
        _mode.reset(outer)


def named(names: tuple[str, ...], values: tuple[Any, ...]) -> dict[str, Any]:
    """For `**`. The names are constants."""
    return dict(zip(names, values, strict=True))


def blame(function: Any) -> None:
    """From here on in this function, errors are given the first line of an author's `function`."""


def as_option(text: str, options: tuple[str, ...]) -> str:
    """`text`, which is one of these constants. Comparing it with any other constant is refused."""
    return text


# Numbers


def cast(value: Any, type: Any) -> Any:
    """Convert a number without a check. `"wide"` is an int of 128 bits."""
    if issubclass(type, enum.Enum):
        return next((member for member in type if member == value), value)
    return type(value)


def reinterpret(value: Any, type: Any) -> Any:
    """The number with the same bits, or a buffer of numbers as one of this type."""
    return np.array(value).view(type)[()]


def operation(name: str, *operands: Any) -> Any:
    """One operation of the IR, on numbers of one type."""


def c_function(name: str, result: Any, *arguments: Any) -> Any:
    """Call the C library. `result` is a type of number, or None."""


def is_wide(value: Any) -> bool:
    return False


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Without a branch."""
    return chosen if condition else otherwise


def rarely(condition: Any) -> bool:
    """For the test of an `if`."""
    return bool(condition)


# Memory


def new_buffer(like: Any, count: int) -> Any:
    """`count` items of zero bits. `like` is a buffer whose type it takes, or a type of number."""
    return [0] * count


def room_for(owner: Any, name: str, most: int) -> int:
    """For a container that was just made. If it lies on the stack, this field gets a buffer there too.

    Gives the number of its items: 0, or `most` halved until they fit. They are zero bits only if `most` is small.
    """
    return 0


def item_class(buffer: Buffer[Any]) -> Any:
    """Of a buffer of numbers. It is a constant."""


def stack_buffer(item: Any, count: int) -> Any:
    """Room for a constant count of numbers, until the function returns. Call it only from `expanded` code."""
    return [0] * count


def stack_cell(value: Any) -> Any:
    """The same for one value of any type. The collector does not look inside."""
    return [value]


def admit(buffer: Buffer[Any], item: Any) -> None:
    """Say early that the buffer will hold `item`, so that code which only needs an item's size is translated once."""


def move_items(target: Buffer[Any], to: int, source: Buffer[Any], start: int, count: int) -> None:
    """The two have one type from now on. The ranges may overlap."""
    target[to : to + count] = source[start : start + count]


def fill_run(target: Buffer[np.int32], to: int, first: int) -> None:
    """Sets `RUN` items to `first`, `first + 1` and so on."""
    for step in range(RUN):
        target[to + step] = first + step


def pack_run(target: Buffer[np.int32], to: int, column: Any, start: int, count: int, *unwanted: int) -> int:
    """Copies `count` int32s less the unwanted, and gives their number. It reads and may spoil a whole `RUN`."""
    kept = [item for item in column[start : start + count] if item not in unwanted]
    for step, item in enumerate(kept):
        target[to + step] = item
    return len(kept)


def recent_item(buffer: Buffer[np.int32], index: int) -> int:
    """For a loop over a few items that were just stored, which is slower in vector lanes."""
    return int(buffer[index])


def clear_items(buffer: Buffer[Any], start: int, count: int) -> None:
    """Let go of whatever these items refer to."""


def may_hold(buffer: Buffer[Any], cls: Any) -> bool:
    """Whether an item can be an instance of `cls`. It is a constant."""
    return True


def prefetch(buffer: Any, index: int) -> None:
    pass


def will_change(value: Any, why: str = "") -> None:
    """Call this before changing a container or a buffer. It raises if that is a constant, or is shared by threads.

    `why` is a constant, for a change that its author may not see as one.
    """


def is_changed_here(value: Any) -> bool:
    """Whether code in this mode may change the value, or anything inside it. It is a constant."""
    return True


def may_contain(value: Any, cls: Any) -> bool:
    """Whether the value, or a column's items, can be or hold an instance of `cls`, at any depth. It is a constant."""
    return True


def may_hide_rows(column: Any) -> bool:
    """Whether its items can hold a generator that has rows among its variables. It is a constant."""
    return False


def captured_by(value: Any) -> Any:
    """The tuple of what a closure, a bound method, a partial or a dict's view holds."""
    if isinstance(value, functools.partial):
        return value.func, *value.args, *value.keywords.values()
    if isinstance(value, MappingView):
        return tuple(gc.get_referents(value))
    if isinstance(value, MethodType):
        return (value.__self__,)
    if not isinstance(value, FunctionType):
        return ()
    defaults = *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()
    return *defaults, *(cell.cell_contents for cell in value.__closure__ or () if cell != CellType())


def is_read_in(column: Any, mode: Any) -> bool:
    """Whether any code reads the column in that mode. It is a constant."""
    return True


def is_authors_object(value: Any) -> bool:
    """Whether it is an instance of one of an author's plain classes or dataclasses. It is a constant."""
    return hasattr(value, "__dict__")


def new_like(value: Any) -> Any:
    """An object of the same class, whose fields are zero bits. For a container that is an empty one."""
    return object.__new__(type(value))


def field_of(owner: Any, name: str) -> Any:
    """For `set_field`. If it has not been assigned, this is a marker that says so."""
    return getattr(owner, name)


def set_field(owner: Any, name: str, value: Any) -> None:
    """Of an author's object, even a frozen one."""
    object.__setattr__(owner, name, value)


def map_references(function: Callable[[Any], Any], value: Any) -> Any:
    """The value with `function(address)` in place of each of its references."""


def address_of(value: Any) -> int:
    return id(value)


def peek(address: int, word: int) -> int:
    """The 64 bits at `address + 8 * word`."""
    raise NotImplementedError


def poke(address: int, word: int, value: int) -> None: ...


def exchange(address: int, word: int, value: int) -> int:
    """`peek` and `poke` as one atomic step."""
    raise NotImplementedError


def atomic(operation: str, address: int, word: int, value: int = 0) -> int:
    """`"load"`, `"store"`, `"add"` or `"max"`, as one step that orders the others. The last two give the old value."""
    raise NotImplementedError


def add_atomically(column: Any, index: int, change: int) -> int:
    """To an int32 that other threads may add to as well. Gives its old value."""
    column[index] += change
    return int(column[index] - change)


def exchange_atomically(column: Any, index: int, value: int) -> int:
    """The same, with a new value."""
    old, column[index] = int(column[index]), value
    return old


def buffer_at(address: int, item: Any) -> Any:
    """Numbers of this type, in memory that the heap does not own."""
    raise NotImplementedError


def record_of(cls: Any, /, **fields: Any) -> Any:
    """A value that has these fields and the methods of `cls`. It never changes, and needs no memory."""
    raise NotImplementedError


def machine(register: str) -> int:
    """The address of the `"state"`, of the thread's `"context"`, or of the top of the `"stack"`."""
    raise NotImplementedError


# Control


def checkpoint(endless: bool = False) -> None:
    """In a loop, a place where garbage can be collected and the run can be stopped. An author's loops have their own.

    Unless the loop may be `endless`, it looks for a stop only if there is another loop inside.
    """


def one_of_all(row: int, table: str, functions: tuple[Any, ...], *arguments: Any) -> int:
    """The row of this turn, in a loop over a whole set. `functions` are those of an `ir.RowSet`, or None."""
    return row


def independent_turn(index: int, count: int) -> int:
    """`index`, in a loop over `range(count)` whose turns do not depend on each other. A GPU spreads them out."""
    return index


def in_shared_loop(preparation: str) -> bool:
    """True in a loop that threads share, which skips the upkeep of what it reads.

    The method `preparation` has then done that before the loop. The other way on has to call it, and no result may
    depend on when it is called. It takes no arguments. If it returns False, the loop runs in order.
    """
    return False


def only_reading() -> None:
    """Begins a function that changes nothing which an author's code can read."""


def in_lanes() -> bool:
    """True only where `strategies/lanes` runs ahead. Both ways on from its `if` must then have the same effect."""
    return False


def look_ahead(part: str, method: Any, constants: Any, lanes: int, records: Any, rows: Any, *arguments: int) -> Any:
    """Call one of the functions of a `LookAhead` for `method(*constants, row)`. `records` and `rows` are columns."""
    raise NotImplementedError


def resumable(items: Any) -> Iterator[Any]:
    """An iterator with a state of its own, for `advance`. A `for` loop needs none."""
    return iter(items)


class Exhausted:
    """What `advance` gives after the last item."""


def advance(iterator: Iterator[Any]) -> Any:
    return next(iterator, Exhausted)


def in_interpreter(function: Callable[..., Any], result: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Have Python make the call. `result` is the annotation of what it gives."""
    return function(*arguments, **keywords)


def fall_back(function: Callable[..., Any], result: Any, /, *arguments: Any) -> Any:
    """`in_interpreter` for unusual values. A GPU takes such code, and fails the run that comes to it."""
    return function(*arguments)


def call_generated(function: Any, *arguments: Any) -> int:
    """Call a function of the IR that a strategy has made. It takes integers."""
    raise NotImplementedError


def over_bridge(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call numpy's own function, and not the library's."""
    return function(*arguments)


def row_of(table: Any, mask: int, row: int) -> Any:
    """The object for a row of a `Table`, whose class is one of those in `mask`."""
