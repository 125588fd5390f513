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
    is_fixed_tuple,
    map_tuple,
    mismatch,
    refuse,
    type_name,
)
from henad.compiler.marks import expanded
from henad.kernels.access import require_sequential
from henad.kernels.agents.calls import NOBODY, kept_call
from henad.kernels.agents.rows import row_in
from henad.kernels.agents.world.mixins import NONE, Mixin
from henad.kernels.members import value_of
from henad.kernels.stats import REAL
from henad.model.agents import Agent
from henad.model.events import BAD_DELAY

UNCHECKED = True
YIELDING = {"after", "time"}  # an author's own member may have one of these names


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
    made._reset_()
    map_tuple(_assign, (made,) * len(fields), tuple(fields.items()))
    return made


@expanded
def _assign(made: Any, field: tuple[str, Any]) -> None:
    setattr(made, field[0], field[1])


def _spawn(kind: Any, parent: Any, place: tuple[Any, ...], fields: Any) -> Any:
    require_sequential("'spawn' cannot be used")
    if not isinstance(kind, type) or (is_fixed_tuple(place) and len(place) != len(parent._place_of_child_)):
        refuse(f"expected {parent._spawn_usage_}")
    if len(place) != len(parent._place_of_child_):  # of a list after `*`
        raise TypeError(f"expected {parent._spawn_usage_}")
    world = parent._world_
    return assign_fields(world.exactly(kind).row(world, parent._new_agent_(world.kind_number(kind), *place)), fields)


class Painted(Mixin):
    def _paint_(self) -> None:
        shade = self._shade_[0]
        shade.storage.store(self, each_type(_encoded_shade, value_of(self, "color"), shade))


def _encoded_shade(color: Any, shade: Any) -> Any:
    return shade.encoded(color, None)


def _delay(delay: Any) -> float:
    if not isinstance(delay, REAL):
        mismatch(f"'after' takes a delay first, and this is {type_name(delay)}")
    if not delay >= 0:
        raise ValueError(BAD_DELAY)
    return float(delay)


class Scheduling(Mixin):
    @sequential
    def after(self, delay: float, method: Any, /, *arguments: Any) -> Any:
        world = self._world_
        time = world.now() + each_type(_delay, delay)
        call, agent = each_type(kept_call, method, arguments, world)
        return world.schedule(time, call, world.reference_to(self._row_) if isinstance(self, Agent) else NOBODY, agent)


class AnyModel(Scheduling):
    _place_of_child_: tuple[str, ...] = ()
    _spawn_usage_ = "spawn(Kind, field=value, ...)"

    def spawn(self, kind: Any = None, /, *place: Any, **fields: Any) -> Any:
        return each_type(_spawn, kind, self, place, fields)

    @property
    def tick(self) -> int:
        return int(self._world_.tick)

    @property
    def time(self) -> float:
        return float(self._world_.now() if self._world_.has_events else self._world_.tick)

    @property
    @sequential
    def rng(self) -> Any:
        return self._world_.stream(self._world_.model_stream)

    def all(self, kind: Any = Agent) -> Any:
        return self._world_.members(self._world_.kinds(kind).mask)._of(self._world_.kinds(kind))

    @sequential
    def shuffled(self, kind: Any = Agent) -> Any:
        kinds = self._world_.kinds(kind).mask
        return self._world_.shuffled(kinds, self._world_.next_shuffle(kinds))._of(self._world_.kinds(kind))

    def _new_agent_(self, kind: int) -> int:
        return int(self._world_.new_root(kind))

    def _is_pending_(self, slot: int, number: int) -> bool:
        return bool(self._world_.is_pending(slot, number))

    def _cancel_(self, slot: int, number: int) -> None:
        require_sequential("an event cannot be cancelled")
        self._world_.cancel(slot, number)


class Member(Painted):
    """Of the model: an agent, a cell or an edge."""

    @property
    @expanded
    def model(self) -> Any:
        return self._world_.model


class AnyAgent(Member, Scheduling):
    _place_of_child_ = ()
    _spawn_usage_ = "spawn(field=value, ...) or spawn(Kind, field=value, ...); the child starts where its parent is"

    def spawn(self, kind: Any = None, /, *place: Any, **fields: Any) -> Any:
        return each_type(_spawn, type(self) if kind is None else kind, self, place, fields)

    @property
    def _has_expired_(self) -> bool:
        return not self._world_.alive[self._row_]

    @property
    def id(self) -> int:
        return int(self._world_.public_id(self._row_))

    @property
    def index(self) -> int:
        return int(self._row_)

    @property
    def alive(self) -> bool:
        return bool(self._world_.alive[self._row_])

    @property
    @sequential
    def rng(self) -> Any:
        return self._world_.stream(self._world_.stream_in_turn(self._row_))

    @sequential
    def die(self) -> None:
        self._world_.kill(self._row_)

    _die_ = die  # for an author's `die` to reach through `super()`

    def _new_agent_(self, kind: int) -> int:
        return int(self._world_.new_child(kind, self._row_))


class OwnAgent(Mixin):
    @property
    def alive(self) -> bool:
        return not self._world_.dying[self._row_]

    @property
    def rng(self) -> Any:
        return self._world_.stream(self._world_.stream_in_pass(self._row_))

    def die(self) -> None:
        self._world_.dying[self._row_] = True

    _die_ = die


class ModelWithCells(Mixin):
    @property
    def cells(self) -> Any:
        return self._world_.all_cells()._of(self._world_.cells)

    def cell_at(self, x: int, y: int) -> Any:
        return self._world_.cells.row(self._world_, self._world_.cell_at(whole(x), whole(y)))


class AnyCell(Member, Scheduling):
    @property
    def x(self) -> int:
        return int(self._world_.locate(self._row_)[0])

    @property
    def y(self) -> int:
        return int(self._world_.locate(self._row_)[1])

    @property
    @sequential
    def rng(self) -> Any:
        return self._world_.cell_stream(self._world_.stream_of_cell(self._row_))

    @property
    def neighbours(self) -> Any:
        return self._world_.block(self._row_, 1, False)._of(self._world_.cells)

    def within(self, radius: int) -> Any:
        return self._world_.block(self._row_, whole(radius), True)._of(self._world_.cells)


class OwnCell(Mixin):
    @property
    def rng(self) -> Any:
        return self._world_.cell_stream(self._world_.stream_of_cell(self._row_))


class ModelWithGrid(Mixin):
    _place_of_child_, _spawn_usage_ = ("cell",), "spawn(Kind, cell, field=value, ...)"

    @property
    def width(self) -> int:
        return int(self._world_.columns)

    @property
    def height(self) -> int:
        return int(self._world_.rows)

    def empty_cell(self, rng: Any) -> Any:
        return self._world_.cells.row(self._world_, self._world_.empty_cell(rng))

    def _new_agent_(self, kind: int, cell: Any) -> int:
        place = row_in(self._world_.cells.table, cell)
        return int(self._world_.place(self._world_.new_root(kind), place))


class GridCell(Mixin):
    @property
    def empty(self) -> bool:
        return bool(self._world_.first[self._row_] == NONE)

    def has(self, kind: Any) -> bool:
        return bool(self._world_.count_occupants(self._row_, self._world_.kinds(kind).mask) > 0)

    def agents(self, kind: Any = Agent) -> Any:
        return self._world_.occupants(self._row_, self._world_.kinds(kind).mask)._of(self._world_.kinds(kind))


class GridAgent(Mixin):
    @property
    def _place_(self) -> int:
        return int(self._world_.bin[self._row_])

    @property
    def cell(self) -> Any:
        return self._world_.cells.row(self._world_, self._place_)

    @property
    def x(self) -> int:
        return int(self._world_.locate(self._place_)[0])

    @property
    def y(self) -> int:
        return int(self._world_.locate(self._place_)[1])

    def near(self, kind: Any = Agent, radius: int = 1) -> Any:
        rows = self._world_.around(self._place_, whole(radius), self._world_.kinds(kind).mask, self._row_)
        return rows._of(self._world_.kinds(kind), self)

    @sequential
    def move_to(self, cell: Any) -> None:
        self._world_.move(self._row_, row_in(self._world_.cells.table, cell))

    def _new_agent_(self, kind: int) -> int:
        return int(self._world_.place(self._world_.new_child(kind, self._row_), self._place_))


class OwnGridAgent(Mixin):
    @property
    def _place_(self) -> int:
        return int(self._world_.goal[self._row_])

    def move_to(self, cell: Any) -> None:
        self._world_.goal[self._row_] = row_in(self._world_.cells.table, cell)


class ModelWithPlane(Mixin):
    _place_of_child_, _spawn_usage_ = ("x", "y"), "spawn(Kind, x, y, field=value, ...)"

    @property
    def width(self) -> Any:
        return self._world_.width

    @property
    def height(self) -> Any:
        return self._world_.height

    def near(self, x: float, y: float, kind: Any, radius: float) -> Any:
        world = self._world_
        if not current_mode().limit:
            world.refresh_in_turn()
        centre_x, centre_y = world.inside(x, world.width), world.inside(y, world.height)
        return world.around(centre_x, centre_y, world.real(radius), world.kinds(kind).mask, NONE)._of(
            self._world_.kinds(kind)
        )

    def _new_agent_(self, kind: int, x: float, y: float) -> int:
        world = self._world_
        inside_x, inside_y = world.inside(x, world.width), world.inside(y, world.height)
        return int(world.place(world.new_root(kind), inside_x, inside_y))


class PlaneAgent(Mixin):
    @property
    def _x_(self) -> Any:
        return self._world_.x[self._row_]

    @property
    def _y_(self) -> Any:
        return self._world_.y[self._row_]

    x, y = _x_, _y_

    def near(self, kind: Any, radius: float) -> Any:
        world = self._world_
        if not current_mode().limit:
            world.refresh_in_turn()
        return world.around(self._x_, self._y_, world.real(radius), world.kinds(kind).mask, self._row_)._of(
            self._world_.kinds(kind), self
        )

    def _offset_to_(self, other: Any) -> tuple[Any, Any]:
        world, row = self._world_, row_in(self._world_.agents.table, other)
        return world.offset(self._x_, world.x[row], world.width), world.offset(self._y_, world.y[row], world.height)

    offset_to = _offset_to_

    def distance_to(self, other: Any) -> Any:
        dx, dy = self._offset_to_(other)
        return self._world_.real(math.sqrt(dx * dx + dy * dy))

    @sequential
    def move_to(self, x: float, y: float) -> None:
        self._world_.move(self._row_, x, y)

    @sequential
    def move_by(self, dx: float, dy: float) -> None:
        self._world_.move(self._row_, self._x_ + self._world_.real(dx), self._y_ + self._world_.real(dy))

    def _new_agent_(self, kind: int) -> int:
        return int(self._world_.place(self._world_.new_child(kind, self._row_), self._x_, self._y_))


class OwnPlaneAgent(Mixin):
    @property
    def _x_(self) -> Any:
        return self._world_.goal_x[self._row_]

    @property
    def _y_(self) -> Any:
        return self._world_.goal_y[self._row_]

    x, y = _x_, _y_

    def move_to(self, x: float, y: float) -> None:
        self._world_.aim(self._row_, x, y)

    def move_by(self, dx: float, dy: float) -> None:
        self._world_.aim(self._row_, self._x_ + self._world_.real(dx), self._y_ + self._world_.real(dy))


class CoveredPlaneAgent(Mixin):
    @property
    def cell(self) -> Any:
        return self._world_.cells.row(self._world_, self._world_.cell_under(self._x_, self._y_))
