import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.engine.faults import Fault
from henad.errors import HenadError, ModelError
from henad.plan.measure import Protocol
from henad.plan.runs import Status
from tests.engine.gpu.support import adapter as adapter
from tests.engine.gpu.support import assert_same, compute, needs_gpu
from tests.support import cli

EXAMPLE = Path(__file__).parents[2] / "examples" / "gpu_forest_fire.py"
SMALL = {"grid_width": 13, "grid_height": 9}


class Parameters:
    noise = henad.Float32(0.25, min=0, max=1)
    reach = henad.Int(-11, min=-50, max=50)
    copies = henad.Bool(True)
    ties = henad.Choice(["keep", "drop"], "drop")


class OnCpu(Parameters, henad.GridModel):
    id = "on_cpu"
    neighbourhood = "von_neumann"
    stats = {"A": henad.count(0), "C": henad.count(2)}

    def init(self, rng):
        return rng.randrange(3)

    def step(self, cell, neighbours, rng, x, y, grid):
        if rng.random() < self.noise:
            return (x + self.tick) % 3
        if self.copies and rng.chance(0.5):
            return grid[(y + 2) % self.grid_height, (x + self.reach) % self.grid_width]
        return 0 if self.ties == "drop" and neighbours.count(0) == 2 else cell

    @henad.action
    def stripe(self, cell, y, rng):
        return rng.randrange(2) if y % 2 == 0 else cell


class OnGpu(Parameters, henad.GpuGridModel):
    id = "on_gpu"
    neighbourhood = "von_neumann"
    states = ["A", "B", "C"]
    stats = {"A": henad.count("A"), "C": henad.count(2)}
    actions = {"stripe": "Stripe"}
    shader = """
    fn init() -> u32 { return next_index(3); }

    fn step(cell: u32) -> u32 {
        if random() < params.noise { return (cell_x + u32(tick)) % 3; }
        if params.copies && chance(0.5) { return neighbour(params.reach, 2); }
        return select(cell, A, params.ties == 1 && neighbours_in(A) == 2);
    }

    fn stripe(cell: u32) -> u32 {
        if cell_y % 2 == 0 { return next_index(2); }
        return cell;
    }
    """


@needs_gpu
@pytest.mark.parametrize("size", [SMALL, {"grid_width": 1, "grid_height": 7}, {"grid_width": 6, "grid_height": 1}])
def test_a_shader_draws_what_the_same_rule_draws_in_python(size):
    gpu = henad.Simulation(OnGpu, size, seed=3, actions=[("stripe", 2)])
    cpu = henad.Simulation(OnCpu, size, seed=3, actions=[("stripe", 2)], jit=False)
    for simulation in (gpu, cpu):
        simulation.step(4)
        simulation.set("noise", 0.1)
        simulation.act("stripe")
        simulation.step(3)
    np.testing.assert_array_equal(gpu.view().grid, cpu.view().grid)
    assert gpu.sample() == cpu.sample()


@needs_gpu
def test_the_example_burns_more_as_fire_spreads_more_at_any_batch_size():
    model = runpy.run_path(str(EXAMPLE))["GpuForestFire"]
    configs = [{"grid_width": 130, "grid_height": 99, "spread": spread} for spread in (0, 0.3, 1)]
    protocol, ticks = Protocol(warmup=12, series_every=1, actions=(0,)), [[11], [11], [11]]
    outcomes = compute(model, configs, protocol, ticks)
    assert (np.diff(outcomes.series_values[:, 0]) < 0).all()
    assert_same(outcomes, compute(model, configs, protocol, ticks, concurrent=1))


@needs_gpu
def test_the_most_states_are_held_and_counted():
    class Many(henad.GpuGridModel):
        id = "many"
        states = [f"S{number}" for number in range(256)]
        stats = {state: henad.count(state) for state in states[::32] + states[-1:]}
        shader = "fn init() -> u32 { return next_index(256); } fn step(cell: u32) -> u32 { return 255 - cell; }"

    simulation = henad.Simulation(Many, {"grid_width": 99, "grid_height": 70})
    simulation.step()
    counts = np.bincount(simulation.view().grid.ravel())
    assert list(simulation.sample().values()) == [*counts[::32], counts[255]]


def edited_example(tmp_path, old, new):
    text = EXAMPLE.read_text()
    (tmp_path / "fire.py").write_text(text.replace(old, new))
    return runpy.run_path(str(tmp_path / "fire.py"))["GpuForestFire"], text[: text.index(old)].count("\n") + 1


@needs_gpu
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("params.regrowth", "params.growth", "growth"),
        ("return ASH;", "return 0.5;", "u32"),
        ("chance(risk)", "chance(cell)", "in fn step: argument 1 has the wrong type"),
        ("chance(risk)", "chance(risk * cell)", "in fn step: Operation Multiply can't work with f32 and u32"),
        ("fn init() -> u32 {", "fn coin() -> u32 { random(); } fn init() -> u32 {", "without returning a value"),
        ("fn cut_firebreaks(", "fn chance(", "redefinition of `chance`"),
    ],
)
def test_a_shader_error_names_the_authors_line(tmp_path, old, new, cause):
    model, line = edited_example(tmp_path, old, new)
    with pytest.raises(ModelError, match=rf"{re.escape(cause)}.* \(fire\.py:{line}\)$"):
        compute(model, [SMALL], Protocol(steps=1))


@needs_gpu
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fn step(", "fn update(", "it needs a function `fn step(cell: u32) -> u32`"),
        ("fn init()", "fn init(x: u32)", "it needs a function `fn init() -> u32`"),
        ("fn cut_firebreaks(", "fn cut(", "it needs a function `fn cut_firebreaks(cell: u32) -> u32`"),
        ("lightning", "target", "parameter 'target' needs another name"),
        ('"ASH"]', '"ASH", "tick"]', "state 'tick' needs another name"),
    ],
)
def test_a_shader_that_does_not_fit_the_declarations_is_explained(tmp_path, old, new, message):
    with pytest.raises(ModelError, match=re.escape(f"does not compile: {message}")):
        henad.Simulation(edited_example(tmp_path, old, new)[0], SMALL)


@needs_gpu
def test_a_shader_that_is_replaced_in_a_notebook_is_the_one_that_runs():
    class Edited(OnGpu):
        actions = {}

    for state, expected in (("A", {"A": 117, "C": 0}), ("C", {"A": 0, "C": 117})):
        Edited.shader = f"fn init() -> u32 {{ return {state}; }} fn step(cell: u32) -> u32 {{ return cell; }}"
        assert henad.Simulation(Edited, SMALL).sample() == expected


@needs_gpu
def test_a_run_fails_in_init_as_it_does_on_the_cpu(tmp_path):
    model, _ = edited_example(tmp_path, "select(TREE, FIRE, chance(0.001))", "select(TREE, 3u, params.spread > 0.5)")
    bad, good = ({**SMALL, "spread": spread} for spread in (0.8, 0.2))
    outcomes = compute(model, [bad, good, bad], Protocol(warmup=2, steps=3))
    assert (outcomes.status.tolist(), outcomes.ticks.tolist()) == (
        [Status.PANICKED, Status.OK, Status.PANICKED],
        [0, 5, 0],
    )
    assert outcomes.notes[2].startswith("while building the model, the simulation panicked: a cell")
    with pytest.raises(Fault, match="while building"):
        henad.Simulation(model, bad)
    refused = cli("--models", tmp_path / "fire.py", "gpu_forest_fire --vary spread=0.8,0.9 --dry-run", status=1)
    assert "first 2 configs could not be built" in refused.err


@needs_gpu
def test_a_grid_without_cells_is_refused():
    class Unbounded(OnGpu):
        grid_width = henad.UInt32(0)

    with pytest.raises(HenadError, match="grid_width=0, grid_height=1024: it has no cells"):
        compute(Unbounded, [{}], Protocol())


@needs_gpu
def test_a_shader_file_saved_on_windows_has_its_own_lines(tmp_path):
    (tmp_path / "rule.wgsl").write_bytes(
        OnGpu.shader.replace("next_index(2)", "coin()").encode("utf-8-sig").replace(b"\n", b"\r\n")
    )

    class FromFile(OnGpu):
        shader = henad.DataFile(tmp_path / "rule.wgsl")

    with pytest.raises(ModelError, match=r"`coin`.*\(rule\.wgsl:11\)$"):
        henad.Simulation(FromFile)


@needs_gpu
def test_a_cell_that_is_no_state_fails_its_own_run(tmp_path):
    model, _ = edited_example(
        tmp_path, "if cell == FIRE {", "if tick == 4 && params.spread > 0.5 { return 256; }\nif cell == FIRE {"
    )
    outcomes = compute(model, [{**SMALL, "spread": spread} for spread in (0.2, 0.8)], Protocol(steps=9, stats_every=3))
    assert (outcomes.status.tolist(), outcomes.ticks.tolist()) == ([Status.OK, Status.PANICKED], [9, 3])
    assert "none of the model's states" in outcomes.notes[1]


@needs_gpu
def test_an_action_cannot_race_with_its_neighbours(tmp_path):
    model, _ = edited_example(tmp_path, "cell_x % 32 == 0", "neighbour(1, 0) == FIRE")
    simulation = henad.Simulation(model, SMALL)
    with pytest.raises(Fault, match="only step can"):
        simulation.act("cut_firebreaks")


def test_a_loop_that_a_software_adapter_cuts_short_never_passes_unnoticed(adapter):
    class Long(OnGpu):
        actions = {}
        shader = """
        fn init() -> u32 {
            var turns = 0u;
            while next_bits() != 7 && turns < 70000 { turns++; }
            return select(B, C, turns == 70000);
        }
        fn step(cell: u32) -> u32 { return cell; }
        """

    outcomes = compute(Long, [{"grid_width": 1, "grid_height": 1}], Protocol(series_every=1))
    if outcomes.status[0] == Status.OK:
        assert outcomes.series_values.tolist() == [[0, 1]]
    else:
        assert adapter.is_software and "65535 loop turns" in outcomes.notes[0]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"shader": None}, "needs a shader"),
        ({"shader": "rule.wgsl"}, "henad.DataFile"),
        ({"outside": 0}, "the grid is a torus"),
        ({"grid_width": henad.Int(8, min=1, max=9)}, "henad.UInt32"),
        ({"neighbourhood": ["moore"]}, "unknown neighbourhood"),
        ({"states": "AB"}, "distinct names in states"),
        ({"stats": {"D": henad.count("D")}}, "stat 'D': unknown state 'D'"),
        ({"stats": {"Sum": henad.scalar(sum)}}, "henad.count of one of its states"),
        ({"stats": {}}, "needs stats"),
        ({"actions": ["stripe"]}, "actions must give a label"),
        ({"actions": {"noise": "Noise"}}, "a name of its own"),
        ({"wide": henad.Int(3)}, "parameter 'wide' is an i32"),
    ],
)
def test_a_bad_declaration_is_explained(members, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        type("Bad", (OnGpu,), members).schema()
