import enum
import json
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.app.watch.frames import SUBPIXELS, Painter, Viewport
from henad.app.watch.network_layout import NetworkLayout
from henad.app.watch.scene import OWN_COLORS, Focus, Layer, Scene, scene_of
from tests.engine.gpu.support import adapter as adapter
from tests.engine.gpu.support import needs_gpu

Mood = enum.Enum("Mood", "CALM CROSS")
PALETTE = tuple((shade, 0, 0, 255) for shade in range(256))
viewports = st.builds(
    Viewport, st.integers(40, 500), st.integers(40, 500), st.floats(0, 1), st.floats(0, 1), st.floats(1, 50)
)


def painted(scene, viewport, painter=None, focus=None):
    frame = (painter or Painter()).frame(scene, viewport, focus or Focus(), by_links=False, follows=True)
    length = int.from_bytes(frame[:4], "little")
    header, offset, arrays = json.loads(frame[4 : 4 + length]), 4 + length + -length % 4, {}
    for name, dtype, size, bits in header["arrays"]:
        length = -(-size * bits // 8)
        held = np.frombuffer(frame[offset : offset + length], dtype)
        parts = [held] if bits >= 8 else [(held >> shift) % (1 << bits) for shift in range(0, 8, bits)]
        arrays[name], offset = np.concatenate(parts)[:size], offset + length + -length % 4
    return header, arrays


def layer(values):
    return Layer((OWN_COLORS,), OWN_COLORS, values, palette=PALETTE)


@settings(max_examples=60, deadline=None)
@given(viewports, st.integers(1, 1500), st.integers(1, 1500), st.booleans(), st.randoms(use_true_random=False))
def test_a_click_finds_the_cell_that_is_drawn_there(viewport, columns, rows, is_hex, random):
    grid = ((np.arange(columns) + 7 * np.arange(rows)[:, None]) % 250).astype(np.uint8)
    scene = Scene(0, cells=layer(grid), extent=(columns, rows), cell_counts=(columns, rows), is_hex=is_hex)
    header, arrays = painted(scene, viewport, painter := Painter())
    shades, (left, top, width, height) = arrays["cells"].reshape(-1, header["cells"]["width"]), header["cells"]["box"]
    assert shades.shape[0] <= viewport.height + 2 and shades.shape[1] <= viewport.width + 2
    for _ in range(10):
        y, x = (random.randrange(side) for side in shades.shape)
        pixel = (left + (x + 0.5) * width / shades.shape[1], top + (y + 0.5) * height / shades.shape[0])
        # A pixel's middle may lie on the border between two cells.
        cells = [
            painter.picked(Focus(), pixel[0] + dx, pixel[1] + dy).cell for dx in (-1e-6, 1e-6) for dy in (-1e-6, 1e-6)
        ]
        assert shades[y, x] in [grid[cell[::-1]] if cell else header["cells"].get("outside") for cell in cells]


@settings(max_examples=40, deadline=None)
@given(viewports, st.integers(0, 2**32))
def test_a_click_finds_the_agent_that_is_drawn_there(viewport, seed):
    points = np.random.default_rng(seed).random((200, 2)) * (30, 10)
    scene = Scene(0, agents=layer(np.arange(200)), ids=np.arange(200) + 1000, points=points, extent=(30, 10))
    _, arrays = painted(scene, viewport, painter := Painter())
    pixels = arrays["points"].reshape(-1, 2) / SUBPIXELS
    for pixel, shade in zip(pixels, arrays["shades"].tolist(), strict=True):
        if (
            np.sum(np.hypot(*(pixels - pixel).T) < 1.5) == 1
            and (pixel > 0).all()
            and (pixel < (viewport.width, viewport.height)).all()
        ):
            assert painter.picked(Focus(), *pixel).agent == 1000 + shade


def test_a_million_agents_are_reduced_to_the_viewport_and_one_can_be_followed():
    points = np.random.default_rng(1).random((1_000_000, 2), np.float32)
    shades = (points[:, 0] > 0.5).astype(np.uint8)
    scene = Scene(0, agents=layer(shades), ids=np.arange(len(points)), points=points, extent=(1, 1))
    _, arrays = painted(scene, Viewport(600, 600))
    assert 50_000 < len(arrays["shades"]) <= 150_000
    assert ((arrays["points"][::2] >= 300 * SUBPIXELS) == arrays["shades"]).mean() > 0.999
    header, _ = painted(scene, Viewport(600, 600, zoom=9), focus=Focus(agent=77))
    assert header["mark"][:2] == pytest.approx([300, 300], abs=0.01)


class Cat(henad.Agent):
    mood: Mood
    toys: list[int]


class Mouse(henad.Agent):
    mood: Mood
    weight: float
    fears: Cat | None


class House(henad.AgentModel):
    id = "house"
    agents = [Cat, Mouse]
    stats = {"Cats": henad.count(Cat)}

    def init(self):
        self.spawn(Mouse, mood=Mood.CROSS, weight=2.5)
        cat = self.spawn(Cat, mood=Mood.CALM, toys=[4, 5, 6])
        self.spawn(Mouse, mood=Mood.CALM, weight=1.5, fears=cat)

    def step(self):
        pass


@pytest.mark.parametrize("jit", [True, False])
def test_agents_are_coloured_by_any_field(jit):
    simulation = henad.Simulation(House, seed=1, jit=jit)

    def shown(field):
        agents = scene_of(simulation, House, Focus(agent_field=field)).agents
        return [
            None if value != value else agents.levels[value] if agents.levels else value
            for value in agents.values.tolist()
        ]

    assert shown(None) == shown("kind") == ["Mouse", "Cat", "Mouse"]
    assert shown("mood") == ["CROSS", "CALM", "CALM"]
    assert shown("weight") == [2.5, None, 1.5]
    assert shown("toys") == [None, 3, None]
    assert shown("fears") == ["None", None, "set"]
    _, cat, mouse = scene_of(simulation, House, Focus()).ids.tolist()
    inspected = scene_of(simulation, House, Focus(agent=mouse)).inspected["Agent"]
    assert inspected == {"id": str(mouse), "kind": "Mouse", "mood": "CALM", "weight": "1.5", "fears": str(cat)}


@dataclass(slots=True)
class Bird:
    pos: tuple[float, float]
    song: str


def _with_graph():
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, dict(zip("abc", (5, 7, 9), strict=True)), "age")
    return {"graph": graph}


@pytest.mark.parametrize(
    ("held", "points", "values", "edges"),
    [
        ({"birds": [Bird((1.0, 2.0), "la"), Bird((3.0, 4.0), "do")]}, [[1, 2], [3, 4]], [1, 0], None),
        (
            {"people": {7: {"x": 1, "y": 0, "age": 30}, 9: {"x": 0, "y": 1, "age": 40}}},
            [[1, 0], [0, 1]],
            [30, 40],
            None,
        ),
        (
            {"position": np.eye(5, 2), "speed": np.arange(5.0), "log": np.ones(9)},
            np.eye(5, 2).tolist(),
            [0, 1, 2, 3, 4],
            None,
        ),
        (
            {"owls": [owl := Bird((1.0, 2.0), "la")], "larks": [Bird((3.0, 4.0), "do")] * 2, "awake": [owl]},
            [[3, 4], [1, 2]],
            [0, 1],
            None,
        ),
        ({"wealth": np.array([3, 1]), "history": [{"tick": tick} for tick in range(9)]}, None, [3, 1], None),
        ({"birds": [Bird((9.0, 2.0), "la")], "history": [[0, 1, 2, 3]] * 5}, [[9, 2]], [0], None),
        ({"wealth": [3, 1, 2]}, None, [3, 1, 2], None),
        (_with_graph(), None, [5, 7, 9], [[0, 1, 0], [1, 2, 0]]),
    ],
)
def test_a_plain_models_agents_are_found(held, points, values, edges):
    scene = _plain_scene(held)
    found = [None if each is None else each.tolist() for each in (scene.points, scene.agents.values, scene.edges)]
    assert found == [points, values, edges]
    assert len(painted(scene, Viewport(300, 300))[1]["shades"]) == len(values)


def test_a_list_of_lists_is_a_grid_and_a_history_beside_it_is_no_population():
    rows = np.arange(20).reshape(4, 5).tolist()
    scene = _plain_scene({"land": rows, "history": [1.0, 2.0], "ragged": [[1], [2, 3]]})
    assert scene.cells.values.tolist() == rows and scene.agents is None


def test_a_grid_of_objects_has_their_fields():
    scene = _plain_scene({"trees": [[Bird((0, 0), "do" if x else "la") for x in range(5)] for _ in range(4)]})
    assert scene.cells.levels == {0: "do", 1: "la"} and scene.cells.values.tolist() == [[1, 0, 0, 0, 0]] * 4


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_only_directed_links_have_arrows(kind):
    header, _ = painted(_plain_scene({"graph": nx.path_graph(3, kind)}), Viewport(600, 600))
    assert bool(header["edges"]["arrow_gap"]) == (kind is nx.DiGraph)


def _plain_scene(held):
    class Plain(henad.PlainModel):
        id = "plain"
        stats = {"Tick": "tick"}

        def init(self):
            vars(self).update(held)

        def step(self):
            pass

    return scene_of(henad.Simulation(Plain), Plain, Focus())


@pytest.mark.parametrize(("id", "device"), [("sir", "gpu"), ("gpu_sir", "cpu")])
@needs_gpu
def test_a_run_on_a_gpu_is_drawn(id, device):
    model = henad.built_in_models()[id]
    simulation = henad.Simulation(model, {"grid_width": 40, "grid_height": 24}, seed=3, device=device)
    simulation.step(6)
    header, arrays = painted(scene_of(simulation, model, Focus()), Viewport(300, 300))
    assert header["cells"]["width"] == 40
    assert np.bincount(arrays["cells"], minlength=3).tolist() == list(simulation.sample().values())


@pytest.mark.parametrize("side", [10, 40])
def test_a_layout_unfolds_a_lattice_and_keeps_it_when_nodes_leave(side):
    graph, layout = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)), NetworkLayout()
    ids, ends = np.arange(side**2), np.array(graph.edges)
    points = layout.points(ids, ends)
    while layout.is_moving:
        points = layout.points(ids, ends)
    assert points.min() >= 0 and points.max() <= 1 and np.ptp(points, axis=0).min() > 0.7
    assert np.hypot(*(points[ends[:, 0]] - points[ends[:, 1]]).T).max() < 2.5 / side
    later = layout.points(ids[1:], ends[(ends > 0).all(axis=1)] - 1)
    assert np.abs(later - points[1:]).mean() < 0.05
