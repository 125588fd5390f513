"""Where the translation of one function stands: the statements so far, the variables, and the frames being expanded."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.frontend.inference import Inference, Specialisation
from henad.compiler.frontend.source import Definition
from henad.compiler.frontend.values import Value
from henad.compiler.types import Slot, Type

# A variable: the path of its frame, and its name.
Key = tuple[int, str]
Variables = dict[Key, Value]
NO_KEYWORDS: Mapping[str, Value] = {}


class Unreachable(Exception):
    """The expression never gives a value. Its statements have already left, so there is nothing to go on with."""


class Target(ABC):
    """Somewhere that control can go."""

    @abstractmethod
    def arrive(self, value: Value | None = None) -> None: ...


@dataclass(eq=False)
class Frame:
    """One function's body. A generator's is expanded inside the loop that consumes it.

    Attributes:
        path: Stands for the chain of calls that led here. It is the same each time that the function is translated.
        place: The author's line that is being translated, in this frame or in one that called it.
        carried: For a generator, the variables of its consumer that a `yield` can change.
    """

    definition: Definition
    path: int
    is_authors: bool
    caller: "Frame | None"
    place: ir.Place | None
    on_failure: Target | None
    on_return: Target | None = None
    on_break: Target | None = None
    on_continue: Target | None = None
    on_yield: Callable[[Value], None] | None = None
    carried: list[Key] = field(default_factory=list)
    node: Any = None  # the expression in hand, which names what it allocates
    caught: Value | None = None  # inside an `except`, the exception


@dataclass(eq=False)
class Edge:
    """A way into a target. Its statements wait until the types of all the ways in are known."""

    body: ir.Body
    variables: Variables
    value: Value | None
    is_abandoned: bool = False


class Mark(NamedTuple):
    body: ir.Body
    length: int
    variables: Variables
    frame: Frame
    edges: int
    refusals: int


class Builder(ABC):
    """`body` is None where control cannot reach. The abstract methods let the lower files call the higher ones."""

    def __init__(self, inference: Inference, function: Specialisation, frame: Frame) -> None:
        self.inference, self.function, self.frame, self.mode = inference, function, frame, function.mode
        self.body: Any = []
        self.variables: Variables = {}
        self.edges: list[Edge] = []
        self.open_loops = 0

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None: ...

    @abstractmethod
    def call(self, callee: Any, *arguments: Value, keywords: Mapping[str, Value] = NO_KEYWORDS) -> Value:
        """`callee` is a value, or a Python function."""

    @abstractmethod
    def call_method(self, receiver: Value, name: str, *arguments: Value) -> Value: ...

    @abstractmethod
    def iterate(self, iterable: Value, consume: Callable[[Value], None], carried: list[Key]) -> None:
        """Translate a loop. `consume` translates its body, which can change the variables `carried`."""

    @abstractmethod
    def convert(self, value: Value, type: Type) -> Value: ...

    @abstractmethod
    def variable(self, name: str) -> Value: ...

    @abstractmethod
    def assigned(self, value: Value, error: type[Exception], message: str) -> Value:
        """The value of a variable, which fails if that may have none."""

    @abstractmethod
    def with_state(self, value: Value) -> Value:
        """The value in a form that can be kept and used again: each generator in it gets a state of its own."""

    def op(self, name: str, scalar: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Temp:
        result = ir.Temp(scalar)
        self.body.append(ir.Op(name, (result,), operands, detail, self.frame.place))
        return result

    def effect(self, name: str, *operands: ir.Operand, detail: Any = None) -> None:
        self.body.append(ir.Op(name, (), operands, detail, self.frame.place))

    def exit(self, how: Any, *operands: ir.Operand) -> None:
        self.body.append(ir.Exit(how, operands))
        self.body = None

    def unreachable(self) -> Unreachable:
        self.exit("unreachable")
        return Unreachable()

    def calls_for_author(self, frame: Frame) -> bool:
        """Whether the call in hand is the author's. One that the library makes from a variable, as in `map`, may be."""
        callee = getattr(frame.node, "func", None)
        while isinstance(callee, ast.Attribute | ast.Subscript):
            callee = callee.value
        return frame.is_authors or (isinstance(callee, ast.Name) and (frame.path, callee.id) in self.variables)

    def read(self, slot: Slot) -> Type:
        """The slot's type so far. If that changes, this function is translated again."""
        return slot.read(self.function)

    def at_site(self, make: Callable[[], Any], purpose: Any = None) -> Any:
        """What this expression made the last time that it was translated, such as the type of its list."""
        sites, key = self.inference.sites, (self.frame.path, self.frame.node, purpose)
        return sites[key] if key in sites else sites.setdefault(key, make())

    def leave(self, value: Value | None = None) -> Edge:
        """End the statements here with room for a jump."""
        edge = Edge([], self.variables, value)
        self.body.append(ir.Block(edge.body))
        self.edges.append(edge)
        self.body = None
        return edge

    def mark(self) -> Mark:
        return Mark(
            self.body, len(self.body), dict(self.variables), self.frame, len(self.edges), len(self.function.refusals)
        )

    def go_back(self, mark: Mark) -> None:
        """Undo all that was translated since."""
        self.body, self.variables, self.frame = mark.body, dict(mark.variables), mark.frame
        del self.body[mark.length :], self.function.refusals[mark.refusals :]
        for edge in self.edges[mark.edges :]:
            edge.is_abandoned = True
