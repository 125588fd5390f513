"""Where the members of a team stand, and how they are drawn. The geometry is in float32, in the order written."""

import math

import numpy as np
from numpy import float32

from henad.builtin.parts.single import cos, sin
from henad.model.stats import Color

# A new link's kind is the number of incumbents at its ends.
NEWCOMERS, MIXED, INCUMBENTS, REPEATED = range(4)
LINK_PALETTE: tuple[Color, ...] = ((59, 130, 246, 192), (45, 199, 154, 192), (237, 213, 49, 192), (228, 55, 72, 192))
# A member's colour is 0, or one of these if it is in the latest team.
INCUMBENT, NEWCOMER = 1, 2
MEMBER_PALETTE: tuple[Color, ...] = ((140, 140, 140, 255), (245, 208, 46, 255), (0, 122, 245, 255))
PICK_ATTEMPTS = 64
HALF = float32(0.5)

Point = tuple[float32, float32]


def starting_centre(team: int, teams: int, width: float32, height: float32) -> Point:
    """The first teams stand in rows across the world."""
    columns = math.ceil(np.sqrt(float32(teams)))
    rows = (teams + columns - 1) // columns
    x = (float32(team % columns) + HALF) * (width / float32(columns))
    return x, (float32(team // columns) + HALF) * (height / float32(rows))


def team_radius(population: int, width: float32, height: float32) -> float32:
    """Teams stand closer as the world fills."""
    crowded = HALF * np.sqrt(width * height / float32(population))
    return float32(min(float32(1.75) / float32(101) * min(width, height), crowded))


def corner(place: int, places: int) -> Point:
    """The direction of a regular polygon's corner, clockwise from the top."""
    angle = float32(math.tau) * float32(place) / float32(places)
    return sin(angle), -cos(angle)


def seat(centre: Point, radius: float32, direction: Point, width: float32, height: float32) -> Point:
    x, y = centre[0] + radius * direction[0], centre[1] + radius * direction[1]
    return min(max(x, float32(0)), width), min(max(y, float32(0)), height)
