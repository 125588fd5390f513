"""Finds a handle's member for numba, and branches on the handle's class where classes differ."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_cast, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import register_model

from henad.kernels.agents.handles.classes import (
    Attribute,
    HandleModel,
    HandleType,
    Operation,
    handle_type,
    read_only,
)
from henad.kernels.agents.handles.code import WORD, Code, Misuse, Value, refusing_misuse, types_of

TYPING = cpu_target.typing_context


def _branches(owner: HandleType, name: str) -> list[tuple[HandleType, Any]]:
    """The member in each class that has it, or a single branch if all have the same."""
    members = [each.members.get(name) for each in owner.classes]
    if not any(members):
        raise Misuse(owner.classes[0].missing(name))
    for member in members:
        if member and member.withheld_because:
            raise Misuse(member.withheld_because)
    if all(member == members[0] for member in members):
        return [(owner, members[0])]
    branches = [(HandleType([each]), member) for each, member in zip(owner.classes, members, strict=True) if member]
    if len({isinstance(member, Operation) for _, member in branches}) > 1:
        raise Misuse(f"'{name}' is a method in only some of {owner.noun}")
    return branches


def _common(kinds: list[Any], owner: HandleType, name: str) -> Any:
    common = kinds[0] if len(kinds) == 1 else TYPING.unify_types(*map(types.unliteral, kinds))
    if common is None:
        raise Misuse(f"'{name}' has different types in {owner.noun}")
    return common


def _switch(code: Code, this: Value, name: str, result: Any, emit: Callable[[Any, Value], Value]) -> Value:
    builder, branches = code.builder, _branches(this.type, name)
    if branches[0][0] == this.type:
        return Value(result, code.cast(emit(branches[0][1], this), result))
    selector = this.type.facet.family.selector
    number = selector.load(code, code.world(this), code.row(this)).llvm if selector else code.row(this)
    slot = cgutils.alloca_once(builder, code.context.get_value_type(result))
    lacking, done = builder.append_basic_block("lacking"), builder.append_basic_block("done")
    switch = builder.switch(number, lacking)
    for kind, member in branches:
        block = builder.append_basic_block("kind")
        switch.add_case(WORD(kind.classes[0].number), block)
        builder.position_at_end(block)
        builder.store(code.cast(emit(member, Value(kind, this.llvm)), result), slot)
        builder.branch(done)
    builder.position_at_end(lacking)
    code.context.call_conv.return_user_exc(builder, AttributeError, (f"this kind of agent has no '{name}'",))
    builder.position_at_end(done)
    return Value(result, builder.load(slot))


def is_operation(owner: HandleType, name: str) -> bool:
    return isinstance(_branches(owner, name)[0][1], Operation)


def attribute_type(owner: HandleType, name: str) -> Any:
    return _common([member.type_in(kind) for kind, member in _branches(owner, name)], owner, name)


def load(code: Code, this: Value, name: str) -> Value:
    return _switch(code, this, name, attribute_type(this.type, name), lambda member, this: member.load(code, this))


def check_store(owner: HandleType, name: str, value: Any) -> None:
    for kind, member in _branches(owner, name):
        if not isinstance(member, Attribute):
            raise Misuse(read_only(name))
        member.check_store(name, kind, value)


def store(code: Code, this: Value, name: str, value: Value) -> None:
    _switch(code, this, name, types.none, lambda member, this: member.store(code, this, value) or code.nothing())


def call_type(owner: HandleType, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any] = {}) -> Any:
    return _common([member.result(kind, arguments, keywords) for kind, member in _branches(owner, name)], owner, name)


def call(code: Code, this: Value, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value] = {}) -> Value:
    result = call_type(this.type, name, *types_of(arguments, keywords))
    return _switch(code, this, name, result, lambda member, this: member.call(code, this, arguments, keywords))


class MethodType(types.Callable):
    """A handle with the name of one of its operations. As a receiver it also names the call's keywords."""

    def __init__(self, owner: HandleType, method: str, keywords: tuple[str, ...] = ()) -> None:
        self.owner, self.method, self.keywords = owner, method, keywords
        super().__init__(f"method {owner}.{method}")

    @property
    def key(self) -> Any:
        return self.owner, self.method, self.keywords

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        with refusing_misuse():
            result = call_type(self.owner, self.method, arguments, keywords)
        names = [*(f"_{index}" for index in range(len(arguments))), *keywords]
        shape = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])
        receiver = MethodType(self.owner, self.method, tuple(keywords))
        return result(*arguments, *keywords.values()).replace(recvr=receiver, pysig=shape)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return MethodType


register_model(MethodType)(HandleModel)


@lower_builtin(MethodType, MethodType, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, llvm_values: Any) -> Any:
    (method, handle), *values = map(Value, signature.args, llvm_values)
    positional = len(values) - len(method.keywords)
    keywords = dict(zip(method.keywords, values[positional:], strict=True))
    return call(Code(context, builder), Value(method.owner, handle), method.method, values[:positional], keywords).llvm


@infer_getattr
class _Attributes(AttributeTemplate):
    key = HandleType

    def generic_resolve(self, owner: HandleType, name: str) -> Any:
        with refusing_misuse():
            return MethodType(owner, name) if is_operation(owner, name) else attribute_type(owner, name)


@lower_getattr_generic(HandleType)
def _load(context: Any, builder: Any, owner: HandleType, handle: Any, name: str) -> Any:
    return handle if is_operation(owner, name) else load(Code(context, builder), Value(owner, handle), name).llvm


@lower_setattr_generic(HandleType)
def _store(context: Any, builder: Any, signature: Any, llvm_values: Any, name: str) -> None:
    this, value = map(Value, signature.args, llvm_values)
    store(Code(context, builder), this, name, value)


@lower_cast(HandleType, HandleType)
def _widen(context: Any, builder: Any, narrow: HandleType, wide: HandleType, handle: Any) -> Any:
    return handle


def _resolve_store(target: Any, name: str, value: Any, otherwise: Any = TYPING.resolve_setattr) -> Any:
    if (owner := handle_type(target)) is None:
        return otherwise(target, name, value)
    with refusing_misuse():
        check_store(owner, name, value)
    return types.none(target, value)


# numba has no hook for assignments. It converts the value to the attribute's type first, so 1.5 would become 1.
TYPING.resolve_setattr = _resolve_store
