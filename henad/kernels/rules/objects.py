"""Two ways to give compiled code something that is written in Python: primitives, and types with methods."""

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global

# `(context, builder, values) -> value`
Emit = Callable[[Any, Any, Any], Any]

REFUSAL_MARK = "refused: "


def refusal(reason: str, place: Any = None) -> Exception:
    """Raise this while typing. The author is shown `reason` with the line."""
    error: Exception = TypingError(f"{REFUSAL_MARK}{reason}", place)
    return error


def primitive(function: Callable[..., Any], *, literals: bool = False) -> Callable[[Any], Any]:
    """Give `function` a compiled form that is emitted straight into its caller, which costs no compile of its own.

    The decorated function takes the arguments' types and gives the result's type and an `Emit`.
    """

    def register(choose: Callable[..., tuple[Any, Emit]]) -> Any:
        class Template(AbstractTemplate):
            key = function
            prefer_literal = literals

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return None if keywords else choose(*arguments)[0](*arguments)

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return choose(*signature.args)[1](context, builder, values)

        infer_global(function, types.Function(Template))
        return choose

    return register


class ObjectType(types.Type):
    """A type whose methods are functions that compiled code can call, with the object as their first argument."""

    def method(self, name: str) -> Any:
        return None

    def attribute_type(self, context: Any, name: str) -> Any:
        """The type of an attribute that is not a method. The subclass registers how it is read."""
        return None

    def missing(self, name: str) -> str:
        """What to tell the author who asks for an attribute that is not there."""
        return f"{self} has no attribute '{name}'"


@functools.cache
def _method_key(name: str) -> Any:
    @lower_builtin((ObjectType, name), ObjectType, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = context.typing_context.resolve_value_type(signature.args[0].method(name))
        return context.get_function(function, signature)(builder, values)

    return ObjectType, name


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        if (found := kind.attribute_type(self.context, name)) is not None:
            return found
        if (method := kind.method(name)) is None:
            raise refusal(kind.missing(name))
        function = self.context.resolve_value_type(method)

        class Template(AbstractTemplate):
            key = _method_key(name)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                signature = function.get_call_type(self.context, (kind, *arguments), keywords)
                if signature is None or signature.pysig:
                    return signature and signature.as_method()
                return signature.replace(args=signature.args[1:], recvr=kind)

        return types.BoundFunction(Template, kind)
