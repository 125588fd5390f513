"""Whether threads can share a loop, and in what jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from henad.compiler import ir
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.loops.independence import Turn
from henad.compiler.strategies.loops.ordered_sums import OrderedSums, ordered_sums
from henad.compiler.strategies.loops.row_loops import RowLoop, Total

# A job takes some microseconds. Threads take the rows out of each other's caches, so a short loop is left to one.
JOB_COST, FEWEST_JOBS = 50_000, 16
_KINDS_OF_TOTAL = {("add", "i64"), ("or", "bool"), ("and", "bool")}


@dataclass(frozen=True)
class _AsTheyLie:
    """A job is a range of rows. It is the usual order, and `OrderedSums` is the other."""

    rows: ir.RowSet

    def extent(self, body: ir.Body, arguments: Sequence[ir.Operand]) -> ir.Temp:
        body.append(ir.Call(self.rows.extent, [extent := ir.Temp("i64")], arguments))
        return extent

    def row_of(self, body: ir.Body, row: ir.Temp, arguments: Sequence[ir.Operand], leave: ir.Jump) -> ir.Temp:
        if self.rows.includes:
            body.append(ir.Call(self.rows.includes, [is_included := ir.Temp("bool")], [*arguments, row]))
            body.append(ir.If((ir.emit(body, "xor", "bool", is_included, ir.TRUE),), [leave], []))
        return row


@dataclass
class SharedLoop:
    """Its `totals` have the first words in a context, then come the turn's counters, and last a flag of the `risky`.

    Attributes:
        risky: The totals that could overflow in one order and not in another.
        preparations: The names of the functions to call first.
    """

    loop: RowLoop
    totals: list[Total]
    risky: list[Total]
    counters: list[int]
    turns_per_job: int
    is_for_gpu: bool
    floats: OrderedSums | None = None
    preparations: list[str] = field(default_factory=list)

    @property
    def words(self) -> int:
        return len(self.totals) + len(self.counters) + 1

    @property
    def order(self) -> _AsTheyLie | OrderedSums:
        return self.floats or _AsTheyLie(self.loop.rows)

    @property
    def fewest_jobs(self) -> int:
        return FEWEST_JOBS

    def counts_turns(self, total: Total) -> bool:
        """Such as the loop's own index. A GPU's threads would wait for each other to add it up."""
        if not self.is_for_gpu or total.terms != [ir.word(1)]:
            return False
        # Where the addition is its only use, no turn can pass it on unchanged.
        uses = [getattr(each, "name", "") for each in ir.walk(self.loop.turn) if total.variable in each.operands]
        return uses in (["add"], ["checked_add"])


def own_scratch(loop: RowLoop, function: ir.Function) -> ir.Body:
    """Room on the stack that is taken before the loop, but only for its turns. Each thread takes its own."""
    inside = set(ir.walk(loop.turn))
    outside = [each for each in ir.walk(function.body) if each not in inside]
    used = {operand for each in outside for operand in each.operands}
    return [each for each in outside if type(each) is ir.Op and each.name == "scratch" and each.results[0] not in used]


def shared_loop(loop: RowLoop, columns: Mapping[int, Column], is_for_gpu: bool) -> SharedLoop:
    """Raises `Obstacle` if its turns have to run in order."""
    if loop.rows.is_independent:
        return SharedLoop(loop, loop.totals(), [], [], 1, is_for_gpu)
    turn, totals, statements = Turn(loop, columns), loop.totals(), list(ir.walk(loop.turn))
    floats = [total for total in totals if total.operation == "fadd"]
    if floats and not is_for_gpu:
        raise Obstacle("it sums floats, whose order changes the result")
    if any((total.operation, total.variable.scalar) not in _KINDS_OF_TOTAL for total in totals if total not in floats):
        raise Obstacle("a variable passes from one turn to the next, and is neither an int's sum nor a flag")
    steps = {each.results[0] for each in statements if getattr(each, "name", "") == "zext"}  # type: ignore[union-attr]
    risky = [total for total in totals if total.is_checked and not all(_is_step(x, steps) for x in total.terms)]
    if risky and turn.changes_state:
        raise Obstacle("it both assigns fields and sums numbers that could overflow; give the sum a loop of its own")
    shared = SharedLoop(loop, totals, risky, turn.counters, 1 if is_for_gpu else -(-JOB_COST // turn.cost), is_for_gpu)
    shared.floats = ordered_sums(loop, floats, turn.changes_state) if floats else None
    shared.preparations = sorted(turn.preparations)
    if shared.words > at.MOST_TOTALS:
        raise Obstacle(f"it has more than {at.MOST_TOTALS} sums")
    return shared


def _is_step(term: ir.Operand, steps: set[ir.Temp]) -> bool:
    return abs(term.value) < 2**16 if type(term) is ir.Literal else term in steps
