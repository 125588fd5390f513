"""How a routine begins and ends, and how it gives way to Python. This code is only ever compiled."""

from henad.compiler.library.primitives import c_function, exchange, machine, peek, poke
from henad.compiler.marks import shared
from henad.compiler.runtime import layout as at
from henad.compiler.runtime.heap import add_to, collect, contexts, least_budget

UNCHECKED = True


@shared
def enter(thread: int) -> int:
    """The context for this call, which has none yet. `thread` is -1 for a sequential one."""
    state, is_parallel = machine("state"), thread >= 0
    context, stamp = peek(peek(state, at.CONTEXTS), thread + 1), peek(sequential_context(), at.NEW_STAMP)
    if is_parallel:
        poke(context, at.OLDER, peek(context, at.OBJECT_COUNT))
        poke(context, at.BUDGET, least_budget())
        poke(context, at.ERROR, 0)
    # No parallel call overlaps a sequential one, so all that is made from now on has a higher stamp than all before.
    poke(context, at.NEW_STAMP, stamp + (1 if is_parallel else 2))
    poke(context, at.WRITABLE_FROM, stamp + 1 if is_parallel else 1)
    poke(context, at.IS_PARALLEL, is_parallel)
    poke(context, at.ROOTS, 0)
    poke(context, at.STACK_LIMIT, machine("stack") - peek(state, at.STACK_BYTES))
    return context


def sequential_context() -> int:
    return peek(peek(machine("state"), at.CONTEXTS), 0)


@shared
def leave(result: int, status: int, routine: int) -> int:
    context = machine("context")
    if status:
        poke(context, at.STATUS, status)
        poke(context, at.ROUTINE, routine)
        return at.FAILED
    if peek(context, at.IS_PARALLEL):
        # Each thread reads that context, so a needless write would take it from all their caches.
        has_allocated = peek(context, at.OBJECT_COUNT) != peek(context, at.OLDER)
        if has_allocated and not peek(sequential_context(), at.OTHERS_ALLOCATED):
            poke(sequential_context(), at.OTHERS_ALLOCATED, 1)
        return result
    if peek(context, at.OTHERS_ALLOCATED):
        charge_parallel_calls()
    if peek(context, at.BUDGET) < 0:
        collect(0)
    return result


@shared
def charge_parallel_calls() -> None:
    """Count what they have left behind against the sequential context's budget."""
    context, held = machine("context"), 0
    for each in contexts():
        held += peek(each, at.BYTES_HELD) if each != context else 0
    add_to(context, at.BUDGET, min(0, peek(context, at.OTHERS_HELD) - held))
    poke(context, at.OTHERS_HELD, held)
    poke(context, at.OTHERS_ALLOCATED, 0)


@shared
def fork(routine: int, argument: int, jobs: int, totals: int) -> int:
    """Have the run's threads do the jobs of a parallel routine, and sum their first `totals` in this context.

    Returns whether one has failed.
    """
    state, context = machine("state"), machine("context")
    for each in contexts():
        for total in range(at.TOTALS, at.TOTALS + totals):
            poke(each, total, 0)
    if c_function("", int, peek(state, at.FORK), peek(state, at.TEAM), routine, argument, jobs) == at.FAILED:
        return 1
    for each in contexts():
        for total in range(at.TOTALS, at.TOTALS + totals * (each != context)):
            add_to(context, total, peek(each, total))
    after_parallel_calls()
    return 0


def after_parallel_calls() -> None:
    context = machine("context")
    add_to(context, at.NEW_STAMP, 2)  # so what the threads have made is older than all that follows
    if peek(context, at.OTHERS_ALLOCATED):
        charge_parallel_calls()


@shared
def own_rows(first_column: int, stop_column: int, first_row: int, stop_row: int) -> None:
    """Say which part of the state this parallel call assigns."""
    context = machine("context")
    poke(context, at.FIRST_COLUMN, first_column)
    poke(context, at.STOP_COLUMN, stop_column)
    poke(context, at.FIRST_ROW, first_row)
    poke(context, at.STOP_ROW, stop_row)


@shared
def freeze_objects() -> None:
    """Forbid changes to the objects that exist now, for the rest of this call."""
    context = machine("context")
    add_to(context, at.NEW_STAMP, 1)
    poke(context, at.WRITABLE_FROM, peek(context, at.NEW_STAMP))


@shared
def must_stop() -> int:
    """Called when the state's `INTERRUPT` is set. Python runs signal handlers only on its main thread."""
    state = machine("state")
    if peek(state, at.INTERRUPT) == at.HANDLE_SIGNALS and c_function("pthread_self", int) == peek(
        state, at.MAIN_THREAD
    ):
        has_raised = c_function("", int, peek(state, at.SIGNAL_HANDLER), 0)
        exchange(state, at.INTERRUPT, at.STOP if has_raised else 0)
        return int(has_raised)
    return int(peek(state, at.INTERRUPT) == at.STOP)


@shared
def call_interpreter(call: int, values: int) -> int:
    """`values` holds the arguments, and then the result. Returns whether Python raised."""
    state = machine("state")
    return int(c_function("", int, peek(state, at.INTERPRETER), machine("context"), call, values))
