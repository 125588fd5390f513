"""Compiler passes over an author's function, for the cases where numba would quietly give what Python does not."""

import dis
import operator
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba import types
from numba.core import analysis, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from henad.kernels.rules.objects import Emit, primitive, refusal

NEGATIVE_POWER = "a whole number has no negative power in a compiled rule; write the base as a float"
_ASSIGNED = "$assigned."
# `f(_has_value_of_x=True, _value_of_x=x)` passes x unchecked, and says whether it has a value.
HAS_VALUE, VALUE = "_has_value_of_", "_value_of_"


def _require_assigned(assigned: bool) -> None: ...


def _require_whole_power(base: Any, exponent: Any) -> None: ...


@primitive(_require_assigned)
def _emit_require_assigned(assigned: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        with builder.if_then(builder.not_(values[0]), likely=False):
            context.call_conv.return_user_exc(builder, UnboundLocalError, ("a variable is read before it is assigned",))
        return context.get_dummy_value()

    return types.none, emit


@primitive(_require_whole_power)
def _emit_require_whole_power(base: Any, exponent: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        if isinstance(base, types.Integer) and isinstance(exponent, types.Integer) and exponent.signed:
            with builder.if_then(builder.icmp_signed("<", values[1], values[1].type(0)), likely=False):
                context.call_conv.return_user_exc(builder, ValueError, (NEGATIVE_POWER,))
        return context.get_dummy_value()

    return types.none, emit


@register_pass(mutates_CFG=False, analysis_only=False)
class AddChecks(FunctionPass):
    """numba gives 0 for a variable that is not assigned yet, and for `pow(2, -1)`."""

    _name = "henad_add_checks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, blocks = state.func_ir, state.func_ir.blocks
        entry, doubtful = blocks[min(blocks)], sorted(_read_too_soon(blocks, state.func_id.code))
        flags = {name: entry.scope.redefine(_ASSIGNED + name, entry.loc) for name in doubtful}
        for block in blocks.values():
            _type_empty_lists(block)
            block.body = [each for statement in block.body for each in _checked(statement, flags, function)]
        entry.body[:0] = [ir.Assign(ir.Const(False, entry.loc), flag, entry.loc) for flag in flags.values()]
        function._definitions = ir_utils.build_definitions(blocks)
        return True


def _type_empty_lists(block: Any) -> None:
    """`self.items = []` has no type of item for numba to infer, so it assigns the empty tuple."""
    stored = {statement.value.name for statement in block.find_insts(ir.SetAttr) if statement.value.is_temp}
    for statement in block.find_insts(ir.Assign):
        value = statement.value
        if statement.target.name in stored and getattr(value, "op", "") == "build_list" and not value.items:
            statement.value = ir.Expr.build_tuple([], value.loc)


def _read_too_soon(blocks: dict[int, Any], code: CodeType) -> set[str]:
    """The variables that some path reads before it assigns them."""
    # From Python 3.12 on, a comprehension saves its variable's old value, assigned or not.
    saved = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_FAST_AND_CLEAR"}
    uses = analysis.compute_use_defs(blocks)
    unassigned: dict[int, set[str]] = {label: set() for label in blocks}
    pending = [(min(blocks), {*code.co_varnames, *code.co_cellvars} - saved)]
    while pending:
        label, names = pending.pop()
        if names := names - unassigned[label]:
            unassigned[label] |= names
            pending += ((after, names - uses.defmap[label]) for after in blocks[label].terminator.get_targets())
    return {name for label, names in unassigned.items() for name in names & uses.usemap[label]}


def _checked(statement: Any, flags: dict[str, Any], function: Any) -> Iterator[Any]:
    value, place = getattr(statement, "value", None), statement.loc
    target = statement.target if isinstance(statement, ir.Assign) else None
    unchecked = _pass_flags(value, flags) if isinstance(value, ir.Expr) and value.op == "call" else []
    for variable in _read_by(statement) if flags else ():
        if variable.name in flags and variable not in unchecked:
            yield from _call(_require_assigned, [flags[variable.name]], place)
    if isinstance(value, ir.Expr):
        if value.op == "inplace_binop" and value.fn is operator.ipow:
            yield from _call(_require_whole_power, [value.lhs, value.rhs], place)
        elif value.op == "call" and len(value.args) == 2:
            called = ir_utils.guard(ir_utils.get_definition, function, value.func)
            if isinstance(called, ir.Global) and called.value is pow:
                yield from _call(_require_whole_power, value.args, place)
    yield statement
    if target and target.name in flags:
        yield ir.Assign(ir.Const(True, place), flags[target.name], place)


def _pass_flags(call: Any, flags: dict[str, Any]) -> list[Any]:
    """Returns the variables whose flags `call` now passes."""
    keywords = dict(call.kws)
    passed = {name: each for name, each in keywords.items() if name.startswith(VALUE) and each.name in flags}
    keywords |= {HAS_VALUE + name.removeprefix(VALUE): flags[each.name] for name, each in passed.items()}
    call.kws = list(keywords.items())
    return list(passed.values())


def _read_by(statement: Any) -> list[Any]:
    source = statement.value if isinstance(statement, ir.Assign) else statement
    return [source] if isinstance(source, ir.Var) else source.list_vars() if isinstance(source, ir.Inst) else []


def _call(check: Any, arguments: list[Any], place: Any) -> Iterator[Any]:
    function, result = (arguments[0].scope.make_temp(place) for _ in range(2))
    yield ir.Assign(ir.Global(check.__name__, check, place), function, place)
    yield ir.Assign(ir.Expr.call(function, list(arguments), (), place), result, place)


@register_pass(mutates_CFG=False, analysis_only=True)
class RefuseNarrowing(FunctionPass):
    """numba drops the fraction of a float that is put in a list of integers, or passed where it expects one."""

    _name = "henad_refuse_narrowing"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in state.calltypes.items():
            for variable, taken in _operands(node, signature, state.typemap):
                given = _item(state.typemap[variable.name])
                if isinstance(node, ir.Expr) and node.op != "inplace_binop":
                    if isinstance(given, types.Float) and isinstance(taken, types.Integer):
                        raise refusal("this needs a whole number, but is given a float; use int() or round()", node.loc)
                elif _width(given) > _width(_item(taken)) > 0:
                    held, start = ("whole numbers", "0.0") if _width(given) == 3 else ("bools", "0")
                    raise refusal(f"this list holds {held}, as its first items did; write them as {start}", node.loc)
        return False


def _operands(node: Any, signature: Any, typemap: Any) -> list[tuple[Any, Any]]:
    """Each operand that may be converted, and the type that it becomes."""
    if isinstance(node, ir.SetItem | ir.StaticSetItem):
        target = typemap[node.target.name]
        return [(node.value, target)] if isinstance(target, types.List) else []
    if not isinstance(node, ir.Expr) or signature is None:
        return []
    if node.op == "inplace_binop":
        target = typemap[node.lhs.name]
        return [(node.rhs, target)] if isinstance(target, types.List) and node.fn is operator.iadd else []
    operands = node.args if node.op == "call" else (node.lhs, node.rhs) if node.op == "binop" else ()
    return list(zip(operands, signature.args, strict=False))


def _item(kind: Any) -> Any:
    kind = kind.type if isinstance(kind, types.Optional) else kind
    return kind.dtype if isinstance(kind, types.List) else kind


def _width(kind: Any) -> int:
    kinds = (types.Boolean, types.Integer, types.Float)
    return next((width for width, each in enumerate(kinds, 1) if isinstance(kind, each)), 0)
