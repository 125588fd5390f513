"""The code of a shared loop: a routine that does some of its turns, and the fork that hands those to the threads.

The loop's variables wait on the stack, and each thread adds up in its own context.
"""

from collections.abc import Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.frontend.functions import runtime_function
from henad.compiler.passes.copying import copied, copy_of
from henad.compiler.runtime import calls
from henad.compiler.runtime import layout as at
from henad.compiler.state import StateLayout
from henad.compiler.strategies.loops.row_loops import counted_loop
from henad.compiler.strategies.loops.shared_loops import SharedLoop

# No sum of the threads' totals can overflow while they and the start are within these.
_LARGEST_TOTAL, _LARGEST_START = 2**48, 2**62
_LARGEST_TERM = 2**31  # on a GPU, where each turn is a job
_ZERO, _ONE = ir.word(0), ir.word(1)


def _waiting(number: int) -> ir.Access:
    return ir.Access("variables of a shared loop", 0, 16 * number)


def _total(number: int) -> ir.Access:
    return ir.Access(f"total {number}", 0, 8 * (at.TOTALS + number))


def _call(body: ir.Body, function: ir.Function, *operands: ir.Operand) -> Any:
    body.append(ir.Call(function, results := [ir.Temp(each) for each in function.results], operands))
    return results[0] if results else None


def _is_beyond(body: ir.Body, value: ir.Operand, bound: int) -> ir.Temp:
    return ir.emit(body, "ugt", "bool", ir.emit(body, "add", "i64", value, ir.word(bound)), ir.word(2 * bound))


def turns_routine(shared: SharedLoop, taken: Sequence[ir.Temp], layout: StateLayout) -> ir.Function:
    """A function like a kernel's `work`, whose second argument is the address of the values `taken`."""
    loop, rows, body = shared.loop, shared.loop.rows, ir.Body()
    _, address, *jobs = parameters = [ir.Temp("i64") for _ in range(4)]
    waiting, context = ir.emit(body, "reference", "ptr", address), ir.emit(body, "context", "ptr")
    copies: dict[Any, Any] = {
        each: ir.emit(body, "load", each.scalar, waiting, _ZERO, detail=_waiting(number))
        for number, each in enumerate(taken)
    }
    arguments = [copies.get(each, each) for each in loop.arguments]
    floats, size = shared.floats, ir.word(shared.turns_per_job)
    extent = shared.order.extent(body, arguments)
    first, stop = (ir.emit(body, "smin", "i64", ir.emit(body, "mul", "i64", job, size), extent) for job in jobs)
    _call(
        body, runtime_function(calls.own_rows), *map(ir.word, layout.span(rows.table)), first, first if floats else stop
    )

    row, after, variables = ir.Temp("i64"), ir.Block([]), {ir.Temp(x.variable.scalar): x.neutral for x in shared.totals}
    turns, turn = (
        counted_loop(after, row, (first, stop), variables),
        ir.Block([], [ir.Temp(x.scalar) for x in variables]),
    )
    starts = [
        x.neutral if x.operation == "fadd" else so_far for x, so_far in zip(shared.totals, variables, strict=True)
    ]
    own = shared.order.row_of(turn.body, row, arguments, ir.Jump(turn, starts))
    copies.update(zip((loop.row, loop.loop, *loop.loop.results), (own, turn, *starts), strict=True))
    turn.body += copied(loop.turn, copies)
    _count_in_context(turn.body, shared)
    turns.body.append(turn)
    for total, value in zip(shared.totals, turn.results, strict=True):
        if floats and total in floats.totals:
            turns.body.append(ir.Op("store", (), (floats.room(turns.body, _ZERO), row, value), floats.term(total)))
        if total in shared.risky:
            give_up: ir.Body = [ir.Op("store", (), (context, _ZERO, _ONE), _total(shared.words - 1)), ir.Exit("return")]
            largest = _LARGEST_TERM if shared.is_for_gpu else _LARGEST_TOTAL
            turns.body.append(ir.If((_is_beyond(turns.body, value, largest),), give_up, [], True))
    if shared.is_for_gpu:
        state = ir.emit(turns.body, "state", "ptr")
        is_only = ir.emit(turns.body, "load", "i64", state, _ZERO, detail=ir.state_word(at.TAKES_ONE_JOB))
        turns.body.append(
            ir.If((ir.emit(turns.body, "ne", "bool", is_only, _ZERO),), [ir.Jump(after, turn.results)], [])
        )
    turns.body.append(ir.Jump(turns, [ir.emit(turns.body, "add", "i64", row, _ONE, detail="nsw"), *turn.results]))
    body.append(after)
    _add_to_context(body, shared, after.results)
    body.append(ir.Exit("return"))
    return ir.Function("turns", parameters, (), body, has_checkpoints=True, place=rows.place)


def _add_to_context(body: ir.Body, shared: SharedLoop, values: Sequence[ir.Temp]) -> None:
    context = ir.emit(body, "context", "ptr")
    for number, (total, value) in enumerate(zip(shared.totals, values, strict=True)):
        if total.operation == "fadd" or shared.counts_turns(total):
            continue
        if value.scalar == "bool":
            value = ir.emit(body, "zext", "i64", ir.emit(body, "ne", "bool", value, total.neutral))
        so_far = ir.emit(body, "load", "i64", context, _ZERO, detail=_total(number))
        body.append(ir.Op("store", (), (context, _ZERO, ir.emit(body, "add", "i64", so_far, value)), _total(number)))


def _count_in_context(turn: ir.Body, shared: SharedLoop) -> None:
    """Each thread counts from 0 in a word of its own, in place of the model's field."""
    totals = {8 * word: _total(number) for number, word in enumerate(shared.counters, len(shared.totals))}

    def touches_counter(statement: Any, states: set[ir.Temp]) -> bool:
        is_access = getattr(statement, "name", "") in ("load", "store") and statement.operands[0] in states
        return is_access and statement.detail.offset in totals

    def rewrite(body: list[Any]) -> None:
        for statement in list(body):
            if touches_counter(statement, states):
                context = ir.emit(before := ir.Body(), "context", "ptr")
                body[body.index(statement) : 0] = before
                statement.operands, statement.detail = (
                    [context, *statement.operands[1:]],
                    totals[statement.detail.offset],
                )
            elif type(statement) is ir.Call and statement.function in copies:
                statement.function = copies[statement.function]
            for inner in ir.bodies(statement):
                rewrite(inner)

    if totals:
        functions = ir.reachable([ir.Function("turn", body=turn)])
        copies = {function: copy_of(function) for function in functions[1:] if not function.symbol}
        bodies = [turn, *(function.body for function in copies.values())]
        states = {x.results[0] for body in bodies for x in ir.walk(body) if type(x) is ir.Op and x.name == "state"}
        for body in bodies:
            rewrite(body)


def fork(
    shared: SharedLoop, taken: Sequence[ir.Temp], routine: ir.Operand, preparations: Sequence[ir.Function]
) -> None:
    """The loop's variables keep their starts where it is short or cannot be prepared, or a sum may overflow."""
    loop, starts = shared.loop, list(shared.loop.loop.operands)
    ahead = ir.Block([], [ir.Temp(start.scalar) for start in starts])
    body, size = ahead.body, shared.turns_per_job

    def give_up_if(condition: ir.Operand) -> None:
        body.append(ir.If((condition,), [ir.Jump(ahead, starts)], []))

    state, context = ir.emit(body, "state", "ptr"), ir.emit(body, "context", "ptr")
    rounded_up = ir.emit(body, "add", "i64", shared.order.extent(body, loop.arguments), ir.word(size - 1))
    jobs = ir.emit(body, "sdiv", "i64", rounded_up, ir.word(size))
    if not shared.is_for_gpu:  # there, the loop's second copy would only slow the compile
        give_up_if(ir.emit(body, "lt", "bool", jobs, ir.word(shared.fewest_jobs)))
    for function in preparations:
        if is_ready := _call(body, function):
            give_up_if(ir.emit(body, "xor", "bool", is_ready, ir.TRUE))
    if floats := shared.floats:  # only now, since a preparation's own sums could move the room
        room = floats.room(body, jobs)
    fields = [ir.Access("", 0, 8 * word) for word in shared.counters]
    before = [*starts, *(ir.emit(body, "load", "i64", state, _ZERO, detail=each) for each in fields)]
    for start in before:
        if start.scalar == "i64" and not (type(start) is ir.Literal and abs(start.value) <= _LARGEST_START):
            give_up_if(_is_beyond(body, start, _LARGEST_START))

    waiting = ir.emit(body, "scratch", "ptr", detail=16 * len(taken))
    body += (ir.Op("store", (), (waiting, _ZERO, each), _waiting(number)) for number, each in enumerate(taken))
    arguments = routine, ir.emit(body, "address", "i64", waiting), jobs, ir.word(shared.words)
    failure = ir.Body()
    failure.append(ir.Exit("fail", [ir.emit(failure, "status", "i64", detail=(at.INTERRUPTED, loop.rows.place))]))
    has_failed = ir.emit(body, "ne", "bool", _call(body, runtime_function(calls.fork), *arguments), _ZERO)
    body.append(ir.If((has_failed,), failure, [], True))

    *sums, gave_up = (ir.emit(body, "load", "i64", context, _ZERO, detail=_total(each)) for each in range(shared.words))
    for number, total in enumerate(shared.totals):
        if shared.counts_turns(total):
            sums[number] = _call(body, loop.rows.length, *loop.arguments)
    if shared.risky:
        give_up_if(ir.emit(body, "ne", "bool", gave_up, _ZERO))
    operations = [*(total.operation for total in shared.totals), *["add"] * len(fields)]
    float_starts = [start for start in starts if start.scalar[0] == "f"]
    float_sums = iter(floats.added(body, room, jobs, float_starts) if floats else ())
    parts = zip(operations, before, sums, strict=True)
    finals = [next(float_sums) if each[0] == "fadd" else _added(body, *each) for each in parts]
    body += (ir.Op("store", (), (state, _ZERO, x), each) for x, each in zip(finals[len(starts) :], fields, strict=True))
    body.append(ir.Jump(ahead, finals[: len(starts)]))
    loop.start_with([ahead], ahead.results)
    if sum(getattr(each, "target", None) is ahead for each in ir.walk(body)) == 1:  # it never gives up
        loop.drop_turns()


def _added(body: ir.Body, operation: str, start: ir.Operand, found: ir.Temp) -> ir.Temp:
    """For a flag, `found` is how many parts have changed it."""
    if operation != "add":
        found = ir.emit(body, "ne" if operation == "or" else "eq", "bool", found, _ZERO)
    return ir.emit(body, operation, start.scalar, start, found)
