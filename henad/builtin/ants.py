"""Ants that find their way between a nest and food by two pheromone trails."""

from typing import Any

import numpy as np
from numpy import float32

from henad.builtin.parts.ant_world import (
    ANT_PALETTE,
    FOOD,
    GROUND_PALETTE,
    NEST,
    OBSTACLE,
    corner_falloff,
    evaporated,
    ground_at,
    ground_color,
    nest_site,
)
from henad.builtin.parts.sums import plus, whole
from henad.model.agent_model import AgentModel
from henad.model.agents import Agent, Cell, Grid, parallel
from henad.model.base import HENAD_0_3, KEYED, action
from henad.model.params import Float32, UInt32
from henad.model.stats import scalar

MOVES = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


class Patch(Cell):
    ground: np.uint8
    to_food: float32
    to_home: float32

    def color(self) -> int:
        return ground_color(int(self.ground), self.to_food, self.to_home)


class Ant(Agent):
    carrying: bool
    reward: float32
    has_moved: bool
    dx: int
    dy: int
    # What it leaves behind in this tick. Trails change only once all ants have moved.
    deposit: float32
    origin: Patch
    was_carrying: bool

    @parallel
    def forage(self) -> None:
        x, y = self.x, self.y
        self.deposit, self.origin, self.was_carrying = (
            self.strongest_trail(x, y) + self.reward,
            self.cell,
            self.carrying,
        )
        dx, dy = self.choose_move(x, y)
        self.move_to(self.model.cell_at(x + dx, y + dy))
        self.dx, self.dy, self.has_moved, self.reward = dx, dy, True, float32(0)
        if self.cell.ground == (NEST if self.carrying else FOOD):
            self.carrying, self.reward = not self.carrying, self.model.reward

    def strongest_trail(self, x: int, y: int) -> Any:
        """The best value nearby of the trail that it lays, weakened by distance."""
        model = self.model
        sides, corners = self.cell.to_food if self.carrying else self.cell.to_home, float32(0)
        for dx, dy in MOVES:
            if model.contains(x + dx, y + dy):
                patch = model.cell_at(x + dx, y + dy)
                trail = patch.to_food if self.carrying else patch.to_home
                sides, corners = (sides, max(corners, trail)) if dx and dy else (max(sides, trail), corners)
        return max(sides * model.update_cutdown, corners * corner_falloff(model.update_cutdown))

    def choose_move(self, x: int, y: int) -> tuple[int, int]:
        model, rng = self.model, self.rng
        # Counting from 2 favours the first of tied neighbours. That bias is part of the model's results.
        move, best, rivals = (0, 0), float32(-1), 2
        for dx, dy in MOVES:
            if model.is_open(x + dx, y + dy):
                patch = model.cell_at(x + dx, y + dy)
                scent = patch.to_home if self.carrying else patch.to_food
                if scent > best:
                    move, best, rivals = (dx, dy), scent, 2
                elif scent == best and rng.next_float() < float32(1) / float32(rivals):
                    move = (dx, dy)
                rivals += 1

        chance = rng.next_float()
        if best == 0 and self.has_moved:
            dx, dy = (self.dx, self.dy) if chance < model.momentum else move
        elif chance < model.random_action:
            dx, dy = rng.next_bits() % 3 - 1, rng.next_bits() % 3 - 1
        else:
            return move
        return (dx, dy) if (dx or dy) and model.is_open(x + dx, y + dy) else move

    def lay_trail(self) -> None:
        patch = self.origin
        if self.was_carrying:
            patch.to_food = max(patch.to_food, self.deposit)
        else:
            patch.to_home = max(patch.to_home, self.deposit)

    def color(self) -> bool:
        return self.carrying


class Ants(AgentModel):
    """Ants lay and follow pheromone trails between a nest and a food source, around obstacles"""

    id = "ants"
    name = "Ant Foraging"
    agents = [Ant]
    space = Grid(Patch, torus=False, size=("world_width", "world_height"))
    palette, cell_palette = ANT_PALETTE, GROUND_PALETTE
    _stream_schemes_ = (KEYED, HENAD_0_3)
    chunk_size = 4096

    num_agents: Any = UInt32(2000, min=1, max=5_000_000, label="Number of Agents", live=False)
    world_width: Any = Float32(200, min=1, max=10_000, step=50, live=False)
    world_height: Any = Float32(200, min=1, max=10_000, step=50, live=False)
    update_cutdown: Any = Float32(0.9, min=0.5, max=1, step=0.01, label="Trail Falloff")
    reward: Any = Float32(1, min=0.1, max=10, step=0.1, label="Site Reward")
    momentum: Any = Float32(0.8, min=0, max=1, step=0.01, label="Momentum Probability")
    random_action: Any = Float32(0.1, min=0, max=1, step=0.01, label="Random Action Probability")
    evaporation: Any = Float32(0.999, min=0.9, max=1, step=0.001)

    deliveries: int

    stats = {
        "Carrying Food": scalar("carrying_food", color=(61, 213, 140, 255)),
        "Deliveries": scalar("deliveries", color=(242, 228, 92, 255)),
        "Total Pheromone": scalar("total_pheromone", color=(46, 139, 232, 255)),
    }

    def init(self) -> None:
        for patch in self.cells:
            patch.ground = np.uint8(ground_at(patch.x, patch.y, self.width, self.height))
        for _ in range(self.num_agents):
            self.spawn(Ant, self.nest(), reward=self.reward)

    def step(self) -> None:
        for ant in self.all(Ant):
            ant.lay_trail()
            if ant.was_carrying and not ant.carrying:
                self.deliveries += 1
        evaporation = self.evaporation
        for patch in self.cells:
            patch.to_food, patch.to_home = (
                evaporated(patch.to_food, evaporation),
                evaporated(patch.to_home, evaporation),
            )

    @action
    def reset_colony(self) -> None:
        for patch in self.cells:
            patch.to_food = patch.to_home = float32(0)
        for ant in self.all(Ant):
            ant.move_to(self.nest())
            ant.carrying, ant.reward, ant.has_moved = False, self.reward, False

    def nest(self) -> Any:
        x, y = nest_site(self.width, self.height)
        return self.cell_at(x, y)

    def contains(self, x: int, y: int) -> Any:
        return 0 <= x < self.width and 0 <= y < self.height

    def is_open(self, x: int, y: int) -> Any:
        return self.contains(x, y) and self.cell_at(x, y).ground != OBSTACLE

    def carrying_food(self) -> int:
        return sum(ant.carrying for ant in self.all(Ant))

    def total_pheromone(self) -> float:
        to_food = to_home = (0.0, 0.0)
        for index, patch in enumerate(self.cells):
            to_food = plus(to_food, index, np.float64(patch.to_food))
            to_home = plus(to_home, index, np.float64(patch.to_home))
        return whole(to_food) + whole(to_home)
