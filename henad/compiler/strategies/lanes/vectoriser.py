"""Makes a function run for several arguments at once, each in a lane. It reads the form of `passes/inlining.py`.

Control that is the same for all lanes stays a branch. Otherwise the lanes that jump wait at their target, and the code
goes on under a mask for the others. An `Exit` that any lane reaches ends the function for all.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from henad.compiler import ir
from henad.compiler.strategies.lanes.divergence import ACROSS_LANES, Divergence, targets_outside
from henad.compiler.strategies.lanes.masks import MaskedBuilder, is_vector

_DIVISIONS = {"sdiv", "udiv", "srem", "urem"}
_MAY_GIVE_POISON = {"fptosi", "fptoui", "shl", "lshr", "ashr"}
_SLOW = {"frem", *_DIVISIONS}
BY_LANE = ("load", "c_function")  # unless they are the same for all lanes
LANE_WISE = {
    *"add sub mul and or xor fadd fsub fmul fdiv fneg sqrt fabs floor ceil roundeven copysign select".split(),  # noqa: SIM905
    *"trunc zext sext fptrunc fpext sitofp uitofp bitcast address reference offset freeze".split(),  # noqa: SIM905
    *"ctpop ctlz cttz smin smax checked_add checked_sub checked_mul eq ne feq fne frem".split(),  # noqa: SIM905
    *(kind + order for kind in ("", "u", "f") for order in ("lt", "le", "gt", "ge")),
    *_DIVISIONS,
    *_MAY_GIVE_POISON,
}
_MOST_TURNS = 2**16  # of loops that could be endless. Lanes never look for a timeout, so they stop instead
_ZERO, _ONE = ir.word(0), ir.word(1)
_MASK = "mask"
# The mask, the variables, the results of a target, and under the target itself the lanes that wait there.
_State = dict[Any, ir.Operand]


def is_pure_call(op: ir.Op) -> bool:
    return op.name == "c_function" and bool(op.detail and op.results and op.results[0].scalar[0] == "f")


def can_run_in_lanes(op: ir.Op) -> bool:
    if is_pure_call(op):
        return True
    if any(ir.lanes_of(each.scalar) > 1 for each in op.results):
        return False
    return op.name in LANE_WISE or op.name in (*ACROSS_LANES, "load", "rarely", "checkpoint", "same_as")


def vectorised(function: ir.Function, lanes: int) -> ir.Function:
    """It takes a mask, which has a lane, and then vectors. It has no results."""
    return Vectoriser(function, lanes).made


class Vectoriser(MaskedBuilder):
    def __init__(self, function: ir.Function, lanes: int) -> None:
        super().__init__(lanes)
        self._flow, self._changing = Divergence(function), Divergence(function, over_time=True).varying
        mask, arguments = self.fresh(self.wide("bool")), [self.fresh(self.wide(x.scalar)) for x in function.parameters]
        self._values: dict[ir.Operand, ir.Operand] = dict(zip(function.parameters, arguments, strict=True))
        self._state: _State = {_MASK: mask}
        self._occupied: set[ir.Operand] = {mask}  # masks that are known to have a lane
        self._arrivals: dict[ir.Block, list[tuple[ir.Body, _State]]] = {}
        self._labels: dict[ir.Statement, Any] = {}
        self._carried: dict[ir.Loop, list[Any]] = {}
        self._waiting: list[ir.Block] = []  # where other lanes go on, the innermost last
        self._is_in_loop = self._has_inner_loop = False
        self._turns = self.op("scratch", "ptr", detail=8)
        self.store(self._turns, _ZERO, ir.word(_MOST_TURNS))
        body: ir.Body = []
        self._entry, self.body = self.body, body
        self._write(function.body)
        self.made = ir.Function(f"{function.name} in lanes", (mask, *arguments), (), self._entry + body, "always")
        self.made.place = function.place

    def _value(self, operand: ir.Operand) -> ir.Operand:
        return self._values[operand] if type(operand) is ir.Temp else operand

    def _write(self, body: ir.Body) -> None:
        for statement in body:
            if self.body is not None:
                getattr(self, f"_write_{type(statement).__name__}")(statement, *map(self._value, statement.operands))

    # Real branches

    @contextmanager
    def _nested(self, body: ir.Body) -> Iterator[None]:
        outer, state, occupied = self.body, self._state, self._occupied
        self.body, self._state, self._occupied = body, dict(state), set(occupied)
        yield
        self.body, self._state, self._occupied = outer, state, occupied

    @contextmanager
    def _only_if(self, condition: ir.Operand, is_rare: bool = False) -> Iterator[None]:
        self.body.append(guard := ir.If((condition,), [], [], is_rare))
        with self._nested(guard.then):
            yield

    def _go_to(self, label: ir.Block) -> None:
        self._arrivals[label].append((self.body, self._state))
        self.body = None

    def _label(self, fill: Callable[[ir.Block], None]) -> None:
        """What follows goes on with the states of all that went to the label."""
        label = ir.Block([])
        arrivals = self._arrivals[label] = []
        with self._nested(label.body):
            fill(label)
        if not arrivals or (len(arrivals) == 1 and arrivals[0][0] is label.body):
            self.body += label.body
            self.body, self._state = (self.body, arrivals[0][1]) if arrivals else (None, {})
            return
        self.body.append(label)
        self._state, columns = {}, {}
        for key in {key: None for _, state in arrivals for key in state}:
            values = [state.get(key) for _, state in arrivals]
            some = next(filter(None, values))
            if all(value is some for value in values):
                self._state[key] = some
                continue
            is_wide = any(is_vector(value) for value in values if value)
            result = self._state[key] = self.fresh(self.wide(some.scalar) if is_wide else some.scalar)
            columns[result] = [value or _nothing(some) for value in values]
        label.results = list(columns)
        for number, (body, _) in enumerate(arrivals):
            body.append(ir.Jump(label, [column[number] for column in columns.values()]))

    def _go_on_with_others(self) -> None:
        """No lane is left here."""
        if self._waiting:
            self._go_to(self._waiting[-1])
        else:
            self.body.append(ir.Exit("return"))
            self.body = None

    def _require_lanes(self) -> None:
        """Before what is slow, or unsafe unless some lane has passed its checks."""
        if (mask := self._state[_MASK]) not in self._occupied:
            with self._only_if(self.op("eq", "bool", self.bits(mask), _ZERO)):
                self._go_on_with_others()
            self._occupied.add(mask)

    def _with_waiting_lanes(self, body: ir.Body) -> None:
        def fill(end: ir.Block) -> None:
            self._waiting.append(end)
            self._write(body)
            self._waiting.pop()

        self._label(fill)

    # Control

    def _write_If(self, statement: ir.If, condition: ir.Operand) -> None:
        mask = self._state[_MASK]
        if statement not in self._flow.divergent:
            with self._only_if(condition, statement.is_rare):
                self._write(statement.then)
            return
        self._state[_MASK] = self.narrowed(mask, condition, True)
        self._with_waiting_lanes(statement.then)
        if self.body is not None:
            self._state[_MASK] = self.narrowed(mask, condition, False) if statement in self._flow.left else mask

    def _write_Block(self, block: ir.Block) -> None:
        def fill(label: ir.Block) -> None:
            self._labels[block] = label
            self._write(block.body)

        mask = self._state[_MASK]
        self._with_waiting_lanes(block.body) if block in self._flow.divergent else self._label(fill)
        if self.body is None:
            return
        if block in self._flow.divergent:
            self._state[_MASK] = self._waited(block)
        if block not in self._flow.left:
            self._state[_MASK] = mask
        self.note_within(self._state[_MASK], mask)
        self._values |= {result: self._state.pop(result, _nothing(result)) for result in block.results}

    def _waited(self, target: ir.Statement) -> ir.Operand:
        return self._state.pop(target, None) or self.spread(ir.FALSE)

    def _write_Loop(self, loop: ir.Loop, *operands: ir.Operand) -> None:
        self._require_lanes()
        flow, mask, inside = self._flow, self._state[_MASK], list(ir.walk(loop.body))
        is_thinned = loop in flow.divergent or loop in flow.thinned
        # Besides its own variables, it carries all of the state that it changes.
        scalars: dict[Any, ir.Scalar] = {_MASK: "bool"} if is_thinned else {}
        scalars |= {op.detail: op.detail.scalar for op in inside if type(op) is ir.Op and op.name == "set"}
        for target in targets_outside([loop]) if is_thinned else ():
            if target in flow.divergent:
                scalars |= {target: "bool"} | {result: result.scalar for result in target.results}
        own = [self.fresh(self.wide(x.scalar) if x in flow.varying else x.scalar) for x in loop.results]
        extra = {key: self.fresh(self.wide(scalar)) for key, scalar in scalars.items()}
        first = [*operands, *(self._state.get(key) or _nothing(value) for key, value in extra.items())]
        made = self._labels[loop] = ir.Loop([], [*own, *extra.values()], first)
        self._carried[loop] = list(extra)
        self._values |= zip(loop.results, own, strict=True)
        self.body.append(made)
        self.body, self._state = made.body, self._state | extra
        self.note_within(self._state[_MASK], mask)
        outer = self._is_in_loop, self._has_inner_loop
        self._is_in_loop, self._has_inner_loop = True, any(type(each) is ir.Loop for each in inside)
        self._require_lanes()
        if loop in flow.divergent:
            self._with_waiting_lanes(loop.body)
            if self.body is not None:
                self._state[_MASK] = self._waited(loop)
                self._repeat(loop, [self._state.get(result) or _nothing(result) for result in loop.results])
        else:
            self._write(loop.body)
        self._is_in_loop, self._has_inner_loop = outer

    def _repeat(self, loop: ir.Loop, operands: Sequence[ir.Operand]) -> None:
        self.body.append(ir.Jump(self._labels[loop], [*operands, *(self._state[key] for key in self._carried[loop])]))
        self.body = None

    def _write_Jump(self, jump: ir.Jump, *operands: ir.Operand) -> None:
        target, state, mask = jump.target, self._state, self._state[_MASK]
        pairs = zip(target.results, operands, strict=True)
        if target in self._flow.divergent:
            waiting = state.get(target)
            for result, value in pairs:
                state[result] = self.either(mask, value, waiting, state[result]) if waiting else value
            state[target] = self.op("or", self.wide("bool"), waiting, mask) if waiting else mask
            self._go_on_with_others()
        elif type(target) is ir.Loop:
            self._repeat(target, operands)
        else:
            state.update(pairs)
            self._go_to(self._labels[target])

    def _write_Exit(self, exit: ir.Exit) -> None:
        with self._only_if(self.op("ne", "bool", self.bits(self._state[_MASK]), _ZERO), is_rare=True):
            self.body.append(ir.Exit("return"))
        self._go_on_with_others()

    # Operations

    def _write_Op(self, op: ir.Op, *operands: ir.Operand) -> None:
        self.place = op.place
        if op.name in _SLOW:
            self._require_lanes()
        is_by_lane = op.name in BY_LANE and any(map(is_vector, operands))
        if is_by_lane and self._is_in_loop and op.results[0] not in self._changing:
            self._values[op.results[0]] = self._once_a_lane(op, operands)
        elif result := getattr(self, f"_op_{op.name}", self._lane_wise)(op, *operands):
            self._values[op.results[0]] = result

    def _once_a_lane(self, op: ir.Op, operands: Sequence[ir.Operand]) -> ir.Operand:
        """It cannot move out of the loop, since a lane may never come here, or come only past a check."""
        scalar, start = op.results[0].scalar, MaskedBuilder(self.lanes)
        kept, done = start.in_memory(start.spread(ir.Literal(scalar, 0))), start.in_memory(_ZERO)
        self._entry += start.body
        wanted, had = self.bits(self._state[_MASK]), self.load(done, _ZERO, "i64")
        lacking = self.op("and", "i64", wanted, self.op("xor", "i64", had, ir.word(-1)))
        with self._only_if(self.op("ne", "bool", lacking, _ZERO), is_rare=True):
            self.store(
                kept, _ZERO, self._lane_by_lane(op, operands, lacking, self.load(kept, _ZERO, self.wide(scalar)))
            )
            self.store(done, _ZERO, self.op("or", "i64", had, wanted))
        return self.load(kept, _ZERO, self.wide(scalar))

    def _lane_by_lane(
        self, op: ir.Op, operands: Sequence[ir.Operand], bits: ir.Operand, rest: ir.Operand
    ) -> ir.Operand:
        """For the lanes in `bits`, which has one. The others get `rest`."""
        scalar, rooms = op.results[0].scalar, {each: self.in_memory(each) for each in operands if is_vector(each)}
        pending, results = self.fresh("i64"), self.fresh(self.wide(scalar))
        loop = ir.Loop([], (pending, results), (bits, rest))
        self.body.append(done := ir.Block([loop], (self.fresh(results.scalar),)))
        with self._nested(loop.body):
            lane = self.op("cttz", "i64", pending)
            arguments = [self.load(rooms[x], lane, ir.element_of(x.scalar)) if x in rooms else x for x in operands]
            is_its = self.op("eq", self.wide("bool"), self.op("lane_numbers", self.wide("i64")), lane)
            more = self.select(is_its, self.op(op.name, scalar, *arguments, detail=op.detail), results)
            left = self.op("and", "i64", pending, self.op("sub", "i64", pending, _ONE))
            is_last = self.op("eq", "bool", left, _ZERO)
            self.body += [ir.If((is_last,), [ir.Jump(done, (more,))], []), ir.Jump(loop, (left, more))]
        return done.results[0]

    def _lane_wise(self, op: ir.Op, *operands: ir.Operand) -> ir.Operand:
        is_wide = any(map(is_vector, operands))
        if is_wide and op.name in _DIVISIONS:
            operands = (operands[0], self.select(self._state[_MASK], operands[1], ir.Literal(op.results[0].scalar, 1)))
        results = [self.fresh(self.wide(each.scalar) if is_wide else each.scalar) for each in op.results]
        # A promise such as "no overflow" holds only for the lanes that take part.
        self.body.append(ir.Op(op.name, results, operands, None if is_wide else op.detail, op.place))
        self._values |= zip(op.results, results, strict=True)
        return self.op("freeze", results[0].scalar, results[0]) if op.name in _MAY_GIVE_POISON else results[0]

    def _op_rarely(self, op: ir.Op, condition: ir.Operand) -> ir.Operand:
        return condition if is_vector(condition) else self._lane_wise(op, condition)

    def _op_get(self, op: ir.Op) -> ir.Operand:
        return self._state[op.detail]

    def _op_set(self, op: ir.Op, value: ir.Operand) -> None:
        old = self._state.get(op.detail)
        self._state[op.detail] = self.select(self._state[_MASK], value, old) if old else value

    def _op_lane_min(self, op: ir.Op, value: ir.Operand) -> ir.Operand:
        self._require_lanes()
        is_least, greatest = op.name == "lane_min", 2 ** (8 * ir.BYTES[op.results[0].scalar] - 1) - 1
        neutral = ir.Literal(op.results[0].scalar, greatest if is_least else -greatest)
        chosen = self.spread(self.select(self._state[_MASK], value, neutral))
        return self.op("reduce", op.results[0].scalar, chosen, detail="smin" if is_least else "smax")

    _op_lane_max = _op_lane_min

    def _op_load(self, op: ir.Op, base: ir.Operand, index: ir.Operand) -> ir.Operand:
        if is_vector(base) or is_vector(index):
            self._require_lanes()
            return self.op("gather", self.wide(op.results[0].scalar), base, index, self._state[_MASK], detail=op.detail)
        if ir.element_of(base.scalar) == "ref" or not op.detail.region:  # a column is always there, but not an object
            self._require_lanes()
        return self._lane_wise(op, base, index)

    def _op_store(self, op: ir.Op, base: ir.Operand, index: ir.Operand, value: ir.Operand) -> None:
        if not is_vector(index):
            self.body.append(ir.Op("store", (), (base, index, value), op.detail))
            return
        operands = base, index, self.spread(value), self._state[_MASK]
        self.body.append(ir.Op("scatter", (), operands, op.detail))

    def _op_checkpoint(self, op: ir.Op, is_endless: ir.Operand) -> None:
        if self._has_inner_loop or is_endless != ir.FALSE:
            left = self.op("sub", "i64", self.load(self._turns, _ZERO, "i64"), _ONE)
            self.store(self._turns, _ZERO, left)
            with self._only_if(self.op("lt", "bool", left, _ZERO), is_rare=True):
                self.body.append(ir.Exit("return"))

    def _op_c_function(self, op: ir.Op, *operands: ir.Operand) -> ir.Operand:
        """A call for each lane that takes part, or one for all if they ask the same."""
        self._require_lanes()
        if not any(map(is_vector, operands)):
            return self._lane_wise(op, *operands)
        return self._lane_by_lane(op, operands, self.bits(self._state[_MASK]), _nothing(op.results[0]))


def _nothing(like: ir.Operand) -> ir.Literal:
    return ir.Literal(ir.element_of(like.scalar), 0)
