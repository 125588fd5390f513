"""Finds the values that are constant, repeated or already in hand, in one walk over a procedure.

A driver would do much of this, but it cannot see from one segment into the next, nor tell one column from another.
"""

from collections.abc import Callable, Mapping
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import BasicBlock, Edge, Given, OnStack, Procedure, identity, zero
from henad.compiler.backends.wgsl.segments import Segments
from henad.compiler.strategies.folding import LIMITS, Range, as_held, evaluator, result_range
from henad.compiler.strategies.loops.turn_values import region_of
from henad.compiler.strategies.loops.updates import UPDATES

EFFECTS = {"store", "clear", "check", "c_function", "atomic_add", "exchange", *UPDATES}
_WITHOUT_CODE = {"prefetch", "only_reading", "checkpoint"}
_AS_IT_IS = {"same_as", "row", "rarely", "freeze"}
_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0, "mul": 1, "sdiv": 1, "udiv": 1}
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne"}
_UNDONE_BY = {"reference": ("address",), "trunc": ("zext", "sext"), "bitcast": ("bitcast",)}
_HALVINGS = {2.0**power for power in range(1, 64)}  # whose reciprocals are exact
_ADDRESSES: Range = 0, 2**32 - 1
# What is known where a block ends: operations' results by key, and for each region its loads' results by key.
_Known = tuple[dict[Any, Any], dict[str, dict[Any, Any]]]


class Values:
    """`fixed` has the operations, and the regions of memory, whose value is known beforehand."""

    def __init__(self, fixed: Mapping[str, Any], data: Callable[[ir.Data], Given]) -> None:
        self._fixed, self._data = fixed, data
        self.replaced: dict[ir.Temp, Any] = {}
        self._made_by: dict[ir.Temp, ir.Op] = {}
        self._ranges: dict[ir.Temp, Range] = {}

    def resolved(self, operand: Any) -> Any:
        while type(operand) is ir.Temp and operand in self.replaced:
            operand = self.replaced[operand]
        return self._data(operand) if type(operand) is ir.Data else operand

    def simplify(self, procedure: Procedure) -> None:
        segments, known = Segments(procedure), dict[BasicBlock, _Known]()
        for place, block in enumerate(procedure.blocks):
            arriving = [(source, edge) for source, edge in segments.incoming[block] if edge in source.edges]
            reached = [(source, edge) for source, edge in arriving if source in known]
            if place and not reached:
                continue
            if place and not segments.follows_call(block):
                later = [pair for pair in arriving if segments.position[pair[0]] >= place]
                self._settle_parameters(block, [edge for _, edge in reached + later])
            is_head = segments.head[block] is block  # what is carried there would take a register
            self._results, self._loads = ({}, {}) if is_head else _shared([known[source] for source, _ in reached])
            block.ops = [op for op in block.ops if self._is_kept(op)]
            self._settle_ending(block)
            known[block] = self._results, self._loads
        procedure.blocks = list(known)

    def _settle_parameters(self, block: BasicBlock, edges: list[Edge]) -> None:
        for number, parameter in enumerate(block.parameters):
            if parameter not in self.replaced:
                passed = (self.resolved(edge.operands[number]) for edge in edges)
                distinct = {identity(each): each for each in passed if each is not parameter}
                if len(distinct) == 1:
                    (self.replaced[parameter],) = distinct.values()
                elif parameter.scalar in LIMITS:
                    ranges = list(map(self._range, distinct.values()))
                    self._ranges[parameter] = min(low for low, _ in ranges), max(high for _, high in ranges)

    def _settle_ending(self, block: BasicBlock) -> None:
        block.operands = list(map(self.resolved, block.operands))
        for edge in block.edges:
            edge.operands = list(map(self.resolved, edge.operands))
        if block.ending == "branch" and type(block.operands[0]) is ir.Literal:
            block.end("goto", (), block.edges[not block.operands[0].value])
        elif block.ending == "branch" and (inverse := self._inverse_of(block.operands[0])):
            block.end("branch", [inverse], *reversed(block.edges))

    def _inverse_of(self, condition: Any) -> Any:
        maker = self._made_by.get(condition)
        return maker and maker.name == "xor" and maker.operands[1] == ir.TRUE and self.resolved(maker.operands[0])

    def _is_kept(self, op: ir.Op) -> bool:
        op.operands = operands = list(map(self.resolved, op.operands))
        if op.name in ("load", "store"):
            return self._is_access_kept(op)
        if op.name == "check":
            is_new = operands[0] != ir.FALSE and ("check", operands[0]) not in self._results
            self._results["check", operands[0]] = ir.FALSE
            return is_new
        if op.name in EFFECTS:
            self._loads.clear()
            if op.name == "c_function":  # it may change what is `Given`
                self._results.clear()
            return True
        if op.name in _WITHOUT_CODE:
            return False
        if op.name in _COMMUTATIVE and type(operands[0]) is ir.Literal:
            operands.reverse()
        result = op.results[0]
        self._cheapen(op, operands)
        if (found := self._simpler(op.name, result, operands)) is None:
            found = self._results.setdefault((op.name, result.scalar, *map(identity, operands)), result)
        if found is result:
            self._made_by[result] = op
        else:
            self.replaced[result] = found
        return found is result

    def _cheapen(self, op: ir.Op, operands: list[Any]) -> None:
        """A product with a bool is a choice, and with a power of two a shift. A choice by an inverse is the other."""
        for factor, other in (operands, operands[::-1]) if op.name == "mul" else ():
            maker = self._made_by.get(factor)
            if maker and maker.name == "zext" and maker.operands[0].scalar == "bool":
                op.name, operands[:] = "select", [self.resolved(maker.operands[0]), other, zero(other.scalar)]
                break
        if op.name == "mul" and operands[1].scalar == "i64" and type(operands[1]) is ir.Literal:
            factor = operands[1].value
            if factor > 1 and factor.bit_count() == 1 and factor < 2**63:
                op.name, operands[1] = "shl", ir.word(factor.bit_length() - 1)
        if op.name == "fdiv" and type(operands[1]) is ir.Literal and operands[1].value in _HALVINGS:
            op.name, operands[1] = "fmul", ir.Literal(operands[1].scalar, 1 / operands[1].value)
        if op.name == "select" and (inverse := self._inverse_of(operands[0])):
            operands[:] = inverse, operands[2], operands[1]

    def _is_access_kept(self, op: ir.Op) -> bool:
        (base, index, *stored), access = op.operands, op.detail
        if type(index) is ir.Literal and index.value:
            op.detail = access = access._replace(offset=access.offset + index.value * access.stride)
            op.operands = [base, index := ir.word(0), *stored]
        scalar = (stored or op.results)[0].scalar
        key, region = (
            (scalar, base, index, access.stride * (type(index) is not ir.Literal), access.offset),
            region_of(op),
        )
        if stored:
            for changed in (region, "") if region else list(self._loads):
                self._loads.pop(changed, None)
            self._loads[region] = {key: stored[0]}
            return True
        found = self._fixed.get(region) or self._loads.get(region, {}).get(key)
        if found is None:
            self._loads[region] = self._loads.get(region, {}) | {key: op.results[0]}
        else:
            self.replaced[op.results[0]] = found
        return found is None

    def _range(self, operand: Any) -> Range:
        if type(operand) is ir.Literal:
            return (as_held(operand.value, operand.scalar),) * 2
        return self._ranges.get(operand) or LIMITS[operand.scalar]

    def _simpler(self, name: str, result: ir.Temp, operands: list[Any]) -> Any:
        if name in self._fixed:
            return self._fixed[name]
        first, last, scalar = operands[0], operands[-1], result.scalar
        if name in _AS_IT_IS:
            return first
        if name == "select":
            if scalar in LIMITS:
                (low, high), (other_low, other_high) = map(self._range, operands[1:])
                self._ranges[result] = min(low, other_low), max(high, other_high)
            return self._simpler_choice(*operands)
        if name == "xor" and last == ir.TRUE and (inverse := self._inverse_of(first)):
            return inverse
        maker = self._made_by.get(first)
        if maker and maker.name in _UNDONE_BY.get(name, ()):
            inner = self.resolved(maker.operands[0])
            if name == "reference" or inner.scalar == scalar:
                return inner
        if name in ("address", "reference", "offset"):
            return self._simpler_address(name, result, first, last)
        if name in ("eq", "ne") and first.scalar in ("ref", "ptr"):
            return ir.Literal("bool", name == "eq") if first == last else None
        return self._simpler_number(name, result, operands)

    def _simpler_choice(self, condition: Any, chosen: Any, otherwise: Any) -> Any:
        if type(condition) is ir.Literal:
            return chosen if condition.value else otherwise
        if identity(chosen) == identity(otherwise):
            return chosen
        return condition if (chosen, otherwise) == (ir.TRUE, ir.FALSE) else None

    def _simpler_address(self, name: str, result: ir.Temp, first: Any, last: Any) -> Any:
        if name == "address":
            self._ranges[result] = int(type(first) is OnStack), _ADDRESSES[1]
        if name != "offset":
            return ir.Literal(result.scalar, first.value or 0) if type(first) is ir.Literal else None
        is_known = type(first) is OnStack and type(last) is ir.Literal
        return first._replace(offset=first.offset + last.value) if is_known else None

    def _simpler_number(self, name: str, result: ir.Temp, operands: list[Any]) -> Any:
        first, last, scalar, taken = operands[0], operands[-1], result.scalar, operands[0].scalar
        is_wide = "i128" in (scalar, taken) and name in ("shl", "lshr", "ashr")  # `folding` shifts by less than 64
        if all(type(each) is ir.Literal for each in operands) and (evaluate := evaluator(name, scalar, taken)):
            value = None if is_wide else evaluate(*(as_held(each.value, each.scalar) for each in operands))
            if value is not None:
                return ir.Literal(scalar, value)
        if scalar not in LIMITS or taken not in LIMITS or is_wide:
            return None
        if len(operands) == 2 and type(last) is ir.Literal:
            constant = as_held(last.value, last.scalar)
            if _NEUTRAL.get(name) == constant or (name == "and" and constant == as_held(-1, scalar)):
                return first
        low, high = self._ranges[result] = result_range(name, scalar, taken, list(map(self._range, operands)))
        return ir.Literal(scalar, low) if low == high else None


def _shared(sources: list[_Known]) -> _Known:
    (results, loads), *others = sources
    for other_results, other_loads in others:
        results = _common(results, other_results)
        loads = {region: _common(held, other_loads[region]) for region, held in loads.items() if region in other_loads}
    return dict(results), dict(loads)


def _common(one: dict[Any, Any], other: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in one.items() if other.get(key) is value}
