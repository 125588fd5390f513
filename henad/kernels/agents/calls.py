"""What an event will call, kept so that a death needs no search through the events.

An agent is kept as its row and that row's generation, as in a field.
"""

import inspect
from dataclasses import dataclass
from types import MethodType
from typing import Any

from henad.compiler.library.instances import Expiring
from henad.compiler.library.primitives import (
    blame,
    captured_by,
    each_type,
    is_compiled,
    is_fixed_tuple,
    is_known,
    map_tuple,
    may_contain,
    mismatch,
    refuse,
    tuple_length,
    type_name,
)
from henad.compiler.marks import by_value, expanded, static
from henad.kernels.agents.rows import Row
from henad.model.agents import Agent
from henad.model.events import NOT_A_METHOD
from henad.model.rng import Rng

UNCHECKED = True
NOBODY = 0  # in place of an agent's reference


@by_value
@dataclass(frozen=True)
class KeptAgent:
    kinds: Any
    reference: int


@by_value
@dataclass(frozen=True)
class Call:
    """`receiver` is the model, the cell or the edge whose method it is, the `Kinds` of an agent, or None."""

    function: Any
    receiver: Any
    arguments: Any


def kept_call(method: Any, arguments: Any, world: Any) -> tuple[Call, int]:
    """With the reference to the agent whose method it is."""
    if not callable(method):
        mismatch(f"{NOT_A_METHOD}; this is {type_name(method)}")
    if not is_fixed_tuple(arguments):
        refuse("write the arguments of 'after' one by one, or pass their list as one argument")
    if is_compiled() and (may_contain(arguments, Rng) or may_contain(method, Rng)):
        refuse("an rng is good only where it was taken, so an event cannot keep one; draw from self.rng when it runs")
    kept = map_tuple(lambda argument: each_type(_kept, argument, world), arguments)
    if isinstance(method, MethodType):
        function, receiver = captured_by(method) if is_compiled() else (method.__func__, method.__self__)
        if isinstance(receiver, Row):
            if is_compiled() and is_known(function) and _misfit(function, tuple_length(arguments)):
                refuse(_misfit(function, tuple_length(arguments)))
            return each_type(_call_of_row, receiver, function, kept, world)
    return Call(method, None, kept), NOBODY


@static
def _misfit(method: Any, count: int) -> str:
    try:
        inspect.signature(method).bind(*range(1 + count))
    except TypeError as error:
        return f"'after' cannot call {method.__name__}() with these arguments: {error}"
    return ""


def _call_of_row(receiver: Any, function: Any, arguments: Any, world: Any) -> tuple[Call, int]:
    if isinstance(receiver, Row) and isinstance(receiver, Agent):
        return Call(function, world.exactly(type(receiver)), arguments), world.reference_to(receiver._row_)
    return Call(function, receiver, arguments), NOBODY


def _kept(argument: Any, world: Any) -> Any:
    if isinstance(argument, Row) and isinstance(argument, Agent) and not world.immortal:
        return KeptAgent(world.exactly(type(argument)), world.reference_to(argument._row_))
    return argument


def _restored(argument: Any, world: Any) -> Any:
    if isinstance(argument, KeptAgent):
        is_alive = world.is_living(argument.reference)
        return argument.kinds.row(world, world.row_referred_to(argument.reference)) if is_alive else None
    return None if isinstance(argument, Expiring) and argument._has_expired_ else argument


@expanded
def has_lost_its_edge(call: Any) -> bool:
    return call is not None and isinstance(call.receiver, Expiring) and call.receiver._has_expired_


def make_call(call: Any, agent: int, world: Any) -> None:
    if call is not None:
        blame(call.function)
        arguments = map_tuple(lambda argument: each_type(_restored, argument, world), call.arguments)
        if call.receiver is None:
            call.function(*arguments)
        elif isinstance(call.receiver, Row):
            call.function(call.receiver, *arguments)
        else:
            call.function(call.receiver.row(world, world.row_referred_to(agent)), *arguments)
