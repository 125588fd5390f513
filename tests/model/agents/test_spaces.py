"""Neighbour queries against a search of all pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad


class Dot(henad.Agent):
    seen: int

    def look(self):
        self.seen = sum(2**other.index for other in self.near(Dot, self.model.radius))


class Decoy(henad.Agent):
    pass


def on_a_grid(**options):
    class Dots(henad.AgentModel):
        id = "dots"
        agents = [Dot, Decoy]
        space = henad.Grid(**options)
        radius = henad.Int(1)
        crowded = henad.Bool(False)
        reached: list[int]

        def init(self):
            for _ in range(min(30, len(self.cells))):
                cell = self.rng.choice(self.cells) if self.crowded else self.empty_cell(self.rng)
                if self.rng.random() < 0.8:
                    self.spawn(Dot, cell)
                else:
                    self.spawn(Decoy, cell)

        def step(self):
            for dot in self.all(Dot):
                dot.look()
            self.reached = [len(cell.within(self.radius)) for cell in self.cells]

    return Dots


GRIDS = {
    (torus, neighbourhood): on_a_grid(torus=torus, neighbourhood=neighbourhood)
    for torus in (True, False)
    for neighbourhood in ("moore", "von_neumann")
}


def gaps(points, others, size, torus):
    gap = np.abs(points[:, None].astype(float) - others[None])
    return np.minimum(gap, np.array(size) - gap) if torus else gap


def expected_sight(view, is_near):
    sees = is_near & (view.point_colors == 0)[None] & ~np.eye(len(is_near), dtype=bool)
    return (sees @ 2 ** np.arange(len(sees)))[view.point_colors == 0].tolist()


@pytest.mark.parametrize(("torus", "neighbourhood"), GRIDS)
@settings(max_examples=25, deadline=None)
@given(
    size=st.tuples(st.integers(1, 8), st.integers(1, 8)), radius=st.sampled_from([1, 1, 0, 2, 9]), crowded=st.booleans()
)
def test_near_on_a_grid(torus, neighbourhood, size, radius, crowded):
    params = {"grid_width": size[0], "grid_height": size[1], "radius": radius, "crowded": crowded}
    simulation = henad.Simulation(GRIDS[torus, neighbourhood], params, jit=torus and neighbourhood == "von_neumann")
    simulation.step()
    view, distance = simulation.view(), np.max if neighbourhood == "moore" else np.sum
    is_near = distance(gaps(view.points, view.points, size, torus), axis=2) <= radius
    assert view.arrays["Dot.seen"].tolist() == expected_sight(view, is_near)
    cells = np.array([(x, y) for y in range(size[1]) for x in range(size[0])])
    assert (
        view.arrays["reached"].tolist() == (distance(gaps(cells, cells, size, torus), axis=2) <= radius).sum(1).tolist()
    )


class Square(henad.Cell):
    landings: int


class Drifter(Dot):
    seen_in_pass: int

    @henad.parallel
    def drift(self):
        self.move_to(self.rng.uniform(0, self.model.width), self.rng.uniform(0, self.model.height))

    @henad.parallel
    def look_in_pass(self):
        self.seen_in_pass = sum(2**other.index for other in self.near(Dot, self.model.radius))


def on_a_plane(**options):
    class Drifters(henad.AgentModel):
        id = "drifters"
        agents = [Drifter, Decoy]
        space = henad.Plane(Square, **options)
        schedule = [Drifter.drift, "jump", Drifter.look_in_pass]
        radius = henad.Float(1.0)
        side = henad.Float(0.0)
        at_origin: int

        def init(self):
            for _ in range(25):
                self.spawn(Drifter, self.width, 0)
            self.spawn(Decoy, 0.5, 0.5)

        def jump(self):
            for drifter in self.all(Drifter):
                if drifter.index % 2:
                    drifter.move_by(int(drifter.x) - drifter.x, int(drifter.y) - drifter.y)
                drifter.cell.landings += 1
            for drifter in self.all(Drifter):
                drifter.look()
            self.at_origin = len(self.near(0, 0, henad.Agent, self.radius))

    return Drifters


PLANES = {True: on_a_plane(bin_size="side"), False: on_a_plane(torus=False)}


@pytest.mark.parametrize("torus", PLANES)
@settings(max_examples=25, deadline=None)
@given(
    size=st.tuples(st.sampled_from([1, 3, 7.5, 20]), st.sampled_from([1, 4.25, 10])),
    radius=st.sampled_from([0, 1, 2, 2.5, 1e300]),
    side=st.sampled_from([0, 0.1, 1, 3, 50]),
    seed=st.integers(0, 99),
)
def test_near_on_a_plane(torus, size, radius, side, seed):
    params = {"world_width": size[0], "world_height": size[1], "radius": radius, "side": side}
    simulation = henad.Simulation(PLANES[torus], params, seed=seed, jit=torus)
    simulation.step()
    view = simulation.view()
    is_near = np.hypot(*gaps(view.points, view.points, size, torus).T) <= radius
    assert view.arrays["Drifter.seen"].tolist() == expected_sight(view, is_near)
    assert view.arrays["Drifter.seen_in_pass"].tolist() == expected_sight(view, is_near)
    assert view.arrays["at_origin"] == (np.hypot(*gaps(view.points, np.zeros((1, 2)), size, torus).T) <= radius).sum()
    landings = np.zeros_like(view.arrays["Square.landings"])
    np.add.at(landings, (view.arrays["Drifter.y"].astype(int), view.arrays["Drifter.x"].astype(int)), 1)
    assert view.arrays["Square.landings"].tolist() == landings.tolist()


@pytest.mark.parametrize(("given", "wrapped"), [(12.5, 2.5), (-0.5, 9.5), (10, 0), (-1e-30, 0), (-25, 5)])
def test_a_torus_wraps_a_position(given, wrapped):
    class Wrapping(henad.AgentModel):
        id = "wrapping"
        agents = [Decoy]
        space = henad.Plane()
        world_width = 10

        def init(self):
            self.spawn(Decoy, given, 1)

        def step(self): ...

    assert henad.Simulation(Wrapping, jit=False).view().points.tolist() == [[wrapped, 1]]


@pytest.mark.parametrize("torus", [True, False])
def test_the_cells_of_a_plane_have_the_neighbours_of_a_grids(torus):
    class Tile(henad.Cell):
        beside: int
        nearby: int

        @henad.parallel
        def look(self):
            self.beside = sum(2 ** (5 * cell.y + cell.x) for cell in self.neighbours)

    def fields(kind):
        class Floor(henad.AgentModel):
            id, agents, space = "floor", [Decoy], kind(Tile, torus=torus, size=("across", "down"))
            across, down = henad.Int(5, min=1), henad.Int(7, min=1)

            def init(self):
                for tile in self.cells:
                    tile.nearby = sum(2 ** (5 * cell.y + cell.x) for cell in list(tile.within(2)))

        (simulation := henad.Simulation(Floor)).step()
        return [simulation.view().arrays[name].tolist() for name in ("Tile.beside", "Tile.nearby")]

    beside, nearby = fields(henad.Plane)
    assert [beside, nearby] == fields(henad.Grid)
    assert (beside[3][2].bit_count(), nearby[3][2].bit_count(), beside[0][0].bit_count()) == (8, 25, 8 if torus else 3)
