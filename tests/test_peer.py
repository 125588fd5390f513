"""Compares us with Henad's own program, named by HENAD_PEER, on generated command lines and specs.

HENAD_PEER_CASES sets how many. Each is made from its number alone, so a failure can be run again by itself.
"""

import json
import os
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from henad.builtin import built_in_models
from tests.support import cli, manifest, tables, words

PEER = os.environ.get("HENAD_PEER")
CASES = int(os.environ.get("HENAD_PEER_CASES", "30"))
pytestmark = pytest.mark.skipif(not PEER, reason="HENAD_PEER does not name Henad's program")

# Small sizes, and the parameters to vary.
MODELS = {
    "sir": ({"grid_width": 12, "grid_height": 9, "initial_infected_pct": 0.1}, ["infection_rate", "recovery_rate"]),
    "game_of_life": ({"grid_height": 3}, ["density", "grid_width"]),
    "boids": ({"num_agents": 20, "world_width": 90, "world_height": 70}, ["visual_range", "cohesion", "max_speed"]),
    "ants": ({"num_agents": 25, "world_width": 14, "world_height": 12}, ["momentum", "reward"]),
    "virus_network": ({"num_agents": 40}, ["directed", "network", "virus_spread_chance", "average_node_degree"]),
    "team_assembly": ({}, ["team_size", "p", "q"]),
}
ODD_VALUES = [
    "",
    " 1",
    "1e0",
    "+1",
    "-0",
    "1_0",
    "nan",
    "inf",
    "TRUE",
    "99999999999",
    "0x1",
    ".5",
    "1.",
    "-1",
    "a:b",
    "1:",
]
ODD_FLAGS = [
    *("--reps 0", "--steps 1.0", "--stats-every 0", "--series-every 7", "--set nothing=1", "--set =1", "--act none@1"),
    *(
        "--act @1",
        "--vary nothing=1",
        "--vary =1",
        "--vary action.none=1",
        "--zip",
        "--sample lhs:",
        "--sample sobol:4",
    ),
    *("--design-seed 3", "--design none.csv", "--stop 'x<1'", "--stop '<1'", "--stop 'x=1'", "--stop 'x<inf'"),
    *("--reduce x:max", "--reduce :max", "--reduce x", "--reduce x:first", "--reduce x:mean@5..1", "--timeout nan"),
    *(
        "--timeout 1e30",
        "--concurrent x",
        "--memory 1k",
        "--memory 0",
        "--shard 1/1",
        "--shard ' 1 / 3 '",
        "--shard 7/9",
    ),
    *("--resume", "--retry-failed", "--list", "--params", "--global-warmup 0", "--export x", "--threads 1 --threads 1"),
    *("--concurrent=2", "--warmup 18446744073709551615", "--seed 18446744073709551616", "--merge x"),
]
ODD_KEYS = [
    *(
        ("run", "steps", 2.0),
        ("run", "step", 2),
        ("run", "replicates", 0),
        ("run", "timeout_s", -1),
        ("run", "stop", "x"),
    ),
    *(("seeds", "root", -1), ("seeds", "root", "x"), ("seeds", "scheme", "Common"), ("measure", "default_reducers", 1)),
    *(("execution", "concurrent", 0), ("execution", "concurrent", "2"), ("execution", "memory", 1.5), ("set", "x", 1)),
]


class Generator(random.Random):
    def __init__(self, case):
        super().__init__(case)
        self.model = self.choice(os.environ.get("HENAD_PEER_MODELS", ",".join(MODELS)).split(","))
        self.schema = built_in_models()[self.model].schema()
        self.fixed, self.free = MODELS[self.model]
        self.actions = [(action.id, self.randint(0, 14)) for action in self.schema.actions * 2 if self.random() < 0.4]
        self.faulty = self.random() < 0.35

    def levels(self, id, sampled):
        param = self.schema.params[self.schema.param_index(id)]
        if param.kind in ("bool", "choice"):
            return self.choice([{"levels": "all"}, {"values": [param.typed(1), param.typed(0)]}])
        high = min(param.max, param.min + 20)
        draw = (
            (lambda: self.randint(int(param.min), int(high)))
            if param.whole
            else lambda: round(self.uniform(param.min, high), 3)
        )
        low, high = sorted((draw(), draw()))
        step = self.randint(4, 9) if param.whole else round((high - low) / self.choice([1, 2, 2.5]), 4) or 1
        forms = [{"values": [draw(), draw()]}, {"range": {"min": low, "max": high, "step": step}}]
        return self.choice(forms + [{"range": {"min": low, "max": high}}] * 2 * sampled)

    def factors(self, sampled):
        ids = self.sample(self.free, self.randint(1, 2))
        factors = [{"param": id, **self.levels(id, sampled)} for id in ids]
        if self.actions and self.random() < 0.5:
            whole = {"range": {"min": 0, "max": self.choice([9, 2**40])}}
            factors.append({"action": self.actions[0][0], **(whole if sampled else {"values": [0, 6]})})
        if self.faulty and self.random() < 0.4:
            factors[0] = {"param": ids[0], "values": [self.choice(ODD_VALUES)]}
        return factors

    def block(self):
        design = self.choice(["factorial", "factorial", "zip", "lhs", "random"])
        sampled = design in ("lhs", "random")
        block = {"design": design, "factors": self.factors(sampled)}
        seed = {"design_seed": self.randint(0, 99)} if self.random() < 0.5 else {}
        return {**block, "samples": self.randint(1, 5), **seed} if sampled else block

    def spec(self):
        every, column = self.randint(1, 3), self.choice([*self.schema.stat_columns, self.schema.stats[-1].label])
        kinds = self.sample(["argmin", "argmax", "max", "first>= 3.0", "first!=0", "mean@2..7"], 2)
        stop = {"stop": {"condition": f"{column} {self.choice(['<', '>=', '=='])} {self.choice([0, 5, 30])}"}}
        ids = [id for id, _ in self.actions]
        labels = [f"{id}_2" if id in ids[:place] else id for place, id in enumerate(ids)]
        return {
            "model": self.model,
            "set": dict(self.fixed),
            "run": {
                "steps": self.randint(0, 12),
                "warmup": self.choice([0, 3]),
                "replicates": self.randint(1, 3),
                **self.choice([{}, stop]),
            },
            "measure": {
                "stats_every": every,
                "series_every": every * self.randint(0, 2),
                "reducers": [{"column": column, "kinds": kinds}],
            },
            "seeds": {"root": str(self.getrandbits(64)), "scheme": self.choice(["common", "independent"])},
            "action": [
                {"id": id, "name": name, "tick": tick} for (id, tick), name in zip(self.actions, labels, strict=True)
            ],
            "block": [self.block()],
        }

    def flags(self):
        spec = self.spec()
        run, measure, (block,) = spec["run"], spec["measure"], spec["block"]
        flags = [self.model, *(f"--set={id}={value}" for id, value in self.fixed.items())]
        flags += [f"--act={id}@{tick}" for id, tick in self.actions]
        flags += [f"--steps={run['steps']}", f"--reps={run['replicates']}", f"--seed={spec['seeds']['root']}"]
        flags += [f"--stats-every={measure['stats_every']}", f"--series-every={measure['series_every']}"]
        flags += [f"--reduce={entry['column']}:{kind}" for entry in measure["reducers"] for kind in entry["kinds"]]
        flags += [f"--stop={run['stop']['condition']}"] if "stop" in run else []
        flags += [flag for flag in ("--independent-seeds", "--no-default-reducers") if self.random() < 0.3]
        for factor in block["factors"]:
            listed = ",".join(
                str(value).lower() if isinstance(value, bool) else str(value) for value in factor.get("values", ())
            )
            levels = ":".join(map(str, factor["range"].values())) if "range" in factor else factor.get("levels", listed)
            flags.append(f"--vary={factor.get('param') or 'action.' + factor['action']}={levels}")
        flags += {"factorial": [], "zip": ["--zip"]}.get(
            block["design"], [f"--sample={block['design']}:{block.get('samples')}"]
        )
        odd = words(self.choice(ODD_FLAGS)) if self.faulty else []
        if "--design-seed" in odd and "--zip" in flags:
            odd = []  # the peer ignores it there, though its manual says that it needs --sample
        return flags + odd

    def sweep(self):
        spec = self.spec()
        spec["block"] += [self.block() for _ in range(self.randint(0, 1))]
        if self.random() < 0.3:
            param = self.schema.params[self.schema.param_index(self.free[0])]
            spec["block"].append(
                {
                    "design": "table",
                    "table_text": f"{param.id}\r\n {param.text(param.default)}\n\n{param.text(param.default)}",
                }
            )
        if "stop" in spec["run"]:
            spec["run"]["stop"]["min_tick"] = self.randint(0, 6)
        if self.faulty:
            table, key, value = self.choice(ODD_KEYS)
            spec.setdefault(table, {})[key] = value
        return spec

    def search(self, algorithm):
        self.faulty = False
        spec = self.spec()
        del spec["block"]
        columns = [f"{self.choice(self.schema.stat_columns)}:{kind}" for kind in ("mean", "first>=5")]
        spec["measure"]["reducers"] = [{"column": columns[1].split(":")[0], "kinds": ["first>=5"]}]
        aggregate = self.choice(["mean", "median"])
        search = {"algorithm": algorithm, "max_evaluations": self.randint(1, 60), "batch_size": self.randint(1, 8)}
        search["space"] = self.factors(sampled=self.random() < 0.6)
        if algorithm == "pse":
            axes = ({"column": column, "cells": 6, **self.choice([{}, {"min": 1, "max": 40}])} for column in columns)
            search["pse"] = dict(
                zip(("x_axis", "y_axis"), axes, strict=True), initial_samples=self.randint(1, 12), aggregate=aggregate
            )
        else:
            goal = self.choice(["minimize", "maximize"])
            search["objective"] = {"column": self.choice(columns), "goal": goal, "aggregate": aggregate}
        if algorithm == "genetic":
            search["genetic"] = {
                "population": self.randint(3, 10),
                "mutation_rate": 0.5,
                "reevaluate_fraction": self.random(),
            }
        if algorithm == "hill_climb":
            search["hill_climb"] = {"patience": self.randint(1, 3), "reevaluate": self.random() < 0.5}
        return {**spec, "search": search}


def peer(*arguments):
    # No adapter is needed, and looking for one is slow.
    environment = {**os.environ, "VK_ICD_FILENAMES": os.devnull, "WGPU_BACKEND": "vulkan"}
    return subprocess.run([PEER, *map(str, arguments)], capture_output=True, text=True, env=environment)


def ours(*arguments):
    return cli(shlex.join(map(str, arguments)), status=None)


def by_value(directory):
    """A tie in the last digit of a number's text may go either way."""
    single = {param["id"] for param in manifest(directory)["model"]["schema"]["params"] if param["kind"] == "f32"}

    def value(column, cell):
        return (np.float32 if column in single else float)(cell) if "." in cell and column != "note" else cell

    return {
        name: [{column: value(column, cell) for column, cell in row.items()} for row in rows]
        for name, rows in tables(directory).items()
    }


def steady_lines(text):
    free = ("elapsed_s", "wall_ms", "output_dir", "cpu_lanes", "threads_per_lane", "projected_bytes", "message")
    lines = (json.loads(line) for line in text.splitlines() if line.startswith("{"))
    return [
        {key: value for key, value in line.items() if key not in free}
        for line in lines
        if line["kind"] != "explore_progress"
    ]


def compare(their_arguments, our_arguments):
    """Returns whether both ran the study, into `theirs` and `ours`."""
    theirs, mine = peer(*their_arguments, "--json", "--out", "theirs"), ours(*our_arguments, "--json", "--out", "ours")
    assert mine.status == theirs.returncode, (our_arguments, mine.err, theirs.stderr)
    if mine.status not in (0, 3):
        return False
    assert by_value("ours") == by_value("theirs")
    assert steady_lines(mine.out) == steady_lines(theirs.stdout)
    for key in ("mode", "status", "model", "plan", "seeds", "columns", "shard", "results", "search"):
        assert manifest("ours")[key] == manifest("theirs")[key]
    our_spec, their_spec = (manifest(directory)["spec"] for directory in ("ours", "theirs"))
    for block in (*our_spec.get("block", ()), *their_spec.get("block", ())):
        block.pop("table_text", None)
    assert our_spec == their_spec
    return True


def spec_arguments(spec):
    for name, seeds in (("theirs.toml", {}), ("ours.toml", {"streams": "henad-0.3"})):
        Path(name).write_text(tomli_w.dumps({**spec, "seeds": {**spec["seeds"], **seeds}}))
    return ["--spec", "theirs.toml"], ["--spec", "ours.toml"]


def resume_each_others(their_arguments, our_arguments):
    expected = by_value("theirs")
    for directory, resume in (
        ("ours", lambda *rest: peer(*their_arguments, *rest).returncode),
        ("theirs", lambda *rest: ours(*our_arguments, *rest).status),
    ):
        runs = Path(directory, "runs.csv")
        runs.write_bytes(
            b"".join(runs.read_bytes().splitlines(keepends=True)[:3])[:-1]
            if len(expected["runs.csv"])
            else runs.read_bytes()
        )
        assert resume("--resume", "--out", directory) in (0, 3)
        assert by_value(directory) == expected


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", range(CASES))
def test_sweeps(case):
    generator = Generator(case)
    if case % 2:
        their_arguments, our_arguments = spec_arguments(generator.sweep())
    else:
        their_arguments = generator.flags()
        our_arguments = [*their_arguments, "--streams", "henad-0.3"]
    if not compare(their_arguments, our_arguments) or generator.faulty:
        return
    resume_each_others(their_arguments, our_arguments)
    peer(*their_arguments, "--shard", "0/2", "--out", "0")
    ours(*our_arguments, "--shard", "1/2", "--out", "1")
    for merge in (peer, ours):
        merge("--merge", "0", "1", "--out", "merged")
        assert by_value("merged") == by_value("theirs")
        shutil.rmtree("merged")


@pytest.mark.parametrize("case", range(CASES // 3))
def test_searches(case):
    arguments = spec_arguments(Generator(case).search(["random", "hill_climb", "genetic", "pse"][case % 4]))
    assert compare(*arguments)
    resume_each_others(*arguments)


@pytest.mark.parametrize("model", built_in_models())
def test_descriptions(model):
    for flags in (["--params"], ["--params", "--json"]):
        theirs = subprocess.run([PEER, model, *flags], capture_output=True, text=True)
        assert ours(model, *flags).out == theirs.stdout
