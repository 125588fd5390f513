"""What an author's model, agents and cells can do, in each kind of space. These methods only pass rows to the world.

A class named `Own...` adds to the agent or cell whose parallel method is running. Its moves and its death take effect
after the pass.
"""

import math
from typing import Any

from henad.kernels.agents.world.parts import NONE, Part, in_turns
from henad.model.agents import Agent


class AnyModel(Part):
    @property
    def tick(self) -> int:
        return int(self._world.tick)

    @property
    @in_turns
    def rng(self) -> Any:
        return self._world.stream(self._world.model_stream)

    def all(self, kind: Any = Agent) -> Any:
        return self._agents(self._world.members(self._world.mask(kind)), kind)

    @in_turns
    def shuffled(self, kind: Any = Agent) -> Any:
        kinds = self._world.mask(kind)
        return self._agents(self._world.shuffled(kinds, self._world.next_shuffle(kinds)), kind)

    def _new_agent(self, kind: int) -> int:
        return int(self._world.new_root(kind))


class AnyAgent(Part):
    @property
    def id(self) -> int:
        return int(self._world.public_id(self._row))

    @property
    def index(self) -> int:
        return int(self._row)

    @property
    def alive(self) -> bool:
        return bool(self._world.alive[self._row])

    @property
    @in_turns
    def rng(self) -> Any:
        return self._world.stream(self._world.stream_in_turn(self._row))

    @in_turns
    def die(self) -> None:
        self._world.kill(self._row)

    _die = die  # for an author's `die` to reach through `super()`

    def _new_agent(self, kind: int) -> int:
        return int(self._world.new_child(kind, self._row))


class OwnAgent(Part):
    @property
    def alive(self) -> bool:
        return not self._world.dying[self._row]

    @property
    def rng(self) -> Any:
        return self._world.stream(self._world.stream_in_pass(self._row))

    def die(self) -> None:
        self._world.dying[self._row] = True

    _die = die


class ModelWithCells(Part):
    @property
    def cells(self) -> Any:
        return self._cells(self._world.all_cells())

    def cell_at(self, x: int, y: int) -> Any:
        return self._cells(self._world.cell_at(self._whole(x), self._whole(y)))


class AnyCell(Part):
    @property
    def x(self) -> int:
        return int(self._world.locate(self._row)[0])

    @property
    def y(self) -> int:
        return int(self._world.locate(self._row)[1])

    @property
    @in_turns
    def rng(self) -> Any:
        return self._world.cell_stream(self._world.stream_of_cell(self._row))

    @property
    def neighbours(self) -> Any:
        return self._cells(self._world.block(self._row, 1, False))

    def within(self, radius: int) -> Any:
        return self._cells(self._world.block(self._row, self._whole(radius), True))


class OwnCell(Part):
    @property
    def rng(self) -> Any:
        return self._world.cell_stream(self._world.stream_of_cell(self._row))


class GridModel(Part):
    @property
    def width(self) -> int:
        return int(self._world.columns)

    @property
    def height(self) -> int:
        return int(self._world.rows)

    def empty_cell(self, rng: Any) -> Any:
        return self._cells(self._world.empty_cell(rng))

    def _new_agent(self, kind: int, cell: Any) -> int:
        place = self._cell_row(cell)
        return int(self._world.place(self._world.new_root(kind), place))


class GridCell(Part):
    @property
    def empty(self) -> bool:
        return bool(self._world.first[self._row] == NONE)

    def has(self, kind: Any) -> bool:
        return bool(self._world.count_occupants(self._row, self._world.mask(kind)) > 0)

    def agents(self, kind: Any = Agent) -> Any:
        return self._agents(self._world.occupants(self._row, self._world.mask(kind)), kind)


class GridAgent(Part):
    @property
    def _place(self) -> int:
        return int(self._world.bin[self._row])

    @property
    def cell(self) -> Any:
        return self._cells(self._place)

    @property
    def x(self) -> int:
        return int(self._world.locate(self._place)[0])

    @property
    def y(self) -> int:
        return int(self._world.locate(self._place)[1])

    def near(self, kind: Any = Agent, radius: int = 1) -> Any:
        rows = self._world.around(self._place, self._whole(radius), self._world.mask(kind), self._row)
        return self._agents(rows, kind)

    @in_turns
    def move_to(self, cell: Any) -> None:
        self._world.move(self._row, self._cell_row(cell))

    def _new_agent(self, kind: int) -> int:
        return int(self._world.place(self._world.new_child(kind, self._row), self._place))


class OwnGridAgent(Part):
    @property
    def _place(self) -> int:
        return int(self._world.goal[self._row])

    def move_to(self, cell: Any) -> None:
        self._world.goal[self._row] = self._cell_row(cell)


class PlaneModel(Part):
    @property
    def width(self) -> Any:
        return self._world.width

    @property
    def height(self) -> Any:
        return self._world.height

    def near(self, x: float, y: float, kind: Any, radius: float) -> Any:
        world = self._world
        if self._in_turns:
            world.refresh_index()
        centre_x, centre_y = world.inside(x, world.width), world.inside(y, world.height)
        return self._agents(world.around(centre_x, centre_y, world.real(radius), world.mask(kind), NONE), kind)

    def _new_agent(self, kind: int, x: float, y: float) -> int:
        world = self._world
        inside_x, inside_y = world.inside(x, world.width), world.inside(y, world.height)
        return int(world.place(world.new_root(kind), inside_x, inside_y))


class PlaneAgent(Part):
    @property
    def _x(self) -> Any:
        return self._world.x[self._row]

    @property
    def _y(self) -> Any:
        return self._world.y[self._row]

    x, y = _x, _y

    def near(self, kind: Any, radius: float) -> Any:
        world = self._world
        if self._in_turns:
            world.refresh_index()
        return self._agents(world.around(self._x, self._y, world.real(radius), world.mask(kind), self._row), kind)

    def _offset_to(self, other: Any) -> tuple[Any, Any]:
        world, row = self._world, self._agent_row(other)
        return world.offset(self._x, world.x[row], world.width), world.offset(self._y, world.y[row], world.height)

    offset_to = _offset_to

    def distance_to(self, other: Any) -> Any:
        dx, dy = self._offset_to(other)
        return self._world.real(math.sqrt(dx * dx + dy * dy))

    @in_turns
    def move_to(self, x: float, y: float) -> None:
        self._world.move(self._row, x, y)

    @in_turns
    def move_by(self, dx: float, dy: float) -> None:
        self._world.move(self._row, self._x + self._world.real(dx), self._y + self._world.real(dy))

    def _new_agent(self, kind: int) -> int:
        return int(self._world.place(self._world.new_child(kind, self._row), self._x, self._y))


class OwnPlaneAgent(Part):
    @property
    def _x(self) -> Any:
        return self._world.goal_x[self._row]

    @property
    def _y(self) -> Any:
        return self._world.goal_y[self._row]

    x, y = _x, _y

    def move_to(self, x: float, y: float) -> None:
        self._world.aim(self._row, x, y)

    def move_by(self, dx: float, dy: float) -> None:
        self._world.aim(self._row, self._x + self._world.real(dx), self._y + self._world.real(dy))


class CoveredPlaneAgent(Part):
    @property
    def cell(self) -> Any:
        return self._cells(self._world.cell_under(self._x, self._y))
