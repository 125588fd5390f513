"""Places and moves in continuous space. `self.real` rounds to the model's precision."""

import math
from typing import Any

from henad.compiler.library.primitives import map_tuple, select
from henad.errors import Refused
from henad.kernels.agents.world.mixins import MOVES, REAL, Mixin, column, scalar, serves
from henad.kernels.turns import in_any_order

UNCHECKED = True


class PlaneSpace(Mixin):
    x = column(REAL, "agents")
    y = column(REAL, "agents")
    # Where the agent will be after a parallel pass.
    goal_x = column(REAL, "agents")
    goal_y = column(REAL, "agents")
    width = scalar(REAL)
    height = scalar(REAL)

    def reset_space(self) -> None:
        self.width, self.height = map_tuple(self.real, self.given_size())
        if not (1e-18 < self.width < 1e18 and 1e-18 < self.height < 1e18):
            raise Refused("a plane needs a width and a height between 1e-18 and 1e18")
        self.cover_with_cells()
        self.reset_index()

    def cover_with_cells(self) -> None: ...

    def inside(self, given: Any, side: Any) -> Any:
        """A coordinate, wrapped on a torus."""
        place = self.real(given)
        if 0 <= place < side or (place == side and not self.torus):
            return place
        if not math.isfinite(place):
            raise ValueError("a position must be a finite number")
        if not self.torus:
            raise ValueError("the position is outside the plane, which does not wrap")
        place %= side
        return self.real(0) if place == side else place

    def aim(self, row: int, x: Any, y: Any) -> None:
        self.goal_x[row], self.goal_y[row] = self.inside(x, self.width), self.inside(y, self.height)

    def place(self, row: int, x: Any, y: Any) -> int:
        """The point must be `inside`."""
        self.x[row], self.y[row] = self.goal_x[row], self.goal_y[row] = x, y
        self.enter_index(row, False)
        return row

    def move(self, row: int, x: Any, y: Any) -> None:
        self.check_alive(row)
        self.aim(row, x, y)
        self.x[row], self.y[row] = self.goal_x[row], self.goal_y[row]
        self.enter_index(row, True)

    @serves(*MOVES)
    def settle_moves(self) -> None:
        moved = False
        for row in in_any_order(self.top):
            moved |= (self.x[row] != self.goal_x[row]) | (self.y[row] != self.goal_y[row])
            self.x[row], self.y[row] = self.goal_x[row], self.goal_y[row]
        if moved:
            self.forget_arrivals()

    def offset(self, start: Any, end: Any, side: Any) -> Any:
        """The shortest way along one axis."""
        difference, half = end - start, side / self.real(2)
        if not self.torus:
            return difference
        return select(difference >= half, difference - side, select(difference < -half, difference + side, difference))


class CoveredPlane(Mixin):
    def cover_with_cells(self) -> None:
        self.reset_cells(math.ceil(min(self.width, 2.0**31)), math.ceil(min(self.height, 2.0**31)))

    def cell_under(self, x: Any, y: Any) -> int:
        return int(min(int(y), self.rows - 1) * self.columns + min(int(x), self.columns - 1))
