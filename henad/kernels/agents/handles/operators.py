"""Python's operators on handles, and a kind of agent as a value in compiled code."""

import functools
import operator
from collections.abc import Callable
from typing import Any, get_args

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_constant, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.cpython.builtins import generic_is
from numba.extending import models, register_model, typeof_impl

from henad.kernels.agents.handles.classes import HandleClass, HandleType, handle_type
from henad.kernels.agents.handles.code import WORD, Code, Misuse, Value, refusing_misuse
from henad.kernels.agents.handles.dispatch import TYPING
from henad.kernels.rules.translate import Translator, cache_key
from henad.model.agents import Kind


def builtin(function: Any, *accepted: Any, result: Callable[..., Any]) -> Callable[[Any], Any]:
    """Define `function` for arguments of the `accepted` classes of type. `result` gives None to decline."""

    def register(emit: Callable[..., Any]) -> Any:
        class Template(AbstractTemplate):
            key = function
            prefer_literal = types.StringLiteral in accepted
            metadata = {"target": "cpu"}  # so it is tried before numba's own

            def generic(self, arguments: Any, keywords: Any) -> Any:
                if keywords or len(arguments) != len(accepted):
                    return None
                if not all(
                    wanted is types.Any or isinstance(given, wanted)
                    for given, wanted in zip(arguments, accepted, strict=True)
                ):
                    return None
                with refusing_misuse():
                    returned = result(*arguments)
                return returned and returned(*arguments)

        @lower_builtin(function, *accepted)
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(Code(context, builder), *map(Value, signature.args, values))

        infer_global(function, types.Function(Template))
        return emit

    return register


def same(code: Code, left: Value, right: Value) -> Any:
    """Whether two handles, either of which may be None, stand for the same thing."""
    builder = code.builder
    (one, has_one), (other, has_other) = code.unwrapped(left), code.unwrapped(right)
    related = cgutils.true_bit if one.type.facet.family is other.type.facet.family else cgutils.false_bit
    equal = builder.and_(related, builder.icmp_signed("==", code.row(one), code.row(other)))
    return builder.select(builder.and_(has_one, has_other), equal, builder.not_(builder.or_(has_one, has_other)))


def _identical(code: Code, left: Value, right: Value) -> Any:
    one, other = handle_type(left.type), handle_type(right.type)
    if not one or not other:
        return generic_is(code.context, code.builder, types.boolean(left.type, right.type), (left.llvm, right.llvm))
    if one.facet is not other.facet and one.facet.family is other.facet.family:
        with refusing_misuse():
            raise Misuse("in a parallel pass the others are seen as copies, so compare them with == and not with `is`")
    return same(code, left, right)


def _of_handles(*arguments: Any) -> Any:
    return types.boolean if all(map(handle_type, arguments)) else None


for _left in (HandleType, types.Optional):
    for _right in (HandleType, types.Optional):
        builtin(operator.is_, _left, _right, result=_of_handles)(_identical)


def _on_handles(function: Any, emit: Callable[..., Any]) -> None:
    """Like `builtin`, for handles that may be None. A key of its own keeps numba's optional numbers as they are."""

    class Template(AbstractTemplate):
        key = function

        def get_impl_key(self, signature: Any) -> Any:
            return emit

        def generic(self, arguments: Any, keywords: Any) -> Any:
            is_list = any(isinstance(argument, types.IterableType) for argument in arguments)
            return types.boolean(*arguments) if _of_handles(*arguments) and not is_list else None

    infer_global(function, types.Function(Template))
    lower_builtin(emit, types.VarArg(types.Any))(
        lambda context, builder, signature, values: emit(Code(context, builder), *map(Value, signature.args, values))
    )


_on_handles(operator.eq, same)
_on_handles(operator.ne, lambda code, left, right: code.builder.not_(same(code, left, right)))
_on_handles(bool, lambda code, handle: code.unwrapped(handle)[1])
_on_handles(operator.not_, lambda code, handle: code.builder.not_(code.unwrapped(handle)[1]))


class KindType(types.Dummy):
    """An author's class, named in a rule, or a union of them."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"class {' | '.join(each.__name__ for each in get_args(kind) or [kind])}")

    @property
    def key(self) -> Any:
        return self.kind


register_model(KindType)(models.OpaqueModel)
typeof_impl.register(Kind)(lambda kind, context: KindType(kind))
lower_constant(KindType)(lambda context, builder, kind_type, kind: context.get_dummy_value())


@builtin(operator.or_, KindType, KindType, result=lambda one, other: KindType(one.kind | other.kind))
def _either(code: Code, one: Value, other: Value) -> Any:
    return one.llvm


def kind_in(argument: Any) -> Any:
    """What a compiled argument stands for, if it is a class or a tuple of them."""
    if isinstance(argument, types.Omitted):
        return argument.value
    if isinstance(argument, types.BaseTuple):
        return tuple(map(kind_in, argument))
    return argument.kind if isinstance(argument, KindType) else argument


@functools.cache
def _class_attribute(kind: type, name: str, key: str) -> Any:
    return Translator(key).constant(getattr(kind, name))


@infer_getattr
class _ClassAttributes(AttributeTemplate):
    key = KindType

    def generic_resolve(self, owner: KindType, name: str) -> Any:
        if not hasattr(owner.kind, name):
            return None
        return TYPING.resolve_value_type(_class_attribute(owner.kind, name, cache_key(owner.kind, name)))


@lower_getattr_generic(KindType)
def _load_class_attribute(context: Any, builder: Any, owner: KindType, value: Any, name: str) -> Any:
    return Code(context, builder).constant(_class_attribute(owner.kind, name, cache_key(owner.kind, name))).llvm


def has_class(code: Code, handle: Value, mask: int) -> Any:
    """Whether the handle's class is one of those with a bit in `mask`."""
    if handle.type.mask & mask in (0, handle.type.mask):
        return cgutils.true_bit if handle.type.mask & mask else cgutils.false_bit
    number = handle.type.facet.family.selector.load(code, code.world(handle), code.row(handle)).llvm
    return code.builder.trunc(code.builder.lshr(WORD(mask), number), cgutils.bool_t)


def _is_among(code: Code, given: Value, test: Callable[[HandleClass], bool]) -> Any:
    handle, present = code.unwrapped(given)
    answer = cgutils.alloca_once_value(code.builder, cgutils.false_bit)
    with code.builder.if_then(present):
        mask = sum(1 << each.number for each in handle.type.classes if test(each))
        code.builder.store(has_class(code, handle, mask), answer)
    return code.builder.load(answer)


def _of_kinds(handle: Any, kinds: Any) -> Any:
    parts = kinds if isinstance(kinds, types.BaseTuple) else [kinds]
    return _of_handles(handle) if all(isinstance(part, KindType) for part in parts) else None


@builtin(isinstance, types.Any, KindType, result=_of_kinds)
@builtin(isinstance, types.Any, types.BaseTuple, result=_of_kinds)
def _is_instance(code: Code, given: Value, kind: Value) -> Any:
    return _is_among(code, given, lambda each: issubclass(each.base, kind_in(kind.type)))


@builtin(hasattr, HandleType, types.StringLiteral, result=lambda handle, name: types.boolean)
@builtin(hasattr, types.Optional, types.StringLiteral, result=lambda handle, name: _of_handles(handle))
def _has_attribute(code: Code, given: Value, name: Value) -> Any:
    return _is_among(code, given, lambda each: name.type.literal_value in each.members)


@typeof_impl.register(Kind)
def _type_of_kind(kind: Kind, context: Any) -> KindType:
    return KindType(kind)
