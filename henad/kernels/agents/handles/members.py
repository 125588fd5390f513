"""The members that come from a class's body: methods, properties, constants and parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from henad.kernels.agents.handles.classes import Attribute, HandleType, Member, Operation
from henad.kernels.agents.handles.code import WORD, Code, Misuse, Value, specialised
from henad.kernels.agents.handles.columns import Column
from henad.kernels.agents.handles.dispatch import TYPING
from henad.kernels.rules.values import emit_value, python_value, value_type
from henad.model.params import Param

# Gives the form of a function, or of a constant, that compiled code can use.
Translate = Callable[[Any], Any]


@dataclass(eq=False)
class Method(Operation):
    """`for_any_kind` compiles it once for all the classes of a facet, rather than for each that calls it."""

    function: Any
    translate: Translate
    static: bool = False
    for_any_kind: bool = False

    @cached_property
    def compiled(self) -> Any:
        return self.translate(self.function)

    def descriptor(self) -> Any:
        return staticmethod(self.function) if self.static else self.function

    def _receiver(self, owner: HandleType) -> HandleType:
        return owner.facet.type if self.for_any_kind else owner

    def result(self, owner: HandleType, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        given = arguments if self.static else [self._receiver(owner), *arguments]
        return specialised(self.compiled, given, keywords).signature.return_type

    def call(self, code: Code, this: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        this = code.handle(self._receiver(this.type), this, code.row(this))
        return code.call(self.compiled, arguments if self.static else [this, *arguments], keywords)


@dataclass(eq=False)
class Property(Attribute):
    getter: Method
    setter: Method | None = None

    def descriptor(self) -> Any:
        return property(self.getter.function, self.setter.function if self.setter else None)

    def type_in(self, owner: HandleType) -> Any:
        return self.getter.result(owner, (), {})

    def load(self, code: Code, this: Value) -> Value:
        return self.getter.call(code, this, (), {})

    def check_store(self, name: str, owner: HandleType, value: Any) -> None:
        if self.setter is None:
            super().check_store(name, owner, value)
        else:
            self.setter.result(owner, [value], {})

    def store(self, code: Code, this: Value, value: Value) -> None:
        assert self.setter
        self.setter.call(code, this, [value], {})


@dataclass(eq=False)
class Constant(Attribute):
    value: Any
    translate: Translate = lambda value: value

    @cached_property
    def compiled(self) -> Any:
        return self.translate(self.value)

    def descriptor(self) -> Any:
        return self.value

    def type_in(self, owner: HandleType) -> Any:
        try:
            return TYPING.resolve_value_type(self.compiled)
        except ValueError:
            raise Misuse(f"a compiled rule cannot use this {type(self.value).__name__}") from None

    def load(self, code: Code, this: Value) -> Value:
        return code.constant(self.compiled)


@dataclass(eq=False)
class Parameter(Attribute):
    param: Param
    index: int
    values: Column

    def descriptor(self) -> Any:
        def refuse(handle: Any, value: Any) -> None:
            raise Misuse(self._read_only)

        return property(lambda handle: python_value(self.param, handle._memory["values"][self.index]), refuse)

    @property
    def _read_only(self) -> str:
        return f"'{self.param.id}' is a parameter, which a rule cannot change; keep what changes in a field"

    def type_in(self, owner: HandleType) -> Any:
        return value_type(self.param)

    def load(self, code: Code, this: Value) -> Value:
        double = self.values.load(code, code.world(this), WORD(self.index)).llvm
        return Value(value_type(self.param), emit_value(code.context, code.builder, value_type(self.param), double))

    def check_store(self, name: str, owner: HandleType, value: Any) -> None:
        raise Misuse(self._read_only)


@dataclass(frozen=True)
class Withheld(Member):
    """A member that exists, but not in this part of a tick."""

    withheld_because: str

    def descriptor(self) -> Any:
        def refuse(handle: Any) -> None:
            raise Misuse(self.withheld_because)

        return property(refuse)
