"""What an author's model, agents and cells can do, in each kind of space. These methods only pass rows to the world.

A class named `Own...` adds to the agent or cell whose parallel method is running. Its moves and its death take effect
after the pass.
"""

import math
import operator
from typing import Any

import numpy as np

from henad.compiler.library.primitives import (
    current_mode,
    each_type,
    map_tuple,
    mismatch,
    refuse,
    type_name,
)
from henad.compiler.marks import expanded
from henad.kernels.access import require_sequential
from henad.kernels.agents.rows import row_in
from henad.kernels.agents.world.mixins import NONE, Mixin
from henad.kernels.members import value_of
from henad.model.agents import Agent

UNCHECKED = True


def sequential(method: Any) -> Any:
    """The method changes shared state, so a parallel pass and a stat cannot use it."""
    what = f"'{method.__name__}' cannot be used"

    @expanded
    def checked(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        require_sequential(what)
        return method(self, *arguments, **keywords)

    return checked


@expanded
def whole(number: Any) -> int:
    return int(each_type(_whole, number))


@expanded
def _whole(number: Any) -> int:
    if not isinstance(number, int | np.integer):
        mismatch(f"expected a whole number, not {type_name(number)}")
    return operator.index(number)


@expanded
def assign_fields(made: Any, fields: Any) -> Any:
    made._reset()
    map_tuple(_assign, (made,) * len(fields), tuple(fields.items()))
    return made


@expanded
def _assign(made: Any, field: tuple[str, Any]) -> None:
    setattr(made, field[0], field[1])


def _spawn(kind: Any, parent: Any, place: tuple[Any, ...], fields: Any) -> Any:
    if not isinstance(kind, type) or len(place) != len(parent._place_of_child):
        refuse(f"expected {parent._spawn_usage}")
    world = parent._world
    return assign_fields(world.exactly(kind).row(world, parent._new_agent(world.kind_number(kind), *place)), fields)


class Painted(Mixin):
    def _paint(self) -> None:
        shade = self._shade[0]
        shade.storage.store(self, each_type(_encoded_shade, value_of(self, "color"), shade))


def _encoded_shade(color: Any, shade: Any) -> Any:
    return shade.encoded(color, None)


class AnyModel(Mixin):
    _place_of_child: tuple[str, ...] = ()
    _spawn_usage = "spawn(Kind, field=value, ...)"

    @sequential
    def spawn(self, kind: Any = None, /, *place: Any, **fields: Any) -> Any:
        return each_type(_spawn, kind, self, place, fields)

    @property
    def tick(self) -> int:
        return int(self._world.tick)

    @property
    @sequential
    def rng(self) -> Any:
        return self._world.stream(self._world.model_stream)

    def all(self, kind: Any = Agent) -> Any:
        return self._world.members(self._world.kinds(kind).mask)._of(self._world.kinds(kind))

    @sequential
    def shuffled(self, kind: Any = Agent) -> Any:
        kinds = self._world.kinds(kind).mask
        return self._world.shuffled(kinds, self._world.next_shuffle(kinds))._of(self._world.kinds(kind))

    def _new_agent(self, kind: int) -> int:
        return int(self._world.new_root(kind))


class Member(Painted):
    """Of the model: an agent, a cell or an edge."""

    @property
    @expanded
    def model(self) -> Any:
        return self._world.model


class AnyAgent(Member):
    _place_of_child = ()
    _spawn_usage = "spawn(field=value, ...) or spawn(Kind, field=value, ...); the child starts where its parent is"

    @sequential
    def spawn(self, kind: Any = None, /, *place: Any, **fields: Any) -> Any:
        return each_type(_spawn, type(self) if kind is None else kind, self, place, fields)

    @property
    def _has_expired(self) -> bool:
        return not self._world.alive[self._row]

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
    @sequential
    def rng(self) -> Any:
        return self._world.stream(self._world.stream_in_turn(self._row))

    @sequential
    def die(self) -> None:
        self._world.kill(self._row)

    _die_ = die  # for an author's `die` to reach through `super()`

    def _new_agent(self, kind: int) -> int:
        return int(self._world.new_child(kind, self._row))


class OwnAgent(Mixin):
    @property
    def alive(self) -> bool:
        return not self._world.dying[self._row]

    @property
    def rng(self) -> Any:
        return self._world.stream(self._world.stream_in_pass(self._row))

    def die(self) -> None:
        self._world.dying[self._row] = True

    _die_ = die


class ModelWithCells(Mixin):
    @property
    def cells(self) -> Any:
        return self._world.all_cells()._of(self._world.cells)

    def cell_at(self, x: int, y: int) -> Any:
        return self._world.cells.row(self._world, self._world.cell_at(whole(x), whole(y)))


class AnyCell(Member):
    @property
    def x(self) -> int:
        return int(self._world.locate(self._row)[0])

    @property
    def y(self) -> int:
        return int(self._world.locate(self._row)[1])

    @property
    @sequential
    def rng(self) -> Any:
        return self._world.cell_stream(self._world.stream_of_cell(self._row))

    @property
    def neighbours(self) -> Any:
        return self._world.block(self._row, 1, False)._of(self._world.cells)

    def within(self, radius: int) -> Any:
        return self._world.block(self._row, whole(radius), True)._of(self._world.cells)


class OwnCell(Mixin):
    @property
    def rng(self) -> Any:
        return self._world.cell_stream(self._world.stream_of_cell(self._row))


class ModelWithGrid(Mixin):
    _place_of_child, _spawn_usage = ("cell",), "spawn(Kind, cell, field=value, ...)"

    @property
    def width(self) -> int:
        return int(self._world.columns)

    @property
    def height(self) -> int:
        return int(self._world.rows)

    def empty_cell(self, rng: Any) -> Any:
        return self._world.cells.row(self._world, self._world.empty_cell(rng))

    def _new_agent(self, kind: int, cell: Any) -> int:
        place = row_in(self._world.cells.table, cell)
        return int(self._world.place(self._world.new_root(kind), place))


class GridCell(Mixin):
    @property
    def empty(self) -> bool:
        return bool(self._world.first[self._row] == NONE)

    def has(self, kind: Any) -> bool:
        return bool(self._world.count_occupants(self._row, self._world.kinds(kind).mask) > 0)

    def agents(self, kind: Any = Agent) -> Any:
        return self._world.occupants(self._row, self._world.kinds(kind).mask)._of(self._world.kinds(kind))


class GridAgent(Mixin):
    @property
    def _place(self) -> int:
        return int(self._world.bin[self._row])

    @property
    def cell(self) -> Any:
        return self._world.cells.row(self._world, self._place)

    @property
    def x(self) -> int:
        return int(self._world.locate(self._place)[0])

    @property
    def y(self) -> int:
        return int(self._world.locate(self._place)[1])

    def near(self, kind: Any = Agent, radius: int = 1) -> Any:
        rows = self._world.around(self._place, whole(radius), self._world.kinds(kind).mask, self._row)
        return rows._of(self._world.kinds(kind))

    @sequential
    def move_to(self, cell: Any) -> None:
        self._world.move(self._row, row_in(self._world.cells.table, cell))

    def _new_agent(self, kind: int) -> int:
        return int(self._world.place(self._world.new_child(kind, self._row), self._place))


class OwnGridAgent(Mixin):
    @property
    def _place(self) -> int:
        return int(self._world.goal[self._row])

    def move_to(self, cell: Any) -> None:
        self._world.goal[self._row] = row_in(self._world.cells.table, cell)


class ModelWithPlane(Mixin):
    _place_of_child, _spawn_usage = ("x", "y"), "spawn(Kind, x, y, field=value, ...)"

    @property
    def width(self) -> Any:
        return self._world.width

    @property
    def height(self) -> Any:
        return self._world.height

    def near(self, x: float, y: float, kind: Any, radius: float) -> Any:
        world = self._world
        if not current_mode().limit:
            world.refresh_index()
        centre_x, centre_y = world.inside(x, world.width), world.inside(y, world.height)
        return world.around(centre_x, centre_y, world.real(radius), world.kinds(kind).mask, NONE)._of(
            self._world.kinds(kind)
        )

    def _new_agent(self, kind: int, x: float, y: float) -> int:
        world = self._world
        inside_x, inside_y = world.inside(x, world.width), world.inside(y, world.height)
        return int(world.place(world.new_root(kind), inside_x, inside_y))


class PlaneAgent(Mixin):
    @property
    def _x(self) -> Any:
        return self._world.x[self._row]

    @property
    def _y(self) -> Any:
        return self._world.y[self._row]

    x, y = _x, _y

    def near(self, kind: Any, radius: float) -> Any:
        world = self._world
        if not current_mode().limit:
            world.refresh_index()
        return world.around(self._x, self._y, world.real(radius), world.kinds(kind).mask, self._row)._of(
            self._world.kinds(kind)
        )

    def _offset_to(self, other: Any) -> tuple[Any, Any]:
        world, row = self._world, row_in(self._world.agents.table, other)
        return world.offset(self._x, world.x[row], world.width), world.offset(self._y, world.y[row], world.height)

    offset_to = _offset_to

    def distance_to(self, other: Any) -> Any:
        dx, dy = self._offset_to(other)
        return self._world.real(math.sqrt(dx * dx + dy * dy))

    @sequential
    def move_to(self, x: float, y: float) -> None:
        self._world.move(self._row, x, y)

    @sequential
    def move_by(self, dx: float, dy: float) -> None:
        self._world.move(self._row, self._x + self._world.real(dx), self._y + self._world.real(dy))

    def _new_agent(self, kind: int) -> int:
        return int(self._world.place(self._world.new_child(kind, self._row), self._x, self._y))


class OwnPlaneAgent(Mixin):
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


class CoveredPlaneAgent(Mixin):
    @property
    def cell(self) -> Any:
        return self._world.cells.row(self._world, self._world.cell_under(self._x, self._y))
