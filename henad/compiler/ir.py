"""The intermediate representation: scalars in single assignment, under structured control.

The front end has already taken tuples, unions, closures and objects apart into scalars, loads and stores. There is no
`goto`: a `Jump` leaves an enclosing `Block` or repeats an enclosing `Loop`. A `Temp` can be used wherever its
definition dominates. An error is a status value, which a function gives in place of its results.
"""

import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from henad.errors import Place as Place

# A `ref` points to an object that the collector traces. A `ptr` points anywhere else.
Scalar = typing.Literal["bool", "i8", "i16", "i32", "i64", "i128", "f32", "f64", "ref", "ptr"]
BYTES: dict[Scalar, int] = {
    **{"bool": 1, "i8": 1, "i16": 2, "i32": 4, "i64": 8, "i128": 16},
    **{"f32": 4, "f64": 8, "ref": 8, "ptr": 8},
}


def vector(element: Scalar, lanes: int) -> Scalar:
    """The type of this many values side by side, such as `f64x8`. Only strategies make these.

    An operation works on each lane, and an operand of one lane stands for all. A load or a store with one address
    takes consecutive items.
    """
    return typing.cast(Scalar, f"{element}x{lanes}") if lanes > 1 else element


def element_of(type: Scalar) -> Scalar:
    return typing.cast(Scalar, type.partition("x")[0])


def lanes_of(type: Scalar) -> int:
    return int(type.partition("x")[2] or 1)


class Temp:
    __slots__ = ("scalar",)

    def __init__(self, scalar: Scalar) -> None:
        self.scalar = scalar


class Literal(NamedTuple):
    scalar: Scalar
    value: Any


@dataclass(eq=False)
class Constant:
    """A Python object that reaches the code when it is loaded, so that the code does not depend on its contents."""

    value: Any
    type: Any


class Data(NamedTuple):
    """One scalar of a `Constant`."""

    scalar: Scalar
    constant: Constant
    part: int


Operand = Temp | Literal | Data
TRUE, FALSE = Literal("bool", True), Literal("bool", False)


def word(value: int) -> Literal:
    return Literal("i64", value)


class Access(NamedTuple):
    """Of a load or a store, at `base + index * stride + offset`. Accesses in different regions never overlap.

    Attributes:
        is_recent: The items were stored one by one just before, so LLVM must not load them as a vector, which stalls.
        is_padded: A narrow number has four bytes to itself, whose others are zero.
    """

    region: str
    stride: int = 0
    offset: int = 0
    is_volatile: bool = False
    is_recent: bool = False
    is_padded: bool = False


class Limit(str):
    """The message of an error that Python itself would not raise. Nothing catches it, so it changes no result."""


def is_limit(arguments: tuple[Any, ...]) -> bool:
    """Of an exception."""
    return any(isinstance(argument, Limit) for argument in arguments)


@dataclass(eq=False)
class ErrorSite:
    """An exception that the code can raise. Its arguments are known now, or are left in the context as `box`."""

    error: type[BaseException]
    arguments: tuple[Any, ...] = ()
    box: Any = None


@dataclass(eq=False, slots=True)
class Op:
    """An operation without control flow. `backends/llvm.py` lists them."""

    name: str
    results: Sequence[Temp]
    operands: Sequence[Operand]
    detail: Any = None
    place: Place | None = None  # for a profile


@dataclass(eq=False, slots=True)
class Call:
    """A failure gets `place` if it has none yet. It then goes to `on_failure` as `status`, or else to the caller."""

    function: "Function"
    results: Sequence[Temp]
    operands: Sequence[Operand]
    place: Place | None = None
    status: Temp | None = None
    on_failure: "Body" = field(default_factory=list)


@dataclass(eq=False, slots=True)
class If:
    operands: Sequence[Operand]
    then: "Body"
    otherwise: "Body"
    is_rare: bool = False


@dataclass(eq=False, slots=True)
class Block:
    """A jump to it goes on after it, and gives `results` their values."""

    body: "Body"
    results: Sequence[Temp] = ()
    operands: Sequence[Operand] = ()


@dataclass(eq=False, slots=True)
class Loop:
    """`results` start as `operands`. A jump to it runs the body again, with new values for them."""

    body: "Body"
    results: Sequence[Temp] = ()
    operands: Sequence[Operand] = ()


@dataclass(eq=False, slots=True)
class Jump:
    target: Block | Loop
    operands: Sequence[Operand] = ()


@dataclass(eq=False, slots=True)
class Exit:
    """Leaves the function with its results, or with a status. One that is `unreachable` never runs."""

    how: typing.Literal["return", "fail", "unreachable"]
    operands: Sequence[Operand] = ()


Statement = Op | Call | If | Block | Loop | Jump | Exit
Body = list[Statement]


@dataclass(eq=False)
class Function:
    """Besides its parameters, each function can reach the run's state and its thread's context.

    Attributes:
        symbol: Set for a function of the runtime, which is compiled once and has no body here.
    """

    name: str
    parameters: Sequence[Any] = ()
    results: Sequence[Scalar] = ()
    body: Body = field(default_factory=list)
    inlining: typing.Literal["always", "auto", "never", "cold"] = "auto"
    symbol: str = ""
    has_checkpoints: bool = False
    is_recursive: bool = False
    place: Place | None = None  # of an author's function


@dataclass(frozen=True)
class RowSet:
    """What a loop's `row` operation is one of. Each comes once. Its other operands go to these functions first.

    Attributes:
        extent: Gives a number that all the rows are below.
        includes: Whether a row is one of them. None if all below the extent are.
        item: The row at a place in the loop's order, if that can be known beforehand. `length` counts the places.
        rows_per_turn: A strategy's own loop may take several at once, and call those its row.
        is_independent: The code vouches that no turn depends on another.
    """

    table: str
    place: Place | None
    extent: Function
    includes: Function | None
    length: Function
    item: Function | None
    rows_per_turn: int = 1
    is_independent: bool = False


def state_word(word: int) -> Access:
    return Access(f"state {word}", 0, 8 * word)


def emit(body: Body, name: str, scalar: Scalar, *operands: Operand, detail: Any = None) -> Temp:
    body.append(Op(name, (result := Temp(scalar),), operands, detail))
    return result


def bodies(statement: Statement) -> Sequence[Body]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    if isinstance(statement, Block | Loop):
        return (statement.body,)
    return (statement.on_failure,) if isinstance(statement, Call) else ()


def walk(body: Body) -> Iterator[Statement]:
    """Every statement, at any depth, in the order written."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) is not Op:
            for inner in reversed(bodies(statement)):
                pending += inner[::-1]


def give_place(body: Body, place: Place | None) -> None:
    """For a profile, to the operations that a strategy has made."""
    for statement in walk(body):
        if type(statement) is Op:
            statement.place = statement.place or place


def reachable(entries: Sequence[Function]) -> list[Function]:
    found = dict.fromkeys(entries)
    functions = list(found)
    for function in functions:  # which grows
        for statement in walk(function.body):
            if isinstance(statement, Call) and statement.function not in found:
                found[statement.function] = None
                functions.append(statement.function)
    return functions
