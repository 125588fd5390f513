"""Calls of functions that have text: translated once for each combination of types, or expanded in the caller."""

import functools
import types
from collections.abc import Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import AlreadyRefused, Mismatch, Refusal
from henad.compiler.frontend import control, memory, powers
from henad.compiler.frontend.arguments import Signature, bind
from henad.compiler.frontend.builder import Builder, Frame, Unreachable
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.inference import Inference, Specialisation
from henad.compiler.frontend.shortcuts import remembered
from henad.compiler.frontend.source import Definition
from henad.compiler.frontend.values import NONE_VALUE, UNBOUND, UNKNOWN, Value, fields_of, integer, known, record
from henad.compiler.library.instances import Box
from henad.compiler.passes.counts import uncheck_counts
from henad.compiler.passes.resumable import make_resumable
from henad.compiler.passes.tidy import tidy
from henad.compiler.runtime import heap
from henad.compiler.types import INT, NEVER, NONE, Type, UnionType, members_of
from henad.compiler.unify import are_alike, join, library_type, widen

_MOST_TRANSLATIONS = 100
_MOST_VARIANTS = 20
_DEEPEST_CALLS = 150
_INLINING: dict[str, Any] = {"outlined": "never", "shared": "never", "exported": "auto", "rare": "cold"}


class Generator:
    """The class of a record that holds a call of a generator function. Whoever loops over it expands the body."""

    _python_ = types.GeneratorType
    _name_ = "generator"

    def __init__(self, definition: Definition) -> None:
        self.definition = definition


_generator = functools.cache(Generator)


def default_name(parameter: str) -> str:
    """Under which a closure holds a parameter's default."""
    return f"default of {parameter}"


def _signature(code: Builder, definition: Definition, held: Mapping[str, Value]) -> Signature:
    def default(name: str) -> Value | None:
        if definition.is_nested:
            return held.get(default_name(name))
        function = definition.function
        by_name = dict(zip(signature.positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        by_name |= function.__kwdefaults__ or {}
        return constant(code.inference, by_name[name]) if name in by_name else None

    signature = Signature.of(definition.shown_as, definition.scope.arguments, default)
    return signature


def call_definition(
    code: Builder,
    definition: Definition,
    closure: Value | None,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    held = fields_of(closure) if closure else {}
    values = bind(code, _signature(code, definition, held), arguments, keywords)
    if definition.treatment == "static":
        return _called_now(code, definition, values)
    values |= {name: value for name, value in held.items() if name in definition.scope.free}
    if definition.scope.is_generator:
        return record(_generator(definition), list(values.values()), list(values))
    if code.inference.is_authors(definition.function):
        return _call_with(code, definition, values)
    return _call_library(code, definition, values)


def _call_library(code: Builder, definition: Definition, values: dict[str, Value]) -> Value:
    """If it takes only some of the types that an argument may have, the others are an error at run time."""
    name = next((name for name, value in values.items() if isinstance(value.type, UnionType)), None)
    if name is None:
        return _call_with(code, definition, values)
    mark = code.mark()
    try:
        return _call_with(code, definition, values)
    except Mismatch:
        code.go_back(mark)
    return control.split(code, values[name], lambda one: _call_library(code, definition, values | {name: one}))


def _call_with(code: Builder, definition: Definition, values: dict[str, Value]) -> Value:
    if definition.treatment == "expanded":
        return remembered(code, definition, values, lambda: expand(code, new_frame(code, definition), values))
    if definition.treatment == "shared":
        return _call_runtime(code, definition, values)
    function, values = specialise(code, definition, values)
    result = code.read(function.result)
    operands = [part for value in values.values() for part in value.parts]
    powered = [operands[place] for place in function.power_parameters]
    if any(type(each) is ir.Literal for each in powered) and _can_expand(function):
        return expand(code, new_frame(code, definition), values)
    code.function.power_operands += powered
    results = emit_call(code, function.function, operands, result.layout)
    if result is NEVER:
        if any(each.refusals for each in function.reached()):
            raise AlreadyRefused
        raise code.unreachable()
    return Value(result, results)


def _can_expand(function: Specialisation) -> bool:
    return not any(each.is_active or each.refusals or function in each.callees for each in function.reached())


def _called_now(code: Builder, definition: Definition, values: Mapping[str, Value]) -> Value:
    for name, value in values.items():
        if isinstance(value.type, UnionType):
            return control.split(code, value, lambda one: _called_now(code, definition, {**values, name: one}))  # noqa: B023
    arguments = [known(value) for value in values.values()]
    for value, argument in zip(values.values(), arguments, strict=True):
        if argument is UNKNOWN:
            raise Refusal(f"this needs a constant, such as a class, but is given {value.type}")
    if definition.scope.arguments.vararg:
        arguments[-1:] = arguments[-1]
    try:
        result = definition.function(*arguments)
        code.inference.static_calls.append((definition.function, arguments))
        return constant(code.inference, result)
    except TypeError as error:
        raise Refusal(str(error)) from None


def runtime_function(function: Any) -> ir.Function:
    """All its parameters are ints, and so is its result if it has one."""
    if "in_runtime" not in vars(function):
        results: Any = () if function.__annotations__["return"] is None else ("i64",)
        parameters = [ir.Temp("i64") for _ in range(function.__code__.co_argcount)]
        function.in_runtime = ir.Function(function.__name__, parameters, results, symbol=f"henad.{function.__name__}")
    declared: ir.Function = function.in_runtime
    return declared


def _call_runtime(code: Builder, definition: Definition, values: Mapping[str, Value]) -> Value:
    function = runtime_function(definition.function)
    results = [ir.Temp(scalar) for scalar in function.results]
    operands = [code.convert(value, INT).operand for value in values.values()]
    code.body.append(ir.Call(function, results, operands, code.frame.place))
    return Value(INT if results else NONE, results)


def emit_call(
    code: Builder, function: ir.Function, operands: Sequence[ir.Operand], layout: Sequence[ir.Scalar]
) -> Sequence[ir.Temp]:
    call = ir.Call(function, [ir.Temp(scalar) for scalar in layout], operands, code.frame.place)
    code.body.append(call)
    if code.frame.on_failure:
        outer, variables, call.status = code.body, code.variables, ir.Temp("i64")
        code.body, code.variables = call.on_failure, dict(variables)
        code.frame.on_failure.arrive(integer(call.status))
        code.body, code.variables = outer, variables
    return call.results


def specialise(
    code: Builder, definition: Definition, values: dict[str, Value], *, resumable: bool = False
) -> tuple[Specialisation, dict[str, Value]]:
    """The function for these arguments, and the arguments as it takes them."""
    inference = code.inference
    parameters = {name: value.type for name, value in values.items()}
    if resumable or inference.is_authors(definition.function):
        # A function that calls itself keeps to one combination of types, or each level could make a new one.
        for active in reversed(inference.active):
            if (
                active.definition is definition
                and active.mode is code.mode
                and _may_join(active, parameters, resumable)
            ):
                parameters = {name: join(active.parameters[name], type) for name, type in parameters.items()}
                values = {name: code.convert(value, parameters[name]) for name, value in values.items()}
                if not resumable:
                    _count_variant(inference, definition, parameters)
                break
    function = specialisation(inference, definition, parameters, code.mode, resumable=resumable)
    use(code, function)
    return function, values


def _count_variant(inference: Inference, definition: Definition, parameters: dict[str, Type]) -> None:
    """A generator that each level makes anew has a new type, so joining the types need not end."""
    outermost = next(each for each in inference.active if each.definition is definition)
    outermost.variants.add(tuple(parameters.values()))
    if len(outermost.variants) > _MOST_VARIANTS:
        advice = "pass it lists, and not generators or new functions"
        raise Refusal(f"each call of {definition.name} by itself has new types; {advice}")


def _may_join(active: Specialisation, parameters: dict[str, Type], resumable: bool) -> bool:
    if active.parameters.keys() != parameters.keys():
        return False
    return not resumable or all(are_alike(active.parameters[name], type) for name, type in parameters.items())


def specialisation(
    inference: Inference, definition: Definition, parameters: dict[str, Type], mode: Any, *, resumable: bool = False
) -> Specialisation:
    key = (definition, mode, resumable, *parameters.values())
    if key not in inference.specialisations:
        function = inference.specialisations[key] = Specialisation(definition, parameters, mode, inference.path(key))
        function.resume = ir.Function(f"resume {definition.name}") if resumable else None
    return inference.specialisations[key]


def use(code: Builder, function: Specialisation) -> None:
    bring_up_to_date(type(code), code.inference, function)
    code.function.callees[function] = function.callers[code.function] = None
    if failure := function.failure:
        again = failure.__class__.__new__(failure.__class__)
        vars(again).update(vars(failure))
        raise again


def bring_up_to_date(translator: Any, inference: Inference, function: Specialisation) -> None:
    if function.is_active or not function.is_stale:
        return
    if len(inference.active) > _DEEPEST_CALLS:
        raise Refusal("these calls are nested too deeply to compile")
    inference.active.append(function)
    function.is_active = True
    try:
        for _ in range(_MOST_TRANSLATIONS):
            function.is_stale, function.failure, function.refusals, function.callees = False, None, [], {}
            try:
                _translate(translator, inference, function)
            except Refusal as refusal:
                function.failure = refusal.with_traceback(None)
            if not function.is_stale:
                return
        function.is_stale, function.failure = (
            False,
            Refusal("the types of the values here keep changing; give each variable one kind of value"),
        )
    finally:
        function.is_active, function.builder = False, None
        inference.active.pop()


def _translate(translator: Any, inference: Inference, function: Specialisation) -> None:
    definition, made = function.definition, function.function
    is_authors = inference.is_authors(definition.function)
    frame = Frame(definition, function.path, is_authors, None, None, None)
    code: Builder = translator(inference, function, frame)
    function.builder, function.power_operands = code, []
    values = {
        name: Value(type, [ir.Temp(scalar) for scalar in type.layout]) for name, type in function.parameters.items()
    }
    made.parameters, made.body = [part for value in values.values() for part in value.parts], code.body
    made.place = ir.Place(definition.file, definition.scope.node.lineno) if is_authors else None
    made.inlining = _INLINING.get(definition.treatment, "auto" if is_authors else "always")
    if made.inlining == "never" and any(type.has_constants for type in function.parameters.values()):
        made.inlining = "auto"  # for a short array it is short too
    if function.resume:
        frame.on_yield = lambda item: code.effect("yield", *memory.admitted(code, function.result, item).parts)
    if result := control.run(code, lambda: expand(code, frame, values)):
        if function.resume:
            code.exit("return")
        else:
            widen(function.result, result.type)
            converted = code.convert(result, function.result.read())
            code.exit("return", *converted.parts)
    function.power_parameters = powers.parameters_behind(function.power_operands, made)
    made.body, made.results, made.has_checkpoints = tidy(made.body), function.result.read().layout, False
    uncheck_counts(made)
    if function.resume:
        kinds = [getattr(each, "cls", None) for each in members_of(function.parameters["items"])]
        is_own = all(isinstance(each, Generator) and inference.is_authors(each.definition.function) for each in kinds)
        make_resumable(made, function.resume, runtime_function(heap.allocate), is_own)


def new_frame(code: Builder, definition: Definition) -> Frame:
    caller, is_authors = code.frame, code.inference.is_authors(definition.function)
    path = code.inference.path(caller.path, caller.node, definition)
    return Frame(definition, path, is_authors, caller, caller.place, caller.on_failure)


def expand(code: Builder, frame: Frame, values: Mapping[str, Value]) -> Value:
    """Translate a function's body here."""
    caller, scope, code.frame = code.frame, frame.definition.scope, frame
    try:
        for name, value in values.items():
            is_kept = frame.is_authors and name in scope.locals and value.type.has_generator
            code.variables[frame.path, name] = (
                code.with_state(value) if is_kept and not scope.is_read_once(name) else value
            )
        for name in scope.boxed:
            box = memory.new_object(code, code.at_site(lambda: library_type(Box), name))
            memory.store_field(code, box, "content", code.variables.get((frame.path, name), UNBOUND))
            code.variables[frame.path, name] = box
        returned = frame.on_return = control.Merge(code, frozenset())
        code.execute(scope.body)
        returned.arrive(NONE_VALUE)
        result: Value | None = returned.close()
    finally:
        code.frame = caller
    if result is None:
        raise Unreachable
    code.variables = {key: value for key, value in code.variables.items() if key[0] != frame.path}
    return result
