"""The run loop on a GPU. Each run's thread follows one list of orders, at its own pace. This code is only compiled."""

from henad.compiler.gpu.words import FIRST_MAIL
from henad.compiler.library.primitives import c_function, machine, peek, poke, reinterpret
from henad.compiler.runtime import calls
from henad.engine.loop import ACTING, BUILDING, SAMPLING, STEPPING
from henad.plan.conditions import FAILS, HOLDS
from henad.plan.folds import passes
from henad.plan.measure import LAST_TICK

UNCHECKED = True

# Each has an argument. That of `ADVANCE` is a tick, that of `FIRE` an action, and that of `BUILD` whether it is seeded.
SET_VALUES, BUILD, ADVANCE, FIRE_DUE, FIRE, SAMPLE = range(6)
# A run's mailbox. The parameters follow these words.
TICK, DOING, SEED, SAMPLES, HAS_STOPPED, ANSWER, POPULATION, VALUES = range(FIRST_MAIL, FIRST_MAIL + 8)
# A scheduled action has three words there: the action, its tick, and its answer.
UNFIRED, ACCEPTED, REFUSED = range(3)
# The words that all runs share. The orders follow.
(
    VALUE_COUNT,
    VALUES_IN_STATE,
    STAT_COUNT,
    STATS_IN_STATE,
    SCHEDULED_COUNT,
    SCHEDULE_IN_MAIL,
    FIRINGS_IN_MAIL,
    SAMPLES_IN_MAIL,  # each is the population and the stats
    STOP_FROM,
    STOP_TESTS,  # where they are, after the orders
    KEEPS_SAMPLES,  # those of the orders before
    ORDER_COUNT,
    FIRST_ORDER,
) = range(13)
# The words of a test of the stop condition.
COLUMN, COMPARATOR, THRESHOLD, IF_PASSED, IF_FAILED, TEST_WORDS = range(6)
MOST_TESTS = 16  # for which the shared words have room


def _shared(word: int) -> int:
    return int(c_function("shared_word", int, word))


def _mail(word: int) -> int:
    return int(c_function("mail", int, word))


def _post(word: int, value: int) -> None:
    c_function("set_mail", None, word, value)


def _begin(doing: int) -> None:
    _post(DOING, doing)
    calls.enter(-1)


def follow_orders() -> None:
    if not _shared(KEEPS_SAMPLES):
        _post(SAMPLES, 0)
    for word in range(FIRST_ORDER, FIRST_ORDER + 2 * _shared(ORDER_COUNT), 2):
        if _mail(HAS_STOPPED):
            return
        order, argument = _shared(word), _shared(word + 1)
        if order == SET_VALUES:
            for value in range(_shared(VALUE_COUNT)):
                poke(machine("state"), _shared(VALUES_IN_STATE) + value, _mail(VALUES + value))
        elif order == BUILD:
            _begin(BUILDING)
            c_function("init", None, _mail(SEED), argument)
        elif order == SAMPLE:
            _sample()
        else:
            _advance(order, argument)


def _advance(order: int, argument: int) -> None:
    """Or only fire. Each routine has one call, since a driver would make a copy for each."""
    while order != ADVANCE or _mail(TICK) < argument:
        for scheduled in range(1 if order == FIRE else _shared(SCHEDULED_COUNT)):
            entry = _shared(SCHEDULE_IN_MAIL) + 3 * scheduled
            if order == FIRE or (_mail(entry + 1) == _mail(TICK) and _mail(entry + 2) == UNFIRED):
                is_accepted = _fire(argument if order == FIRE else _mail(entry))
                _post(ANSWER if order == FIRE else entry + 2, ACCEPTED if is_accepted else REFUSED)
        if order != ADVANCE:
            return
        _step()


def _fire(action: int) -> int:
    firings = _shared(FIRINGS_IN_MAIL) + action
    _begin(ACTING)
    is_accepted: int = c_function("act", int, _mail(TICK), action, _mail(firings))
    _post(firings, _mail(firings) + 1)
    calls.leave(0, 0, 0)
    return is_accepted


def _step() -> None:
    for stage in range(LAST_TICK):
        _begin(STEPPING)
        jobs = c_function("step", int, _mail(TICK), stage)
        calls.leave(0, 0, 0)
        if not jobs:
            break
        c_function("make_pass", None, jobs)
    _post(TICK, _mail(TICK) + 1)


def sample_from_host(tick: int) -> int:
    """In place of the routine, where the host has put the stats in the state."""
    return _mail(POPULATION)


def _sample() -> None:
    _begin(SAMPLING)
    population = c_function("sample", int, _mail(TICK))
    calls.leave(0, 0, 0)
    first = _shared(SAMPLES_IN_MAIL) + _mail(SAMPLES) * (1 + _shared(STAT_COUNT))
    stats = machine("state") + 8 * _shared(STATS_IN_STATE)
    _post(first, population)
    for column in range(_shared(STAT_COUNT)):
        _post(first + 1 + column, peek(stats, column))
    _post(SAMPLES, _mail(SAMPLES) + 1)
    place = 0 if _mail(TICK) >= _shared(STOP_FROM) else FAILS
    while place >= 0:
        test = _shared(STOP_TESTS) + place * TEST_WORDS
        value = reinterpret(peek(stats, _shared(test + COLUMN)), float)
        has_passed = passes(value, _shared(test + COMPARATOR), reinterpret(_shared(test + THRESHOLD), float))
        place = _shared(test + (IF_PASSED if has_passed else IF_FAILED))
    _post(HAS_STOPPED, int(place == HOLDS))
