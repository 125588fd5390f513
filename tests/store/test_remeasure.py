"""A study with other reducers or fits takes its runs from stored series."""

import platform
import shutil

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import henad
from henad.explore.events import Planned
from tests.support import subcommand

TIMES = ["build_ms", "wall_ms", "steps_per_s"]


class Walk(henad.AgentModel):
    id = "walk"
    drift = henad.Float(0.0)
    place: float
    hops: int
    hopped = henad.Log(far=float)
    stats = {
        "Place": "place",
        "Above": lambda walk: walk.place / 3 if walk.place > 0 else None,
        "Hops": henad.incidence("hops"),
        "Ratio": lambda walk: float("nan") if walk.drift < -5 else 1.0,
    }

    def init(self):
        self.after(1000, self.step)

    def step(self):
        self.place += self.rng.normal(self.drift, 1)
        if self.rng.chance(0.6):
            self.hops += 1
            self.hopped.add(far=self.place)


FIT = {"column": "Hops", "ticks": [4, 6, 12], "values": [1, 2, 0], "distance": "poisson"}
NEW = {
    "reducers": [
        {"column": "Above", "kinds": ["argmax", "mean@4..8", "at@6"]},
        {"column": "Place", "kinds": ["first>1 and Hops > 0"]},
    ],
    "fit": [FIT, {"column": "Above", "ticks": [4, 8], "values": [0.5, 1]}],
}


def study(out, measure, *, drifts=(0, 0.4), reuse=(), **tables):
    """With what each directory gave."""
    spec = {
        "model": Walk,
        "run": {"steps": 11, "warmup": 2, "replicates": 4, "stop": {"condition": "Place > 4"}},
        "measure": {"stats_every": 2, **measure},
        "change": [{"param": "drift", "value": 0.2, "when": "Hops >= 2"}],
        "block": [] if "search" in tables else [{"factors": [{"param": "drift", "values": list(drifts)}]}],
    }
    events = []
    henad.run(spec | tables, out, reuse=reuse, on_event=events.append)
    return next(event.offers for event in events if isinstance(event, Planned))


def assert_same(one, other):
    first, second = henad.load(one), henad.load(other)
    pd.testing.assert_frame_equal(first.runs.drop(columns=TIMES), second.runs.drop(columns=TIMES), check_exact=True)
    assert (one / "series.csv").read_bytes() == (other / "series.csv").read_bytes()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    study(out := tmp_path_factory.mktemp("stored"), {"logs": ["hopped"]}, drifts=(0.4, -9, 0, 0.1))
    return out


@settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.generate])
@given(series_every=st.sampled_from([0, 2, 4, 6]), defaults=st.booleans(), logs=st.sampled_from([[], ["hopped"]]))
def test_the_tables_are_those_of_fresh_runs(stored, tmp_path_factory, series_every, defaults, logs):
    reused, fresh = tmp_path_factory.mktemp("reused"), tmp_path_factory.mktemp("fresh")
    measure = NEW | {"series_every": series_every, "default_reducers": defaults, "logs": logs}
    (offer,) = study(reused, measure, drifts=(0, 0.7, -9, 0.4), reuse=stored)
    study(fresh, measure, drifts=(0, 0.7, -9, 0.4))
    assert (offer.runs, offer.is_remeasured) == (8, True)  # neither the new level nor the runs with a NaN
    assert_same(reused, fresh)
    if logs:
        pd.testing.assert_frame_equal(*(pd.read_parquet(next(out.rglob("*.parquet"))) for out in (reused, fresh)))


def test_a_search_takes_them_and_they_verify(stored, tmp_path):
    search = {
        "algorithm": "random",
        "max_evaluations": 3,
        "batch_size": 3,
        "objective": {"column": "Hops:poisson", "goal": "minimize"},
        "space": [{"param": "drift", "values": [0, 0.1, 0.4]}],
    }
    (offer,) = study(tmp_path / "reused", NEW, search=search, reuse=stored)
    study(tmp_path / "fresh", NEW, search=search)
    assert offer.runs == 12
    assert_same(tmp_path / "reused", tmp_path / "fresh")
    assert (tmp_path / "reused/best.csv").read_bytes() == (tmp_path / "fresh/best.csv").read_bytes()
    subcommand(f"verify {tmp_path}/reused --models {__file__}")


def test_runs_of_other_software_are_computed_again_in_part(stored, tmp_path):
    old = shutil.copytree(stored, tmp_path / "old")
    text = (old / "manifest.json").read_text()
    (old / "manifest.json").write_text(text.replace(platform.python_version(), "3.0.0"))
    (offer,) = study(tmp_path / "new", NEW | {"series_every": 4}, reuse=old)
    assert offer.runs == 8
    assert [check.runs for check in henad.load(tmp_path / "new").manifest.extensions.checks] == [8]


@pytest.mark.parametrize(
    ("there", "here", "reason"),
    [
        ({"series_every": 4}, NEW, "do not hold every sample"),
        ({}, {"stats_every": 1}, "do not hold every sample"),
        ({}, {"logs": ["hopped"]}, "does not have these logs"),
    ],
)
def test_what_the_series_lack_is_named(there, here, reason, tmp_path):
    study(tmp_path / "old", there)
    (offer,) = study(None, here, reuse=tmp_path / "old")
    assert offer.runs == 0
    assert reason in offer.reason
