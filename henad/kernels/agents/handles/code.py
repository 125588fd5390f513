"""Typed values and the few things that members emit with them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from henad.kernels.rules.objects import refusal

WORD = ir.IntType(64)


class Misuse(TypeError):
    """An author's mistake that types alone reveal. Compiled code is refused for it, and Python raises it."""


@contextmanager
def refusing_misuse() -> Iterator[None]:
    try:
        yield
    except Misuse as error:
        raise refusal(str(error)) from None


class HandleBase(types.Hashable):
    """The base of the handles' types. numba asserts that a set's items are `Hashable` before we can explain."""


class Value(NamedTuple):
    type: Any
    llvm: Any


_in_progress: set[tuple[Any, ...]] = set()


def specialised(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The compile result of the numba function `function` for these types."""
    try:
        given = function._compiler.pysig.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise refusal(str(error)) from None
    parameters = function._compiler.pysig.parameters.values()
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
        raise refusal("a compiled method cannot take *args or **kwargs")
    folded = tuple(
        types.unliteral(given[each.name]) if each.name in given else types.Omitted(each.default) for each in parameters
    )
    if folded not in function.overloads:
        if (function, folded) in _in_progress:
            raise refusal("a compiled method cannot call itself; use a loop and a list of what is left to do")
        _in_progress.add((function, folded))
        try:
            function.compile(folded)
        finally:
            _in_progress.remove((function, folded))
    return function.overloads[folded]


def types_of(values: Sequence[Value], keywords: Mapping[str, Value]) -> tuple[list[Any], dict[str, Any]]:
    return [value.type for value in values], {name: value.type for name, value in keywords.items()}


class Code:
    """The function that numba is lowering."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def cast(self, value: Value, kind: Any) -> Any:
        return self.context.cast(self.builder, value.llvm, value.type, kind)

    def constant(self, value: Any) -> Value:
        kind = self.context.typing_context.resolve_value_type(value)
        return Value(kind, self.context.get_constant_generic(self.builder, kind, value))

    def nothing(self) -> Value:
        return Value(types.none, self.context.get_dummy_value())

    def struct(self, kind: Any, *members: Any) -> Value:
        return Value(kind, cgutils.make_anonymous_struct(self.builder, members, self.context.get_value_type(kind)))

    def world(self, value: Value) -> Any:
        """The pointer to the run's record, with which handles, queries and columns all start.

        A function meets only one run. So a method takes the pointer from `self`, and LLVM sees that it never varies.
        """
        function, described = self.builder.function, self.context.fndesc
        is_method = described.args[:1] == ("self",) and isinstance(described.argtypes[0], HandleBase)
        if is_method and function.name == described.mangled_name:  # a generator's next step is another function
            return self.context.call_conv.get_arguments(function)[0]
        world = self.builder.extract_value(value.llvm, 0)
        # numba gives zeros for a variable that was never assigned, and some escape the check of an author's code.
        self.fail_if(cgutils.is_null(self.builder, world), UnboundLocalError, "a variable is not assigned yet")
        return world

    def row(self, handle: Value) -> Any:
        return self.builder.extract_value(handle.llvm, 1)

    def handle(self, kind: Any, beside: Value, row: Any = None) -> Value:
        """A handle in the same run as `beside`."""
        return self.struct(kind, self.world(beside), WORD(0) if row is None else row)

    def optional(self, value: Value, present: Any) -> Value:
        kind = types.Optional(value.type)
        optional = self.context.make_helper(self.builder, kind)
        optional.data, optional.valid = value.llvm, present
        return Value(kind, optional._getvalue())

    def unwrapped(self, value: Value) -> tuple[Value, Any]:
        """The value inside an optional, and whether it is there."""
        if not isinstance(value.type, types.Optional):
            return value, cgutils.true_bit
        optional = self.context.make_helper(self.builder, value.type, value.llvm)
        return Value(value.type.type, optional.data), optional.valid

    def fail_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.context.call_conv.return_user_exc(self.builder, error, (message,))

    def call(self, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value] | None = None) -> Value:
        keywords = keywords or {}
        result = specialised(function, *types_of(arguments, keywords))
        signature = result.signature
        given = function._compiler.pysig.bind(*arguments, **keywords).arguments
        values = [
            self.cast(given[name], kind) if name in given else self.context.get_constant_null(kind)
            for name, kind in zip(function._compiler.pysig.parameters, signature.args, strict=True)
        ]
        self.context.add_linking_libs([result.library])
        return Value(signature.return_type, self.context.call_internal(self.builder, result.fndesc, signature, values))

    def tagged(self, access: Any, region: str) -> Any:
        """Tell LLVM that a load or store touches only `region`, so that it can keep other values in registers."""
        module = self.builder.module
        node = module.add_metadata([region, module.add_metadata(["henad"]), WORD(0)])
        access.set_metadata("tbaa", module.add_metadata([node, node, WORD(0)]))
        return access
