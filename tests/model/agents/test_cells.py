"""Models of cells alone, and hexagonal grids."""

import pytest

import henad

pytestmark = pytest.mark.parametrize("jit", [True, False])
SIDE, CENTRE = 9, 4


def steps_apart(dx, dy):
    return max(abs(dx), abs(dy), abs(dx + dy))


class Comb(henad.Cell):
    reached: bool

    @henad.parallel
    def spread(self):
        self.reached = self.reached or any(cell.reached for cell in self.neighbours)


class Hive(henad.AgentModel):
    id = "hive"
    space = henad.Grid(Comb, neighbourhood="hex", torus=False)
    grid_width = grid_height = SIDE
    stats = {
        "Within": lambda model: len(model.cell_at(CENTRE, CENTRE).within(model.tick)),
        "Corners": henad.vector(lambda model: (len(model.cells[0].neighbours), len(model.cells[SIDE - 1].neighbours))),
    }

    def init(self):
        self.cell_at(CENTRE, CENTRE).reached = True


class HexAutomaton(henad.GridModel):
    id = "hex_automaton"
    neighbourhood = "hex"
    grid_width = grid_height = SIDE
    stats = {"Reached": henad.count(1)}

    def init(self, x, y):
        return x == y == CENTRE

    def step(self, cell, neighbours):
        return cell or 1 in neighbours


@pytest.mark.parametrize(("model", "array"), [(Hive, "Comb.reached"), (HexAutomaton, "cells")])
def test_a_front_on_hexagons_is_a_hexagon_in_axial_coordinates(jit, model, array):
    simulation = henad.Simulation(model, jit=jit)
    simulation.step(3)
    expected = [[steps_apart(x - CENTRE, y - CENTRE) <= 3 for x in range(SIDE)] for y in range(SIDE)]
    assert simulation.view().arrays[array].tolist() == expected


def test_a_radius_counts_steps_between_hexagons(jit):
    samples = [sample for _, sample in henad.Simulation(Hive, jit=jit).samples(3)]
    assert [sample["Within"] for sample in samples] == [1, 7, 19, 37]
    assert (samples[0]["Corners.x"], samples[0]["Corners.y"]) == (2, 3)


class Bee(henad.Agent):
    pass


class Swarm(Hive):
    agents = [Bee]
    space = henad.Grid(Comb, neighbourhood="hex")
    stats = {"Near": lambda model: len(model.all()[0].near(Bee, model.tick))}

    def init(self):
        for cell in self.cells:
            self.spawn(Bee, cell)


def test_near_wraps_around_a_torus_of_hexagons_and_finds_each_agent_once(jit):
    found = [sample["Near"] for _, sample in henad.Simulation(Swarm, jit=jit).samples(7)]
    assert found == [0, 6, 18, 36, 60, 78, 80, 80]


class Heap(henad.Cell):
    grains: int

    def add_grain(self):
        self.grains += 1
        if self.grains == 4:
            self.grains = 0
            self.model.lost += 4 - len(self.neighbours)
            for cell in self.neighbours:
                cell.add_grain()


class Sandpile(henad.AgentModel):
    id = "sandpile"
    space = henad.Grid(Heap, neighbourhood="von_neumann", torus=False)
    grid_width = grid_height = 5
    lost: int
    stats = {"Grains": lambda model: sum(cell.grains for cell in model.cells), "Lost": "lost"}

    def init(self):
        pass

    def step(self):
        self.rng.choice(self.cells).add_grain()


def test_an_avalanche_by_recursion_keeps_every_grain(jit):
    simulation, reference = henad.Simulation(Sandpile, seed=1, jit=jit), henad.Simulation(Sandpile, seed=1, jit=False)
    for each in simulation, reference:
        each.step(200)
    sample = simulation.sample()
    assert sample["Grains"] + sample["Lost"] == 200 > sample["Lost"] > 100
    assert (simulation.view().arrays["Heap.grains"] == reference.view().arrays["Heap.grains"]).all()
