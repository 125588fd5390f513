import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.builtin import built_in_models
from henad.explore.records import new_manifest
from henad.explore.request import Request
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from henad.store.manifest import read_manifest, write_manifest
from tests.support import ROOT, SMALL, cli, computed, manifest, rows, subcommand, tables

rates = st.floats(0, 1) | st.sampled_from(["0.10", "1e-3", 1, -0.0])
any_seed = st.integers(0, 2**63 - 1) | st.integers(0, 2**64 - 1).map(str)
factors = st.lists(
    st.one_of(
        st.fixed_dictionaries({"param": st.just("infection_rate"), "values": st.lists(rates, min_size=1, max_size=3)}),
        st.just({"action": 'a, "b"', "range": {"min": 1, "max": 9, "step": 4}}),
    ),
    min_size=1,
    max_size=2,
    unique_by=lambda factor: "param" in factor,
)
blocks = st.one_of(
    st.fixed_dictionaries({"factors": factors}),
    st.fixed_dictionaries(
        {"design": st.sampled_from(["lhs", "random"]), "samples": st.just(3), "factors": factors},
        optional={"design_seed": any_seed},
    ),
    st.just({"design": "table", "table_text": "GRID_WIDTH;infection_rate\r\n5;0,5\r\n"}),
)
kinds = st.lists(st.sampled_from(["max", "first <= 1e1", "mean@2..5"]), max_size=3)
specs = st.fixed_dictionaries(
    {"model": st.just("sir"), "action": st.just([{"id": "seed_outbreak", "name": 'a, "b"', "tick": 3}])},
    optional={
        "set": st.fixed_dictionaries({"recovery_rate": rates}),
        "run": st.fixed_dictionaries(
            {}, optional={"stop": st.just({"condition": "Infected<1e0"}), "timeout_s": st.floats(0, 9)}
        ),
        "measure": st.fixed_dictionaries(
            {"reducers": st.lists(st.fixed_dictionaries({"column": st.just("Infected"), "kinds": kinds}), max_size=2)},
            optional={"fit": st.just([{"column": "Infected", "ticks": [1, 2], "values": ["", 3]}])},
        ),
        "seeds": st.fixed_dictionaries({"root": any_seed, "streams": st.sampled_from(["keyed", "henad-0.3"])}),
        "block": st.lists(blocks, max_size=2),
        "execution": st.fixed_dictionaries({"concurrent": st.sampled_from(["auto", "3", 2])}),
    },
)


@given(tables=specs)
def test_a_spec_survives_the_trip_through_a_manifest(tmp_path, tables):
    model, spec = built_in_models()["sir"], Spec.from_dict(tables)
    plan = Plan(spec, model.schema())
    write_manifest(tmp_path, new_manifest(Request(spec=spec, model=model, out=tmp_path), plan))
    again = read_manifest(tmp_path).replan()
    assert (again.spec, again.plan_hash) == (plan.spec, plan.plan_hash)


@pytest.mark.parametrize("streams", ["keyed", "henad-0.3"])
def test_the_streams_are_known_after_henad_drops_the_extensions(tmp_path, streams):
    cli(SMALL, f"--steps 2 --streams {streams} --out", tmp_path)
    fields = manifest(tmp_path)
    del fields["extensions"]
    (tmp_path / "manifest.json").write_text(json.dumps(fields))
    assert read_manifest(tmp_path).full_spec().seeds.streams == streams


def test_a_newer_format_is_refused(tmp_path):
    cli(SMALL, "--steps 2 --out", tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({**manifest(tmp_path), "extensions": {"version": 99}}))
    assert "newer version" in cli(SMALL, "--steps 2 --resume --out", tmp_path, status=1).err


def test_results_of_henad_0_2_open_and_resume(tmp_path):
    recorded = ROOT.parent / "shared/vectors/henad-0.2.0-results"
    if not recorded.exists():
        pytest.skip("Henad's own results are not part of this repository")
    old = shutil.copytree(recorded, tmp_path / "old", copy_function=shutil.copyfile)
    old.chmod(0o755)
    subcommand("verify --all", old)
    study = f"{SMALL} --vary infection_rate=0.2,0.4 --act seed_outbreak@5 --steps 20 --stats-every 5 --seed 7 --reps 3"
    assert "--streams henad-0.3" in cli(study, "--resume --out", old, status=1).err
    resumed = cli(study, "--streams henad-0.3 --json --resume --out", old)
    assert computed(resumed) == [2, 5]
    assert [line["role"] for line in resumed.lines("explore_warning")] == ["engine"]
    assert manifest(old)["sessions"][0]["engine"]["commit"] == "773a7a5b"
    cli(study, "--streams henad-0.3 --out", tmp_path / "new")
    assert tables(old) == tables(tmp_path / "new")
    assert rows(old / "runs.csv")[:2] == rows(recorded / "runs.csv")[:2]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("seeds", "root"), -1),
        (("plan", "replicates"), 2**64),
        (("plan", "results_fingerprint"), "unknown"),
        (("model", "schema", "params", 0, "id"), None),
        (("spec", "measure", "stats_every"), 0),
        (("mode",), "search"),
    ],
)
def test_an_impossible_manifest_is_called_damaged(tmp_path, path, value):
    cli(SMALL, "--steps 2 --out", tmp_path)
    table = fields = manifest(tmp_path)
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    (tmp_path / "manifest.json").write_text(json.dumps(fields))
    assert "damaged" in cli("--merge", tmp_path, "--out", tmp_path / "merged", status=1).err
