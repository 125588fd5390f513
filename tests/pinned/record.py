"""What a released version gives for each model in `models/`. `python -m tests.pinned.record` prints `pins.json`."""

import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np

import henad
from tests.support import rows

FOLDER = Path(__file__).parent
SEEDS = (0, 1, 2**64 - 1)
TICKS = 12
_SMALL = {"grid_width": 40, "grid_height": 24}
BUILT_IN = {
    "sir": _SMALL,
    "game_of_life": _SMALL,
    "boids": {"num_agents": 150},
    "ants": {"num_agents": 100},
    "virus_network": {"num_agents": 500},
    "team_assembly": {},
}


def names():
    files = sorted((FOLDER / "models").glob("*.py"))
    return [*(path.stem for path in files), *BUILT_IN]


def models_of(name):
    """Each model of a file or a built-in id, with the parameters that keep it small."""
    if name in BUILT_IN:
        return [(henad.built_in_models()[name], BUILT_IN[name])]
    models = henad.load_models(FOLDER / "models" / f"{name}.py").values()
    return [(model, _SMALL if getattr(getattr(model, "grid_width", 0), "default", 0) > 100 else {}) for model in models]


def state_hash(simulation):
    view, digest = simulation.view(), hashlib.sha256()
    parts = {name: getattr(view, name) for name in ("grid", "points", "point_colors", "edges")} | view.arrays
    for name, array in sorted(parts.items()):
        if array is not None:
            digest.update(f"{name} {array.dtype} {array.shape}".encode() + np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:32]


def final_states(model, params, **options):
    """Each action fires once, on the way."""
    actions = [(action.id, 3 + number) for number, action in enumerate(model.schema().actions)]
    states = {}
    for seed in SEEDS:
        simulation = henad.Simulation(model, params, seed=seed, actions=actions, **options)
        simulation.step(TICKS)
        stats = {column: repr(value) for column, value in simulation.sample().items()}
        states[str(seed)] = {"state": state_hash(simulation), "stats": stats}
    return states


def identity(model, params):
    """The digest and the run keys, as a study records them."""
    with tempfile.TemporaryDirectory() as folder:
        henad.run({"model": model, "set": params, "run": {"steps": 1, "replicates": 3}}, Path(folder, "study"))
        keys = [row["run_key"] for row in rows(Path(folder, "study", "runs.csv"))]
        return {"digest": henad.load(Path(folder, "study")).manifest.digest, "run_keys": keys}


def pins(name):
    found = {}
    for model, params in models_of(name):
        found[model.id] = identity(model, params) | {"seeds": final_states(model, params)}
        if name in BUILT_IN:
            found[model.id]["seeds_of_plain_rule"] = final_states(model, params, strategies=False)
    return found


if __name__ == "__main__":
    print(json.dumps({name: pins(name) for name in names()}, indent=1))
