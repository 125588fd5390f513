"""The `self` of a grid rule. In compiled code it is passed by value, so its parameters stay in registers."""

import inspect
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic, lower_setattr_generic
from numba.extending import models, register_model

from henad.errors import ModelError, unknown
from henad.jit.record import load_field
from henad.kernels.rules.objects import Emit, ObjectType, primitive, refusal
from henad.kernels.rules.translate import Translator
from henad.kernels.rules.values import emit_value, python_value, value_type
from henad.model.base import Model
from henad.model.data import DataFile


def data_arrays(model: type[Model]) -> dict[str, Any]:
    """The model's data files, under their names in its state."""
    arrays = {name: member.read() for name, member in model.members().items() if isinstance(member, DataFile)}
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray):
            raise ModelError(f"the data file '{name}' must be parsed into a numpy array, not a {type(array).__name__}")
    return {f"data_{name}": array for name, array in arrays.items()}


class ModelType(ObjectType):
    def __init__(self, model: type[Model], translator: Translator) -> None:
        self._translator, self._members = translator, model.members()
        self.fields = {param.id: value_type(param) for param in model.schema().params} | {"tick": types.int64}
        for name, array in data_arrays(model).items():
            self.fields[name.removeprefix("data_")] = numba.typeof(array).copy(layout="C")
        super().__init__(f"{model.__name__}_{translator.key}")

    def method(self, name: str) -> Any:
        member = self._members.get(name)
        return self._translator.function(member) if inspect.isfunction(member) else None

    def getter(self, name: str) -> Any:
        member = self._members.get(name)
        return types.Dispatcher(self._translator.function(member.fget)) if isinstance(member, property) else None

    def constant(self, name: str) -> Any:
        return self._translator.constant(self._members[name])

    def attribute_type(self, context: Any, name: str) -> Any:
        if name in self.fields:
            return self.fields[name]
        if getter := self.getter(name):
            return getter.get_call_type(context, (self,), {}).return_type
        if name not in self._members or self.method(name):
            return None
        try:
            return context.resolve_value_type(self.constant(name))
        except ValueError:
            raise refusal(f"a compiled rule cannot use self.{name}") from None

    def missing(self, name: str) -> str:
        own = [member for member in self._members if member not in vars(Model) and member[0] != "_"]
        return str(unknown("attribute", name, dict.fromkeys([*self.fields, *own])))


@register_model(ModelType)
class _Fields(models.StructModel):
    def __init__(self, manager: Any, kind: ModelType) -> None:
        super().__init__(manager, kind, list(kind.fields.items()))


@lower_getattr_generic(ModelType)
def _attribute(context: Any, builder: Any, kind: ModelType, model: Any, name: str) -> Any:
    if name in kind.fields:
        return builder.extract_value(model, list(kind.fields).index(name))
    if getter := kind.getter(name):
        signature = getter.get_call_type(context.typing_context, (kind,), {})
        return context.get_function(getter, signature)(builder, (model,))
    constant = kind.attribute_type(context.typing_context, name)
    value = context.get_constant_generic(builder, constant, kind.constant(name))
    return impl_ret_borrowed(context, builder, constant, value)


@lower_setattr_generic(ModelType)
def _assign(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    raise refusal(f"a rule cannot assign self.{name}; keep what changes in the cells")


def as_model(kind: Any, state: Any, tick: int) -> Any:
    """`kind` is a `ModelType` in compiled code, and the author's class in Python."""
    model = object.__new__(kind)
    params = zip(kind.schema().params, state.values.tolist(), strict=True)
    vars(model).update({param.id: python_value(param, value) for param, value in params}, tick=tick)
    return model


@primitive(as_model)
def _as_model(reference: Any, state: Any, tick: Any) -> tuple[Any, Emit]:
    kind = reference.instance_type

    def emit(context: Any, builder: Any, values: Any) -> Any:
        array = load_field(context, builder, state, values[1], "values")
        doubles = context.make_array(state.fields["values"])(context, builder, array).data
        model = context.get_value_type(kind)(ir.Undefined)
        for index, (name, field) in enumerate(kind.fields.items()):
            if name == "tick":
                value = values[2]
            elif isinstance(field, types.Array):
                value = load_field(context, builder, state, values[1], f"data_{name}")
            else:
                value = emit_value(context, builder, field, builder.load(builder.gep(doubles, [ir.IntType(64)(index)])))
            model = builder.insert_value(model, value, index)
        return model

    return kind, emit
