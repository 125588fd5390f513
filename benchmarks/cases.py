"""A case is our timer, a baseline's timer and a target for their ratio."""

from dataclasses import dataclass

from benchmarks.timers import BASELINE, OURS, PLAIN_RULE, Program, Timer, stepping


@dataclass(frozen=True)
class Case:
    """One row of the table.

    Attributes:
        name: Picks the case on the command line.
        target: The least speed-up: the baseline's time over ours. None if the case only informs.
        at_most: Turns the ratio round, so that `target` bounds our time as a multiple of the baseline's.
        target_without_avx512: Replaces `target` on such a CPU.
        rounds: How often each side is timed, in turn. The best time of each counts.
        warm_up: Whether to do our work once beforehand, which fills the compile cache.
    """

    name: str
    work: str
    ours: Timer
    baseline: Timer
    target: float | None = None
    at_most: bool = False
    target_without_avx512: float | None = None
    rounds: int = 3
    warm_up: bool = True

    def target_on(self, avx512: bool) -> float | None:
        if self.baseline.label.startswith(PLAIN_RULE.label):  # it stands in for the peer, whom the target is about
            return None
        return self.target if avx512 else self.target_without_avx512 or self.target


@dataclass(frozen=True)
class Result:
    case: Case
    ours: float
    baseline: float

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline if self.case.at_most else self.baseline / self.ours

    def meets(self, target: float) -> bool:
        return self.ratio <= target if self.case.at_most else self.ratio >= target


def measure(case: Case, rounds: int | None = None) -> Result:
    if case.warm_up:
        case.ours.seconds()
    pairs = [(case.ours.seconds(), case.baseline.seconds()) for _ in range(rounds or case.rounds)]
    return Result(case, min(ours for ours, _ in pairs), min(baseline for _, baseline in pairs))


def against_peer(arguments: str, program: Program = OURS) -> tuple[Timer, Timer]:
    """Both timers of a case that compares stepping times for the same `henad-cli` arguments."""
    return stepping(program, arguments), stepping(BASELINE, arguments)


def two_threads_against_one(arguments: str) -> tuple[Timer, Timer]:
    return stepping(OURS, f"{arguments} --threads 2"), stepping(OURS, f"{arguments} --threads 1", "one thread")
