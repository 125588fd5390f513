"""The length of a slice."""


class Pace:
    """How many ticks to ask of the device at once: enough to hide the round trip, few enough to stay responsive."""

    _TARGET_S = 0.1
    _MOST_TICKS = 4096

    def __init__(self) -> None:
        self.ticks = 1

    def update(self, ticks: int, seconds: float) -> None:
        if ticks:
            affordable = int(ticks * self._TARGET_S / max(seconds, 1e-6))
            self.ticks = max(1, min(max(self.ticks, 16 * ticks), affordable, self._MOST_TICKS))
