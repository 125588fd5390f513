"""The order of each sequence on a grid, and of shuffled turns, against its definition. Draws pick by that order."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import henad
from tests.model.agents.test_streams import G, mix, start


class Dot(henad.Agent):
    pass


class Decoy(henad.Agent):
    pass


def on_a_grid(**options):
    class Listed(henad.AgentModel):
        id = "listed"
        agents = [Dot, Decoy]
        space = henad.Grid(**options)
        radius = henad.Int(1)
        crowded = henad.Bool(False)
        places: list[int]
        is_dot: list[bool]
        found: list[int]

        def init(self):
            for _ in range(min(len(self.cells) * 2 // 3 + 1, 60)):
                cell = self.rng.choice(self.cells) if self.crowded else self.empty_cell(self.rng)
                self.places.append(cell.y * self.width + cell.x)
                self.is_dot.append(self.rng.random() < 0.7)
                self.spawn(Dot if self.is_dot[-1] else Decoy, cell)
            for dot in self.all(Dot)[:8]:
                self.found += [cell.y * self.width + cell.x for cell in dot.cell.within(self.radius)] + [-1]
                self.found += [cell.y * self.width + cell.x for cell in dot.cell.neighbours] + [-1]
                self.found += [other.index for other in dot.near(radius=self.radius)] + [-1]
                self.found += [other.index for other in dot.near(Dot, self.radius)] + [-1]

        def step(self):
            pass

    return Listed


STEPS = {
    "moore": lambda dx, dy: max(abs(dx), abs(dy)),
    "von_neumann": lambda dx, dy: abs(dx) + abs(dy),
    "hex": lambda dx, dy: max(abs(dx), abs(dy), abs(dx + dy)),
}
GRIDS = {(torus, shape): on_a_grid(torus=torus, neighbourhood=shape) for torus in (True, False) for shape in STEPS}


def within(place, radius, size, torus, shape):
    """Row by row, each cell at its shortest offset along either axis."""
    (width, height), (y, x) = size, divmod(place, size[0])
    across, down = (
        range(-((side - 1) // 2), side // 2 + 1) if torus else range(-at, side - at)
        for at, side in ((x, width), (y, height))
    )
    laps = [(i * width, j * height) for i in (-1, 0, 1) for j in (-1, 0, 1)] if torus else [(0, 0)]
    return [
        (y + dy) % height * width + (x + dx) % width
        for dy in down
        for dx in across
        if min(STEPS[shape](dx + right, dy + below) for right, below in laps) <= radius
    ]


@pytest.mark.parametrize(("torus", "shape"), GRIDS)
@settings(max_examples=30, deadline=None)
@example(size=(50, 50), radius=2**50, crowded=False, jit=True)  # more cells than the stack has room for
@given(
    size=st.tuples(st.sampled_from([1, 2, 3, 6, 17, 40]), st.integers(1, 12)),
    radius=st.sampled_from([0, 1, 2, 3, 5, 8, 17, 100]),
    crowded=st.booleans(),
    jit=st.booleans(),
)
def test_sequences_on_a_grid_go_row_by_row_and_latest_arrival_first(torus, shape, size, radius, crowded, jit):
    params = {"grid_width": size[0], "grid_height": size[1], "radius": radius, "crowded": crowded}
    arrays = henad.Simulation(GRIDS[torus, shape], params, jit=jit and torus == (shape != "moore")).view().arrays
    places, is_dot, expected = arrays["places"].tolist(), arrays["is_dot"].tolist(), []
    for dot in [row for row in range(len(places)) if is_dot[row]][:8]:
        cells = within(places[dot], radius, size, torus, shape)
        others = [row for cell in cells for row in reversed(range(len(places))) if places[row] == cell and row != dot]
        expected += [*cells, -1]
        expected += [cell for cell in within(places[dot], 1, size, torus, shape) if cell != places[dot]] + [-1]
        expected += [*others, -1, *(row for row in others if is_dot[row]), -1]
    assert arrays["found"].tolist() == expected


class Turns(henad.AgentModel):
    id = "turns"
    agents = [Dot]
    count = henad.Int(0, live=False)
    order: list[int]

    def init(self):
        for _ in range(self.count):
            self.spawn(Dot)

    def step(self):
        self.order = [dot.id for dot in self.shuffled()]


@settings(max_examples=30, deadline=None)
@example(count=150_000, seed=1)  # some of so many keys begin with the same 31 bits
@given(count=st.integers(0, 600), seed=st.integers(0, 99))
def test_turns_go_by_the_whole_key(count, seed):
    simulation = henad.Simulation(Turns, {"count": count}, seed=seed)
    simulation.step()
    key = start(seed, 5, 0, 1)
    assert simulation.view().arrays["order"].tolist() == sorted(range(count), key=lambda id: mix(key + id * G))
