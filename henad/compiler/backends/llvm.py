"""The IR as LLVM's assembly text.

Lines, messages and data stay out of the text, in a `SideTable`. So an edit that changes only those compiles nothing.
"""

import json
import re
import struct
from collections.abc import Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.side_table import CONSTANTS, ENTRY, SideTable
from henad.compiler.passes.effects import CallGraph
from henad.compiler.runtime import layout as at

AT = "; at "  # begins a comment with the place of what follows, in a text for a profile


class _Types(dict[str, str]):
    def __missing__(self, vector: Any) -> str:
        return self.setdefault(vector, f"<{ir.lanes_of(vector)} x {self[ir.element_of(vector)]}>")


_TYPES = _Types(bool="i1", f32="float", f64="double", ref="ptr", ptr="ptr")
_TYPES |= {name: name for name in ("i8", "i16", "i32", "i64", "i128")}
_BINARY = {*"add sub mul sdiv udiv srem urem and or xor shl lshr ashr fadd fsub fmul fdiv frem".split()}  # noqa: SIM905
_CASTS = {name: name for name in "trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp bitcast".split()}  # noqa: SIM905
_CASTS |= {"address": "ptrtoint", "reference": "inttoptr"}
_COMPARISONS = {"eq": "icmp eq", "ne": "icmp ne", "feq": "fcmp oeq", "fne": "fcmp une"}
for _order in ("lt", "le", "gt", "ge"):
    _COMPARISONS |= {_order: f"icmp s{_order}", f"u{_order}": f"icmp u{_order}", f"f{_order}": f"fcmp o{_order}"}
_INTRINSICS = {*"sqrt fabs floor ceil roundeven copysign ctpop smin smax".split()}  # noqa: SIM905
_ACROSS_LANES = {"load", "bitcast", "shuffle", "with_lane"}
_INLINING = {"always": "alwaysinline", "auto": "inlinehint", "never": "noinline", "cold": "noinline cold optsize"}
# These leave alone all that compiled code can see, so values stay in registers across them.
_RUNTIME_EFFECTS = {
    "henad.allocate": "memory(inaccessiblemem: readwrite)",
    "henad.must_stop": "memory(inaccessiblemem: readwrite) cold",
    "henad.collect": "memory(read, inaccessiblemem: readwrite) cold",
}
_TYPE_OF_ARGUMENT = re.compile(r"<.*?>|\S+")
_HIDDEN = "ptr %state, ptr %context"


def routine_text(
    entry: ir.Function, is_parallel: bool, state_bytes: int, is_profiled: bool = False
) -> tuple[str, SideTable]:
    """A module whose `entry` takes a state and integers, and gives an integer or `FAILED`.

    One that `is_parallel` takes the number of its thread last.
    """
    module = _Module([entry], state_bytes)
    module.is_profiled, module.is_parallel = is_profiled, is_parallel
    arguments, body, status, result = _outer_call(module, entry, _HIDDEN)
    text = f"""{module.text()}
declare i64 @henad.enter(ptr, ptr, i64)
declare i64 @henad.leave(ptr, ptr, i64, i64, i64)
@{CONSTANTS} = global [{module.table.constant_bytes} x i8] zeroinitializer, align 16
define i64 @{ENTRY}(ptr {module.state_attributes} %state{arguments}{", i64 %thread" * is_parallel}) nounwind {{
%address = call i64 @henad.enter(ptr %state, ptr null, i64 {"%thread" if is_parallel else -1})
%context = inttoptr i64 %address to ptr
{body}
%result = call i64 @henad.leave({_HIDDEN}, i64 {result}, i64 {status}, i64 ptrtoint (ptr @{CONSTANTS} to i64))
ret i64 %result
}}
"""
    return text, module.table


def exports_text(functions: dict[str, ir.Function]) -> str:
    """A module that defines these symbols. They have no state, and give an integer or `FAILED`."""
    module = _Module(list(functions.values()), 0)
    module.function_attributes += " optsize"  # their loops are short, so unrolling would only slow the compile
    lines = [module.text()]
    for symbol, function in functions.items():
        arguments, body, status, result = _outer_call(module, function, "ptr null, ptr null")
        lines.append(f"""define i64 @{symbol}({arguments.removeprefix(", ")}) {module.function_attributes} {{
{body}
%failed = icmp ne i64 {status}, 0
%result = select i1 %failed, i64 {at.FAILED}, i64 {result}
ret i64 %result
}}""")
    return "\n".join(lines)


def _outer_call(module: "_Module", entry: ir.Function, hidden: str) -> tuple[str, str, str, str]:
    """For a C function around `entry`: its integer parameters, the call, the status and the result."""
    arguments = "".join(f", i64 %a{index}" for index in range(len(entry.parameters)))
    type, outcome = module.result_type(entry), module.outcome(entry)
    lines = [f"{'%outcome = ' * bool(outcome)}call fastcc {type} {module.names[entry]}({hidden}{arguments})"]
    lines += (f"%part{index} = extractvalue {type} %outcome, {index}" for index in range(len(outcome)))
    status = "%part0" if entry in module.failing else "0"
    return arguments, "\n".join(lines), status, f"%part{len(outcome) - 1}" if entry.results else "0"


def runtime_text(functions: dict[str, ir.Function]) -> str:
    """A module that defines these symbols. The functions cannot fail."""
    module = _Module(list(functions.values()), 0)
    lines = [module.text()]
    for symbol, function in functions.items():
        assert function not in module.failing, symbol
        arguments = _HIDDEN + "".join(f", i64 %a{index}" for index in range(len(function.parameters)))
        call = f"call fastcc {module.result_type(function)} {module.names[function]}({arguments})"
        body = (
            f"%all = {call}\n%result = extractvalue {{i64}} %all, 0\nret i64 %result"
            if function.results
            else f"{call}\nret void"
        )
        lines.append(f"define {'i64' if function.results else 'void'} @{symbol}({arguments}) nounwind {{\n{body}\n}}")
    return "\n".join(
        line
        for line in "\n".join(lines).split("\n")
        if not any(line.startswith("declare") and f"@{symbol}(" in line for symbol in functions)
    )


class _Module:
    def __init__(self, entries: Sequence[ir.Function], state_bytes: int) -> None:
        self._functions = ir.reachable(entries)
        self.failing = CallGraph(self._functions).failing()
        self.table, self.declarations, self._regions = SideTable(self._functions), dict[str, str](), dict[str, int]()
        self.function_attributes, self.is_profiled, self.is_parallel = "nounwind", False, False
        self.state_attributes = f"align 8 dereferenceable({state_bytes})" if state_bytes else ""
        self.names = {
            each: f"@{each.symbol}" if each.symbol else f"@f{number}" for number, each in enumerate(self._functions)
        }

    def outcome(self, function: ir.Function) -> list[str]:
        return ["i64"] * (function in self.failing) + [_TYPES[scalar] for scalar in function.results]

    def result_type(self, function: ir.Function) -> str:
        outcome = self.outcome(function)
        return "void" if not outcome else outcome[0] if function.symbol else f"{{{', '.join(outcome)}}}"

    def alias_tag(self, region: str) -> str:
        is_anywhere = not region or region[0] == " "
        return "" if is_anywhere else f", !tbaa !{self._regions.setdefault(region, 4 + 2 * len(self._regions))}"

    def text(self) -> str:
        lines = []
        for function in self._functions:
            if function.symbol:
                parameters = ", ".join(["ptr", "ptr", *["i64"] * len(function.parameters)])
                effects = _RUNTIME_EFFECTS.get(function.symbol, "")
                lines.append(
                    f"declare {self.result_type(function)} @{function.symbol}({parameters}) nounwind {effects}"
                )
            else:
                lines += _FunctionWriter(self, function).lines()
        lines += [
            *self.declarations.values(),
            "!0 = !{}",
            '!1 = !{!"branch_weights", i32 1, i32 2000}',
            '!2 = !{!"henad"}',
        ]
        for number in self._regions.values():
            lines += [
                f"!{number} = !{{!{number + 1}, !{number + 1}, i64 0}}",
                f'!{number + 1} = !{{!"r{number}", !2, i64 0}}',
            ]
        return "\n".join(lines)


def _literal(operand: ir.Literal) -> str:
    scalar, value = operand
    if scalar == "bool":
        return "true" if value else "false"
    if scalar[0] == "f":
        return f"0x{struct.pack('>d', value).hex()}"
    if scalar[0] == "i":
        half = 1 << (8 * ir.BYTES[scalar] - 1)
        return str((int(value) + half) % (2 * half) - half)
    return "null"


def _stored(type: ir.Scalar) -> tuple[str, int]:
    """In memory, and its alignment."""
    element = ir.element_of(type)
    return _TYPES[ir.vector("i8", ir.lanes_of(type)) if element == "bool" else type], min(8, ir.BYTES[element])


def _overload(type: ir.Scalar) -> str:
    """In the name of an intrinsic."""
    element, lanes = ir.element_of(type), ir.lanes_of(type)
    return f"v{lanes}" * (lanes > 1) + {"bool": "i1", "ref": "p0", "ptr": "p0"}.get(element, element)


def _incoming(pairs: Sequence[tuple[str, str]]) -> str:
    return ", ".join(f"[{value}, %{label}]" for value, label in pairs)


class _FunctionWriter:
    def __init__(self, module: _Module, function: ir.Function) -> None:
        self._module, self._function, self._result = module, function, module.result_type(function)
        self._names: dict[Any, str] = {temp: f"%p{index}" for index, temp in enumerate(function.parameters)}
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._count, self._label = 0, "start"
        self._incoming: dict[Any, tuple[str, list[tuple[str, list[str]]]]] = {}
        self._exits: list[tuple[str, list[str]]] = []

    def lines(self) -> list[str]:
        function = self._function
        self._body(function.body, "unreachable")
        if self._exits:
            self._return()
        parameters = "".join(f", {self._typed(temp)}" for temp in function.parameters)
        hidden = f"ptr {self._module.state_attributes} %state, ptr %context"
        # Recursion without end has to reach the stack's limit, and not become a loop.
        attributes = f"{self._module.function_attributes} {_INLINING[function.inlining]}"
        attributes += ' "disable-tail-calls"="true"' * function.is_recursive
        name = self._module.names[function]
        heading = f"define internal fastcc {self._result} {name}({hidden}{parameters}) {attributes} {{"
        return [*self._at(function.place), heading, "start:", *self._entry, *self._lines, "}"]

    def _at(self, place: ir.Place | None) -> list[str]:
        """In an author's function, what has no place of its own goes with what is before it."""
        is_told = self._module.is_profiled and (place or not self._function.place)
        return [AT + json.dumps(place and place[:2])] if is_told else []

    def _return(self) -> None:
        """One exit merges the parts singly. LLVM could not see through merged structs after inlining."""
        self._begin("exit")
        types, outcome = self._module.outcome(self._function), "poison"
        parts = [
            self._value(f"phi {type} {_incoming([(values[index], label) for label, values in self._exits])}")
            for index, type in enumerate(types)
        ]
        for index, (type, part) in enumerate(zip(types, parts, strict=True)):
            outcome = self._value(f"insertvalue {self._result} {outcome}, {type} {part}, {index}")
        self._lines.append(f"ret {self._result} {outcome}" if types else "ret void")

    def _fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def _value(self, instruction: str) -> str:
        name = self._fresh()
        self._lines.append(f"{name} = {instruction}")
        return name

    def _result_of(self, call: str, type: str) -> str:
        if type != "void":
            return self._value(call)
        self._lines.append(call)
        return ""

    def _begin(self, label: str) -> None:
        self._lines.append(f"{label}:")
        self._label = label

    def _operand(self, operand: ir.Operand) -> str:
        if type(operand) is ir.Literal:
            return _literal(operand)
        if type(operand) is ir.Data and operand not in self._names:
            address = f"getelementptr (i8, ptr @{CONSTANTS}, i64 {self._module.table.constant_offset(operand)})"
            name = self._names[operand] = self._fresh()
            self._entry.append(f"{name} = load {_TYPES[operand.scalar]}, ptr {address}, align 1, !invariant.load !0")
        return self._names[operand]

    def _typed(self, operand: ir.Operand) -> str:
        return f"{_TYPES[operand.scalar]} {self._operand(operand)}"

    def _spread(self, operand: ir.Operand, lanes: int) -> ir.Operand:
        if lanes == 1 or ir.lanes_of(operand.scalar) > 1:
            return operand
        spread = ir.Temp(ir.vector(operand.scalar, lanes))
        type = _TYPES[spread.scalar]
        first = self._value(f"insertelement {type} poison, {self._typed(operand)}, i64 0")
        self._names[spread] = self._value(
            f"shufflevector {type} {first}, {type} poison, <{lanes} x i32> zeroinitializer"
        )
        return spread

    def _passed(self, operands: Sequence[ir.Operand], to: ir.Block | ir.Loop) -> list[str]:
        pairs = zip(operands, to.results, strict=True)
        return [self._operand(self._spread(operand, ir.lanes_of(result.scalar))) for operand, result in pairs]

    def _body(self, body: ir.Body, ending: str) -> None:
        """`ending` is what follows if control runs off its end."""
        for statement in body:
            if self._module.is_profiled and isinstance(statement, ir.Op | ir.Call):
                self._lines += self._at(statement.place)
            if getattr(self, f"_write_{type(statement).__name__}")(statement):
                return
        self._lines.append(ending)

    # Each of these gives True if control cannot go on after the statement.

    def _write_If(self, statement: ir.If) -> None:
        then, otherwise, after = (self._fresh("b") for _ in range(3))
        test = self._typed(statement.operands[0])
        weights = ", !prof !1" * statement.is_rare
        self._lines.append(f"br {test}, label %{then}, label %{otherwise if statement.otherwise else after}{weights}")
        for label, body in ((then, statement.then), (otherwise, statement.otherwise))[: 1 + bool(statement.otherwise)]:
            self._begin(label)
            self._body(body, f"br label %{after}")
        self._begin(after)

    def _phis(self, results: Sequence[ir.Temp], incoming: list[tuple[str, list[str]]]) -> list[str]:
        return [
            f"{self._names[result]} = phi {_TYPES[result.scalar]} "
            + _incoming([(values[index], label) for label, values in incoming])
            for index, result in enumerate(results)
        ]

    def _write_Block(self, block: ir.Block) -> bool:
        after, incoming = self._incoming[block] = self._fresh("b"), []
        self._body(block.body, "unreachable")
        if incoming:
            self._names.update({result: self._fresh() for result in block.results})
            self._begin(after)
            self._lines += self._phis(block.results, incoming)
        return not incoming

    def _write_Loop(self, loop: ir.Loop) -> bool:
        head, incoming = self._incoming[loop] = (
            self._fresh("b"),
            [(self._label, self._passed(loop.operands, loop))],
        )
        self._names.update({result: self._fresh() for result in loop.results})
        self._lines.append(f"br label %{head}")
        self._begin(head)
        place = len(self._lines)
        self._lines.append("")
        self._body(loop.body, "unreachable")
        self._lines[place] = "\n".join(self._phis(loop.results, incoming))
        return True

    def _write_Jump(self, jump: ir.Jump) -> bool:
        label, incoming = self._incoming[jump.target]
        incoming.append((self._label, self._passed(jump.operands, jump.target)))
        self._lines.append(f"br label %{label}")
        return True

    def _leave(self, parts: list[str]) -> None:
        self._exits.append((self._label, parts))
        self._lines.append("br label %exit")

    def _fail(self, status: str) -> None:
        self._leave([status, *["poison"] * (len(self._module.outcome(self._function)) - 1)])

    def _write_Exit(self, exit: ir.Exit) -> bool:
        if exit.how == "fail":
            self._fail(self._operand(exit.operands[0]))
        elif exit.how == "unreachable":
            self._lines.append("unreachable")
        else:
            self._leave(["0"] * (self._function in self._module.failing) + list(map(self._operand, exit.operands)))
        return True

    def _write_Call(self, call: ir.Call) -> None:
        module, function = self._module, call.function
        type, can_fail = module.result_type(function), function in module.failing
        arguments = ", ".join([_HIDDEN, *map(self._typed, call.operands)])
        instruction = f"call {'' if function.symbol else 'fastcc '}{type} {module.names[function]}({arguments})"
        outcome = self._result_of(instruction, type)
        for index, result in enumerate(call.results, can_fail):
            self._names[result] = (
                str(outcome) if function.symbol else self._value(f"extractvalue {type} {outcome}, {index}")
            )
        if not can_fail and not call.status:
            return
        status = self._value(f"extractvalue {type} {outcome}, 0") if can_fail else "0"
        failed, after = self._fresh("b"), self._fresh("b")
        self._lines.append(
            f"br i1 {self._value(f'icmp ne i64 {status}, 0')}, label %{failed}, label %{after}, !prof !1"
        )
        self._begin(failed)
        if call.place:
            has_none, placed = (
                self._value(f"icmp ult i64 {status}, {1 << at.ERROR_BITS}"),
                self._value(f"or i64 {status}, {module.table.place_bits(call.place)}"),
            )
            status = self._value(f"select i1 {has_none}, i64 {placed}, i64 {status}")
        if call.status:
            self._names[call.status] = status
            self._body(call.on_failure, "unreachable")
        else:
            self._fail(status)
        self._begin(after)

    def _write_Op(self, op: ir.Op) -> None:
        name, operands, result = op.name, op.operands, _TYPES[op.results[0].scalar] if op.results else "void"
        if result[0] == "<" and name not in _ACROSS_LANES:
            operands = [self._spread(operand, ir.lanes_of(op.results[0].scalar)) for operand in operands]
            op = ir.Op(name, op.results, operands, op.detail)
        if name in _BINARY or name in _COMPARISONS:
            instruction = _COMPARISONS.get(name) or f"{name} {op.detail or ''}"
            found = self._value(f"{instruction} {self._typed(operands[0])}, {self._operand(operands[1])}")
        elif name in _CASTS:
            found = self._value(f"{_CASTS[name]} {self._typed(operands[0])} to {result}")
        elif name in _INTRINSICS:
            found = self._call(
                f"llvm.{name}.{_overload(op.results[0].scalar)}", result, list(map(self._typed, operands))
            )
        elif name.startswith("checked_"):
            pair, overload = f"{{{result}, {_TYPES[op.results[1].scalar]}}}", _overload(op.results[0].scalar)
            both = self._call(f"llvm.s{name[-3:]}.with.overflow.{overload}", pair, list(map(self._typed, operands)))
            found, self._names[op.results[1]] = (
                self._value(f"extractvalue {pair} {both}, {index}") for index in (0, 1)
            )
        else:
            found = getattr(self, f"_op_{name}")(op, result)
        if op.results:
            self._names[op.results[0]] = found

    def _call(self, name: str, result: str, arguments: list[str], attributes: str = "") -> Any:
        parameters = ", ".join(_TYPE_OF_ARGUMENT.findall(argument)[0] for argument in arguments)
        if name[0] != "%":
            name = f"@{name}"
            self._module.declarations[name] = f"declare {result} {name}({parameters}) {attributes}"
        instruction = f"call {result} {name}({', '.join(arguments)})"
        return self._result_of(instruction, result)

    # The operations that are no single instruction. Each takes the LLVM type of its result.

    def _op_state(self, op: ir.Op, result: str) -> str:
        return "%state"

    def _op_context(self, op: ir.Op, result: str) -> str:
        return "%context"

    def _op_routine(self, op: ir.Op, result: str) -> str:
        return f"ptrtoint (ptr @{CONSTANTS} to i64)"

    def _op_row(self, op: ir.Op, result: str) -> str:
        return self._operand(op.operands[0])

    _op_part_of = _op_row  # a row that belongs to a strategy's larger one, which is the second operand

    def _op_in_shared_loop(self, op: ir.Op, result: str) -> str:
        return "true" if self._module.is_parallel else "false"

    def _op_only_reading(self, op: ir.Op, result: str) -> None:
        pass

    def _op_stack(self, op: ir.Op, result: str) -> Any:
        return self._call("llvm.frameaddress.p0", "ptr", ["i32 0"])

    def _op_fneg(self, op: ir.Op, result: str) -> str:
        return self._value(f"fneg {self._typed(op.operands[0])}")

    def _op_ctlz(self, op: ir.Op, result: str) -> Any:
        name = f"llvm.{op.name}.{_overload(op.results[0].scalar)}"
        return self._call(name, result, [self._typed(op.operands[0]), "i1 false"])

    _op_cttz = _op_ctlz

    def _op_freeze(self, op: ir.Op, result: str) -> str:
        """After an operation that runs ahead of its check: if that is undefined, this is merely some value."""
        return self._value(f"freeze {self._typed(op.operands[0])}")

    def _op_select(self, op: ir.Op, result: str) -> str:
        return self._value(f"select {', '.join(map(self._typed, op.operands))}")

    def _op_rarely(self, op: ir.Op, result: str) -> Any:
        return self._call("llvm.expect.i1", "i1", [self._typed(op.operands[0]), "i1 false"])

    def _op_c_function(self, op: ir.Op, result: str) -> Any:
        """LLVM must not simplify a power for a constant that only it has found. See `frontend/powers.py`."""
        is_as_written = op.detail in ("pow", "powf") and type(op.operands[0]) is not ir.Literal
        return (self._op_c_function_as_is if is_as_written else self._c_call)(op, result)

    def _c_call(self, op: ir.Op, result: str) -> Any:
        """Without a name, the first operand is the function's address. One that gives a float is taken to be pure."""
        arguments = list(map(self._typed, op.operands))
        if not op.detail:
            return self._call(self._value(f"inttoptr {arguments[0]} to ptr"), result, arguments[1:])
        is_pure = result in ("float", "double")
        return self._call(
            op.detail, result, arguments, "nounwind willreturn memory(none)" if is_pure else "nounwind nobuiltin"
        )

    def _op_c_function_as_is(self, op: ir.Op, result: str) -> Any:
        """LLVM does not rewrite this one for its constant arguments, which could change the last bit."""
        value = self._c_call(op, result)
        self._lines[-1] += " nobuiltin"
        return value

    def _op_status(self, op: ir.Op, result: str) -> str:
        return str(self._module.table.status(*op.detail))

    def _op_error_is(self, op: ir.Op, result: str) -> str:
        number, found = self._value(f"trunc {self._typed(op.operands[0])} to i{at.ERROR_BITS}"), "false"
        for each in self._module.table.errors_that_are(op.detail):
            found = self._value(f"or i1 {found}, {self._value(f'icmp eq i{at.ERROR_BITS} {number}, {each}')}")
        return found

    def _op_scratch(self, op: ir.Op, result: str) -> str:
        """Room on the stack. One that is a `ref` has a stamp of 0 before it, so that the collector passes it over."""
        room, has_stamp = self._fresh(), op.results[0].scalar == "ref"
        self._entry.append(f"{room} = alloca [{op.detail + 8 * has_stamp} x i8], align 8")
        if not has_stamp:
            return room
        self._entry.append(f"store i64 0, ptr {room}")
        return self._value(f"getelementptr inbounds i8, ptr {room}, i64 8")

    def _op_room(self, op: ir.Op, result: str) -> str:
        """One that no strategy has replaced is for a container on the heap."""
        return "0"

    def _op_offset(self, op: ir.Op, result: str) -> str:
        return self._value(f"getelementptr i8, {self._typed(op.operands[0])}, {self._typed(op.operands[1])}")

    def _address(self, op: ir.Op) -> str:
        base, index, access = self._operand(op.operands[0]), self._operand(op.operands[1]), op.detail
        if index != "0":
            base = self._value(f"getelementptr inbounds [{access.stride} x i8], ptr {base}, i64 {index}")
        return self._value(f"getelementptr inbounds i8, ptr {base}, i64 {access.offset}") if access.offset else base

    def _op_load(self, op: ir.Op, result: str) -> str:
        stored, size = _stored(op.results[0].scalar)
        details = f"align {size}{self._module.alias_tag(op.detail.region)}"
        how = "volatile " * (op.detail.is_volatile or op.detail.is_recent)
        loaded = self._value(f"load {how}{stored}, ptr {self._address(op)}, {details}")
        return (
            loaded
            if stored == result
            else self._value(f"trunc {'nuw ' * (result == 'i1')}{stored} {loaded} to {result}")
        )

    def _op_store(self, op: ir.Op, result: str) -> None:
        value, scalar = self._typed(op.operands[2]), op.operands[2].scalar
        stored, size = _stored(scalar)
        value = value if stored == _TYPES[scalar] else f"{stored} {self._value(f'zext {value} to {stored}')}"
        details = f"align {size}{self._module.alias_tag(op.detail.region)}"
        self._lines.append(f"store {value}, ptr {self._address(op)}, {details}")

    def _op_exchange(self, op: ir.Op, result: str) -> str:
        return self._update(op, "xchg")

    def _op_atomic_add(self, op: ir.Op, result: str) -> str:
        return self._update(op, "add")

    def _op_atomic_max(self, op: ir.Op, result: str) -> str:
        return self._update(op, "max")

    def _update(self, op: ir.Op, how: str) -> str:
        return self._value(f"atomicrmw {how} ptr {self._address(op)}, {self._typed(op.operands[2])} seq_cst")

    def _op_atomic_store(self, op: ir.Op, result: str) -> str:
        self._lines.append(f"store atomic {self._typed(op.operands[2])}, ptr {self._address(op)} release, align 8")
        return "0"

    def _op_atomic_load(self, op: ir.Op, result: str) -> str:
        return self._value(f"load atomic i64, ptr {self._address(op)} acquire, align 8")

    def _op_move(self, op: ir.Op, result: str) -> None:
        self._call("llvm.memmove.p0.p0.i64", "void", [*map(self._typed, op.operands), "i1 false"])

    def _op_clear(self, op: ir.Op, result: str) -> None:
        self._call(
            "llvm.memset.p0.i64", "void", [self._typed(op.operands[0]), "i8 0", self._typed(op.operands[1]), "i1 false"]
        )

    def _op_prefetch(self, op: ir.Op, result: str) -> None:
        self._call("llvm.prefetch.p0", "void", [self._typed(op.operands[0]), "i32 0", "i32 3", "i32 1"])

    # The operations on lanes. A `bitcast` turns bool lanes into an integer's bits, and back.

    def _op_spread(self, op: ir.Op, result: str) -> str:
        return self._operand(op.operands[0])

    def _op_lane_numbers(self, op: ir.Op, result: str) -> str:
        type = op.results[0].scalar
        return f"<{', '.join(f'{ir.element_of(type)} {lane}' for lane in range(ir.lanes_of(type)))}>"

    def _op_lane(self, op: ir.Op, result: str) -> str:
        return self._value(f"extractelement {', '.join(map(self._typed, op.operands))}")

    def _op_with_lane(self, op: ir.Op, result: str) -> str:
        """Takes a vector, a value and the number of its lane."""
        return self._value(f"insertelement {', '.join(map(self._typed, op.operands))}")

    def _op_shuffle(self, op: ir.Op, result: str) -> str:
        """`detail` picks lanes from two vectors, numbered as one."""
        picks = f"<{len(op.detail)} x i32> <{', '.join(f'i32 {lane}' for lane in op.detail)}>"
        return self._value(f"shufflevector {', '.join(map(self._typed, op.operands))}, {picks}")

    def _op_majority(self, op: ir.Op, result: str) -> Any:
        """Of three bits. AVX-512 has it as one instruction, which LLVM does not find."""
        return self._call("llvm.x86.avx512.pternlog.q.512", result, [*map(self._typed, op.operands), "i32 232"])

    def _op_compress(self, op: ir.Op, result: str) -> Any:
        """The lanes that a mask chooses, side by side."""
        name = f"llvm.experimental.vector.compress.{_overload(op.results[0].scalar)}"
        return self._call(name, result, [*map(self._typed, op.operands), f"{result} zeroinitializer"])

    def _op_in_lanes(self, op: ir.Op, result: str) -> str:
        return "false"

    _op_same_as = _op_lane_min = _op_lane_max = _op_spread

    def _op_lane_bits(self, op: ir.Op, result: str) -> str:
        bits = f"i{ir.lanes_of(op.operands[0].scalar)}"
        return self._value(f"zext {bits} {self._value(f'bitcast {self._typed(op.operands[0])} to {bits}')} to {result}")

    def _op_reduce(self, op: ir.Op, result: str) -> Any:
        name = f"llvm.vector.reduce.{op.detail}.{_overload(op.operands[0].scalar)}"
        return self._call(name, result, [self._typed(op.operands[0])])

    def _lane_addresses(self, op: ir.Op, lanes: int) -> str:
        base, index = map(self._typed, op.operands[:2])
        items = self._value(f"getelementptr [{op.detail.stride} x i8], {base}, {index}")
        return f"<{lanes} x ptr> {self._value(f'getelementptr i8, <{lanes} x ptr> {items}, i64 {op.detail.offset}')}"

    def _op_scatter(self, op: ir.Op, result: str) -> None:
        """A store for each lane, from a base, an index, a number and a mask."""
        type = op.operands[2].scalar
        lanes, (value, mask) = ir.lanes_of(type), map(self._typed, op.operands[2:])
        arguments = [value, self._lane_addresses(op, lanes), f"i32 {_stored(type)[1]}", mask]
        self._call(f"llvm.masked.scatter.{_overload(type)}.v{lanes}p0", "void", arguments)

    def _op_gather(self, op: ir.Op, result: str) -> Any:
        """A load for each lane, from a base, an index and a mask. It gives zero where that is False."""
        mask, type = self._typed(op.operands[2]), op.results[0].scalar
        lanes, (stored, size) = ir.lanes_of(type), _stored(type)
        addresses = self._lane_addresses(op, lanes)
        name = f"llvm.masked.gather.{_overload(type if stored == result else ir.vector('i8', lanes))}.v{lanes}p0"
        loaded = self._call(name, stored, [addresses, f"i32 {size}", mask, f"{stored} zeroinitializer"])
        return loaded if stored == result else self._value(f"trunc {stored} {loaded} to {result}")
