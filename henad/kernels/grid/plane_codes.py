"""How states lie in bit planes, and the numbers that the world's code shares with the circuit that steps those."""

from collections.abc import Iterable

LONGEST_SIDE = 2**29  # so that sums of coordinates fit 32 bits
LANES = 8  # rows
# A thread's scratch has slots of a word for each row of a tile. The masks follow these two, the tests' first.
SLOT_WORDS, OUTCOMES, OCCUPANCY, FIRST_MASK = 64, 0, 1, 2
GAVE_UP, IS_ACTIVE = 1, 2


class PlaneCodes:
    """A state's place in `states` is its code, and plane `n` has bit `n` of each cell's code.

    Args:
        has_tests: Whether some cells are tested one by one between the circuit's stages.
    """

    def __init__(self, states: Iterable[tuple[int, ...]], has_tests: bool) -> None:
        self.states, self.has_tests = tuple(states), has_tests
        self.planes = planes_for(len(self.states))
        self.coded_states, self.plane_numbers = tuple(enumerate(self.states)), tuple(range(self.planes))
        self.tile_rows = SLOT_WORDS if has_tests else 1024
        self.cells_per_job = 2**14 if has_tests else 2**19  # enough for some microseconds


def planes_for(states: int) -> int:
    return max(1, (states - 1).bit_length())
