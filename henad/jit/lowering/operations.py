"""Gives a function its meaning in compiled code, as LLVM instructions in the caller."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

BIT, BYTE, INT, WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))


class Emitter:
    """Emits the instructions of one operation. `kinds` holds the numba types of its arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result = signature.args, signature.return_type
        self.result_type = context.get_value_type(self.result)

    def spread(self, value: Any, given: Any, kind: Any) -> Any:
        """`value` as a vector of type `kind`."""
        if given == kind:
            return value
        empty = self.context.get_value_type(kind)(None)
        first = self.builder.insert_element(empty, self.context.cast(self.builder, value, given, kind.dtype), INT(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(INT, kind.lanes)(None))

    def word(self, value: Any, argument: int) -> Any:
        """The integer argument in that place, as an int64."""
        return self.context.cast(self.builder, value, self.kinds[argument], types.int64)

    def address(self, array: Any, index: Any, pointee: Any) -> Any:
        """The address of an item. The array and the index are the operation's first two arguments."""
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        return self.builder.bitcast(self.builder.gep(data, [self.word(index, 1)]), pointee.as_pointer())

    def item_size(self, array_type: Any) -> Any:
        return WORD(self.context.get_abi_sizeof(self.context.get_data_type(array_type.dtype)))

    def array(self, data: Any, shape: list[Any]) -> Any:
        """The operation's result, a C-ordered array that owns nothing."""
        array, size = self.context.make_array(self.result)(self.context, self.builder), self.item_size(self.result)
        strides = [functools.reduce(self.builder.mul, shape[axis + 1 :], size) for axis in range(len(shape))]
        data = self.builder.bitcast(data, array.data.type)
        self.context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    def call_c(self, name: str, returns: Any, *values: Any) -> Any:
        module, kind = self.builder.module, ir.FunctionType(returns, [value.type for value in values])
        return self.builder.call(module.globals.get(name) or ir.Function(module, kind, name), values)

    def call(self, name: str, *values: Any) -> Any:
        """Call an LLVM intrinsic that is overloaded on the type of its first argument, and gives that type."""
        first = values[0].type
        suffix = f"v{first.count}{first.element.intrinsic_name}" if isinstance(first, ir.VectorType) else first
        return self.call_c(f"llvm.{name}.{suffix}", first, *values)


class _NotConstant(Exception):
    pass


def constant(kind: Any) -> Any:
    """The value of an argument that has to be known."""
    if not isinstance(kind, types.Literal):
        raise _NotConstant
    return kind.literal_value


def operation(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function from argument types to the result's type and an `emit(emitter, *values)`."""

    def define(typer: Callable[..., Any]) -> None:
        @functools.wraps(typer)
        def result_type(*kinds: Any) -> Any:
            try:
                return typer(*kinds)[0]
            except _NotConstant:
                return None  # numba asks again, with the constants

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = typer(*signature.args)[1](Emitter(context, builder, signature), *values)
            return context.get_dummy_value() if signature.return_type == types.none else value

        type_callable(function)(lambda context: result_type)

    return define
