"""A GPU's way to share a loop that sums floats: the threads write down the terms, and one adds them in their order.

That thread does little else, so it is many times as fast as if it ran the loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from henad.compiler import ir
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.loops.row_loops import RowLoop, Total, counted_loop

ROOM = "room_for_terms"  # the `c_function` that takes a number of bytes, and gives their address
GROUP = 16  # terms that are loaded together. The last group is filled up with -0.0


@dataclass(frozen=True)
class OrderedSums:
    """A job is a place in the loop's order."""

    rows: ir.RowSet
    totals: Sequence[Total]

    def extent(self, body: ir.Body, arguments: Sequence[ir.Operand]) -> ir.Temp:
        rounded_up = ir.emit(body, "add", "i64", self._length(body, arguments), ir.word(GROUP - 1))
        return ir.emit(body, "and", "i64", rounded_up, ir.word(-GROUP))

    def _length(self, body: ir.Body, arguments: Sequence[ir.Operand]) -> ir.Temp:
        body.append(ir.Call(self.rows.length, [length := ir.Temp("i64")], arguments))
        return length

    def row_of(self, body: ir.Body, job: ir.Temp, arguments: Sequence[ir.Operand], leave: ir.Jump) -> ir.Temp:
        body.append(ir.If((ir.emit(body, "ge", "bool", job, self._length(body, arguments)),), [leave], []))
        if not self.rows.item:
            return job
        body.append(ir.Call(self.rows.item, [row := ir.Temp("i64")], [*arguments, job]))
        return row

    def room(self, body: ir.Body, jobs: ir.Operand) -> ir.Temp:
        size = ir.emit(body, "mul", "i64", jobs, ir.word(8 * len(self.totals)))
        return ir.emit(body, "reference", "ptr", ir.emit(body, "c_function", "i64", size, detail=ROOM))

    def term(self, total: Total, later: int = 0, jobs: int = 1) -> ir.Access:
        """For an index that counts so many `jobs`."""
        count = len(self.totals)
        return ir.Access("terms", 8 * count * jobs, 8 * (self.totals.index(total) + later * count))

    def added(self, body: ir.Body, room: ir.Temp, jobs: ir.Temp, starts: Sequence[ir.Operand]) -> Sequence[ir.Temp]:
        group, after, sums = ir.Temp("i64"), ir.Block([]), [ir.Temp(each.scalar) for each in starts]
        groups = ir.emit(body, "udiv", "i64", jobs, ir.word(GROUP))
        loop = counted_loop(after, group, (ir.word(0), groups), dict(zip(sums, starts, strict=True)))
        for number, total in enumerate(self.totals):
            scalar, places = total.variable.scalar, (self.term(total, later, GROUP) for later in range(GROUP))
            for term in [ir.emit(loop.body, "load", scalar, room, group, detail=each) for each in places]:
                sums[number] = ir.emit(loop.body, "fadd", scalar, sums[number], term)
        loop.body.append(ir.Jump(loop, [ir.emit(loop.body, "add", "i64", group, ir.word(1), detail="nsw"), *sums]))
        body.append(after)
        return after.results


def ordered_sums(loop: RowLoop, totals: Sequence[Total], changes_state: bool) -> OrderedSums:
    """Raises `Obstacle` if the loop's float sums cannot be done so."""
    if loop.rows.includes and not loop.rows.item:
        raise Obstacle("it adds floats in a shuffled order")
    if any(len(total.terms) != 1 or total.is_added_in_inner_loop for total in totals):
        raise Obstacle("a turn adds to one float in several places")
    # A thread's collector knows the rows that it has assigned only if they lie together.
    called = ir.reachable([ir.Function("turn", body=loop.turn)])
    if changes_state and any(each.symbol == "henad.allocate" for each in called):
        raise Obstacle("it makes objects, assigns fields and sums floats; give the sum a loop of its own")
    return OrderedSums(loop.rows, totals)
