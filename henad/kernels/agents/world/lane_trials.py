"""Where lanes may not pay, a pass now and then goes the other way, and keeps to whichever is faster.

No result depends on it. What is learnt lasts from run to run.
"""

from henad.kernels.agents.world.mixins import Mixin, column, scalar
from henad.kernels.clock import now

UNCHECKED = True
_FEWEST_TICKS = 8  # between two trials
_TICKS_FOR_A_LOST_TICK = 50  # so trials cost about 2%
_DRIFT = 1.1  # by which one tick can raise the usual time. A tick that was held up thus counts for little


class LaneTrials(Mixin):
    # For each pass of a tick.
    is_without_lanes = column(bool, "trials")
    usual_ns = column(float, "trials")  # for each row
    ticks_since_trial = column(int, "trials")
    extra_wait = column(int, "trials")
    pass_began = scalar()

    def begin_timed_pass(self) -> bool:
        """Gives whether to use lanes."""
        if not self.pass_began:
            self.resize("trials", len(self.passes))
        self.pass_began = now()
        return bool(self.is_without_lanes[self.current_pass] == self.is_trial(self.current_pass))

    def is_trial(self, number: int) -> bool:
        return bool(self.ticks_since_trial[number] >= _FEWEST_TICKS + self.extra_wait[number])

    def end_timed_pass(self) -> None:
        """Of the second stage, which follows the first in the schedule."""
        number = self.current_pass - 1
        took, usual = (now() - self.pass_began + 1) / self.top, self.usual_ns[number]
        if not self.is_trial(number):
            self.usual_ns[number] = min(took, _DRIFT * usual) if usual else took
            self.ticks_since_trial[number] += 1
            return
        self.ticks_since_trial[number] = 0
        self.extra_wait[number] = int(_TICKS_FOR_A_LOST_TICK * (min(max(took / usual, usual / took), 20) - 1))
        if took < usual:
            self.is_without_lanes[number], self.usual_ns[number] = not self.is_without_lanes[number], took
