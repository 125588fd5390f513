"""Reynolds' flocking on a torus. All its arithmetic is in float32, in the order written."""

from typing import Any

import numpy as np
from numpy import float32

from henad.builtin.parts.flocking import (
    CELLS_PER_RANGE,
    HEADING_PALETTE,
    TAU,
    cruising_speed,
    heading,
    heading_color,
    limited,
    speed_to_keep,
)
from henad.builtin.parts.sums import plus, whole
from henad.model.agent_model import AgentModel
from henad.model.agents import Agent, Plane, parallel
from henad.model.base import HENAD_0_3, KEYED, action
from henad.model.params import Float32, UInt32
from henad.model.stats import scalar, vector


class Boid(Agent):
    vx: float32
    vy: float32

    @parallel
    def fly(self) -> None:
        vx, vy = self.steered()
        self.vx, self.vy = limited(vx, vy, self.model.min_speed, self.model.max_speed)
        self.move_by(self.vx, self.vy)

    def steered(self) -> tuple[float32, float32]:
        model = self.model
        away_x = away_y = velocity_x = velocity_y = centre_x = centre_y = seen = float32(0)
        for other in self.near(Boid, model.visual_range):
            dx, dy = self.offset_to(other)
            squared = dx * dx + dy * dy
            if squared > model.visual_range * model.visual_range:  # Henad compares the squares, and `near` the roots
                continue
            if squared < model.protected_range * model.protected_range:
                away_x, away_y = away_x - dx, away_y - dy
            if squared < model.visual_range * model.visual_range:
                velocity_x, velocity_y = velocity_x + other.vx, velocity_y + other.vy
                centre_x, centre_y = centre_x + (self.x + dx), centre_y + (self.y + dy)
                seen += float32(1)

        vx, vy = self.vx + away_x * model.separation, self.vy + away_y * model.separation
        if seen > 0:
            share = float32(1) / seen
            vx += (velocity_x * share - self.vx) * model.alignment + (centre_x * share - self.x) * model.cohesion
            vy += (velocity_y * share - self.vy) * model.alignment + (centre_y * share - self.y) * model.cohesion
        return vx, vy

    def head_anywhere(self) -> None:
        speed = speed_to_keep(self.vx, self.vy, cruising_speed(self.model.min_speed, self.model.max_speed))
        self.vx, self.vy = heading(self.rng.next_float(TAU), speed)

    def color(self) -> int:
        return int(heading_color(self.vx, self.vy))


class Boids(AgentModel):
    """A simulation of flocking behavior in a group of boids."""

    id = "boids"
    name = "Boids Flocking"
    agents = [Boid]
    space = Plane(precision=float32, bin_size="bin_size")
    palette = HEADING_PALETTE
    _stream_schemes_ = (KEYED, HENAD_0_3)
    chunk_size = 64

    num_agents: Any = UInt32(50_000, min=1, max=1_000_000, label="Number of Agents", live=False)
    world_width: Any = Float32(1000, min=1, max=10_000, step=50, live=False)
    world_height: Any = Float32(1000, min=1, max=10_000, step=50, live=False)
    visual_range: Any = Float32(50, min=1, max=200, step=1)
    protected_range: Any = Float32(8, min=0.5, max=50, step=0.5)
    separation: Any = Float32(0.05, min=0, max=2, step=0.01)
    alignment: Any = Float32(0.05, min=0, max=2, step=0.01)
    cohesion: Any = Float32(0.0005, min=0, max=0.01, step=0.0001)
    max_speed: Any = Float32(15, min=1, max=50, step=0.5)
    min_speed: Any = Float32(3, min=0.5, max=20, step=0.5)

    stats = {
        "Average Speed": scalar("average_speed", color=(255, 193, 7, 255)),
        "Average Velocity": vector("average_velocity", color=(0, 122, 245, 255)),
    }

    def init(self) -> None:
        for _ in range(self.num_agents):
            boid = self.spawn(Boid, 0, 0)
            boid.move_to(boid.rng.next_float(self.width), boid.rng.next_float(self.height))
            boid.head_anywhere()

    @action
    def randomise_headings(self) -> None:
        for boid in self.all(Boid):
            boid.head_anywhere()

    def bin_size(self) -> Any:
        return self.visual_range / CELLS_PER_RANGE

    def average_speed(self) -> Any:
        speed = (0.0, float32(0))
        for boid in self.all(Boid):
            speed = plus(speed, boid.index, np.sqrt(boid.vx * boid.vx + boid.vy * boid.vy))
        return whole(speed) * (1 / self.num_agents)

    def average_velocity(self) -> tuple[float, float]:
        x = y = (0.0, 0.0)
        for boid in self.all(Boid):
            x, y = plus(x, boid.index, np.float64(boid.vx)), plus(y, boid.index, np.float64(boid.vy))
        return whole(x) * (1 / self.num_agents), whole(y) * (1 / self.num_agents)
