"""A simulation that is forked, or saved and loaded, goes on as the unbroken one does."""

import copy
import json
import os
import pickle
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.engine.simulation import Simulation
from tests.engine.gpu.support import adapter as adapter
from tests.engine.snapshots.outbreak import Outbreak
from tests.model.published.test_published import FILES, LARGER, SMALL, state
from tests.support import ROOT

EXAMPLES = [*sorted((ROOT / "examples").glob("[a-z]*.py")), ROOT / "examples/town/town.py"]
CHANGES = [
    {"param": "rate", "times": 2, "when": "New > 1", "duration": 9},
    {"param": "stay", "value": 6.25, "tick": 4, "until": 20},
]


@pytest.fixture
def no_replay(monkeypatch):
    monkeypatch.setattr(Simulation, "_replay", lambda *_: pytest.fail("the state was not restored"))


def eventful(**options):
    actions = [("seed_cases", 12), ("seed_cases", 13), ("refuse", 2)]
    options |= {"actions": actions, "changes": CHANGES, "logs": ["infections"]}
    simulation = henad.Simulation(Outbreak, {"people": 300}, seed=5, **options)
    simulation.step(7)
    simulation.act("seed_cases")
    simulation.set("fail_at", 100)
    simulation.sample()
    simulation.step(5)
    return simulation


def future(simulation):
    simulation.act("seed_cases")
    samples, log = list(simulation.samples(20, 3)), simulation.logs.get("infections")
    return samples, simulation.params, simulation.fired, None if log is None else log.to_dict("list")


def small(model, file=""):
    return {name: size for name, size in (SMALL | LARGER.get(file, {})).items() if hasattr(model, name)}


def assert_goes_on_alike(model, params, path, *, threads=0):
    ticks = random.Random(model.id).randrange(1, 12)
    unbroken = henad.Simulation(model, params, seed=3, threads=threads)
    unbroken.step(ticks)
    unbroken.save(path)
    others = [unbroken.fork(), henad.Simulation.load(path, model, threads=1)]
    for simulation in (unbroken, *others):
        simulation.step(6)
    np.testing.assert_equal([state(each) for each in others], [state(unbroken)] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_each_example_goes_on_from_a_random_tick(file, tmp_path, request):
    for model in henad.load_models(file).values():
        if model.schema().backend == "gpu":
            request.getfixturevalue("adapter")
        elif not issubclass(model, henad.PlainModel):
            request.getfixturevalue("no_replay")
        assert_goes_on_alike(model, {}, tmp_path / "saved")


@pytest.mark.parametrize("file", FILES if os.environ.get("HENAD_ALL_SNAPSHOTS") else FILES[::6], ids=lambda f: f.stem)
def test_published_models_go_on(file, tmp_path, no_replay):
    for model in henad.load_models(file).values():
        assert_goes_on_alike(model, small(model, file.stem), tmp_path / "saved")


@pytest.mark.slow
@pytest.mark.parametrize("id", [id for id in henad.built_in_models() if not id.startswith("gpu")])
def test_built_in_models_go_on_with_other_threads(id, tmp_path, no_replay):
    model = henad.built_in_models()[id]
    sizes = {name: 300 for name in ("grid_width", "grid_height") if hasattr(model, name)}
    sizes |= {"num_agents": 5000} if id in ("boids", "virus_network") else {}
    assert_goes_on_alike(model, sizes, tmp_path / "saved", threads=2)


@pytest.mark.parametrize("copier", [Simulation.fork, copy.copy, copy.deepcopy])
def test_a_copy_shares_nothing(copier, no_replay):
    original = eventful()
    edited, same = copier(original), copier(original)
    edited.set("fail_at", 15)
    with pytest.raises(henad.HenadError, match="as planned"):
        edited.step(5)
    del original
    assert future(same) == future(eventful())


def test_its_log_is_the_studys(tmp_path):
    spec = {"model": Outbreak, "set": {"rate": 0.9}, "run": {"steps": 9}, "measure": {"logs": ["infections"]}}
    henad.run(spec, tmp_path)
    results = henad.load(tmp_path)
    simulation = henad.Simulation(Outbreak, spec["set"], seed=int(results.runs["seed"][0]), logs=["infections"])
    simulation.step(9)
    assert len(log := simulation.logs["infections"]) > 5
    assert log.equals(results.logs["infections"].drop(columns="run_id"))


@pytest.mark.parametrize("options", [{"jit": False}, {"strategies": False}])
def test_other_code_steps_the_run_again(options, tmp_path):
    eventful().save(tmp_path / "saved")
    expected = future(eventful())
    assert future(henad.Simulation.load(tmp_path / "saved", Outbreak, **options)) == expected
    assert future(eventful(**options).fork()) == expected


def test_a_rule_on_a_gpu_is_stepped_again(adapter, tmp_path):
    fire = henad.load_models(ROOT / "examples" / "forest_fire.py")["forest_fire"]
    simulation = henad.Simulation(fire, small(fire), seed=2, device="gpu")
    simulation.step(3)
    simulation.save(tmp_path / "saved")
    others = simulation.fork(), henad.Simulation.load(tmp_path / "saved", fire, device="cpu")
    expected = list(simulation.samples(4))
    assert [list(each.samples(4)) for each in others] == [expected] * 2


def test_another_process_goes_on_from_the_state(tmp_path):
    """Its constants have other addresses, and its texts other hashes."""
    eventful().save(tmp_path / "saved")
    script = """if True:
        import sys, henad
        from tests.engine.snapshots.test_simulations import Outbreak, future
        henad.Simulation._replay = None
        print(future(henad.Simulation.load(sys.argv[1], Outbreak)))
    """
    environment = os.environ | {"PYTHONHASHSEED": "77"}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "saved"], cwd=ROOT, env=environment)
    assert printed.decode().strip() == str(future(eventful()))


def test_the_first_simulations_of_a_process_can_start_in_several_threads():
    script = """if True:
        import concurrent.futures, henad
        sir = henad.built_in_models()["sir"]
        def infected(_):
            simulation = henad.Simulation(sir, {"grid_width": 32, "grid_height": 32}, seed=1, threads=1).fork()
            simulation.step(5)
            return simulation.sample()["Infected"]
        assert set(concurrent.futures.ThreadPoolExecutor(6).map(infected, range(6))) == {infected(0)}
    """
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_mistaken_call_is_named_and_costs_nothing():
    simulation = eventful()
    with pytest.raises(henad.HenadError, match=r"only at whole ticks, not at 12\.5"):
        simulation.step(0.5)
    with pytest.raises(TypeError, match="use its `save`"):
        pickle.dumps(simulation)
    simulation.run_to(2e1)
    assert simulation.tick == 20


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in (members | {name: change(members[name])}).items():
            archive.writestr(each, content)


@pytest.mark.parametrize(
    "change", [lambda state: state[:-900] + b"\x7f" * 900, lambda state: state[:50], lambda state: b"\xff" * 99]
)
def test_a_state_that_was_altered_is_never_restored(change, tmp_path, caplog):
    simulation = henad.Simulation(Outbreak, {"is_counted": True}, seed=1)
    simulation.step(4)
    simulation.save(path := tmp_path / "saved")
    rewritten(path, "state", change)
    caplog.clear()
    loaded = henad.Simulation.load(path, Outbreak)
    assert caplog.messages == ["0", "1", "2", "3"]
    assert future(loaded) == future(simulation)


def test_another_users_state_is_never_restored(tmp_path, monkeypatch):
    eventful().save(tmp_path / "saved")
    monkeypatch.setenv("HENAD_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Simulation, "_replay", lambda *_: sys.exit("stepped again"))
    with pytest.raises(SystemExit, match="stepped again"):
        henad.Simulation.load(tmp_path / "saved", Outbreak)


def test_a_stored_file_opens():
    simulation = henad.Simulation.load(Path(__file__).with_name("sir-format-1.henad"), henad.built_in_models()["sir"])
    assert (simulation.tick, simulation.params["infection_rate"]) == (12, 0.05)


def test_what_is_refused(tmp_path):
    text, model_file, path = (
        (ROOT / "examples" / "forest_fire.py").read_text(),
        tmp_path / "fire.py",
        tmp_path / "saved",
    )
    model_file.write_text(text)
    simulation = henad.Simulation(fire := henad.load_models(model_file)["forest_fire"], small(fire))
    simulation.save(path)
    with pytest.raises(henad.HenadError, match="is not a saved simulation, so it is left"):
        simulation.save(model_file)
    assert model_file.read_text() == text
    with pytest.raises(henad.HenadError, match="a run of the model 'forest_fire', not of 'outbreak'"):
        henad.Simulation.load(path, Outbreak)
    with pytest.raises(henad.HenadError, match="not a saved simulation, or it is damaged"):
        henad.Simulation.load(model_file, fire)
    model_file.write_text(text.replace("0.65", "0.7"))
    with pytest.raises(henad.HenadError, match="the code or the data of 'forest_fire' has changed"):
        henad.Simulation.load(path, henad.load_models(model_file)["forest_fire"])
    rewritten(path, "simulation.json", lambda text: json.dumps(json.loads(text) | {"population": 7}))
    with pytest.raises(henad.HenadError, match="does not repeat: at tick 0, the population is 100, not 7"):
        henad.Simulation.load(path, fire)
    rewritten(path, "simulation.json", lambda text: '{"format": 2}')
    with pytest.raises(henad.HenadError, match="a later version"):
        henad.Simulation.load(path, fire)


def test_a_plain_model_that_does_not_repeat_is_not_forked():
    class Drifting(henad.PlainModel):
        id = "drifting"
        stats = {"Level": "level"}

        def init(self):
            self.level = np.random.default_rng().random()

        def step(self):
            pass

    with pytest.raises(henad.HenadError, match="draws that its seed does not decide"):
        henad.Simulation(Drifting, seed=1).fork()
