"""Scans give what the loops would, as written."""

import pytest

import henad
from henad.compiler import ir
from henad.compiler.strategies.loops.scans import STRATEGY
from tests.model.loops.generated import HAZARDS, SEEDS, Writer, decisions, load, outcome

SIZES = [(0, 1), (1, 3), (63, 8), (64, 9), (65, 16), (300, 13)]


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_counts_and_sums_keep_their_values_and_failures(tmp_path, seed):
    writer = Writer(seed)
    model = load(writer.text([writer.stat() for _ in range(14)], [writer.reading_loop() for _ in range(3)]), tmp_path)
    for ants, width in SIZES:
        for hazard in HAZARDS:
            params = {"ants": ants, "grid_width": width, "grid_height": 8, "hazard": hazard}
            assert outcome(model, params) == outcome(model, params, strategies=False)
    assert sum(not each.obstacle for each in decisions(henad.Simulation(model), STRATEGY)) >= 14


def loops_in_sample(model, field):
    compiled = henad.Simulation(model)._stepper.kernel._model
    entry = compiled.program._translated[compiled.entries["sample"]].function
    loops = (each for function in ir.reachable([entry]) for each in ir.walk(function.body) if type(each) is ir.Loop)
    return [
        loop
        for loop in loops
        if any(f"agents {field}:" in repr(getattr(each, "detail", "")) for each in ir.walk(loop.body))
    ]


def test_counts_in_any_wording_share_one_pass(tmp_path):
    stats = [
        "sum(1 for p in m.all(Ant) if p.state == State.S and 20 <= p.age < 40)",
        "len([p for p in m.all(Queen) if p.flag and p.band == 2])",
        "sum(p.state == State.I for p in m.all())",
        "m.aged(Queen, 0, m.limit) / 7",
    ]
    assert len(loops_in_sample(load(Writer(3).text(stats, []), tmp_path), "state")) == 1


def test_an_obstacle_has_its_line(tmp_path):
    text = Writer(0).text(["sum(len(set(p.past)) for p in m.all())"], [])
    found = decisions(henad.Simulation(load(text, tmp_path)), STRATEGY)[-1]
    assert "len(set(p.past))" in text.splitlines()[found.place.line - 1]
    assert found.obstacle == "a turn makes a list or another object"
