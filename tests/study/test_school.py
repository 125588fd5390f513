"""The study that `make run` runs, with fewer particles and draws. docs/school.md says what it shows."""

import shutil

import pytest
import yaml

import henad
from tests.report.drawn import drawn
from tests.support import ROOT


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("school")
    shutil.copytree(ROOT / "specs", folder / "specs")
    for study in yaml.safe_load((ROOT / "config/config.yaml").read_text())["studies"]:
        spec = folder / study["spec"]
        spec.write_text(spec.read_text().replace("particles = 800", "particles = 100").replace("= 500", "= 100"))
        henad.run(spec, folder / "results" / spec.stem)
    return folder / "results"


def test_the_posteriors_band_covers_the_counts_and_follows_the_peak(results):
    calibration = henad.load(results / "school_calibration")
    band = drawn(calibration)["predictive In bed:negative_binomial"].rows
    assert len(band) == 14 and band["observed"].between(band["low"], band["high"]).all()
    assert band["value"].max() == pytest.approx(298, rel=0.1)
    posterior = calibration.posterior
    assert posterior["immune_share"] @ posterior["weight"] == pytest.approx(1 - 512 / 763, abs=0.03)


def test_a_measure_must_be_both_strong_and_early(results):
    table = henad.load(results / "school_scenarios").scenarios.set_index(["output", "scenario"])
    assert table["mean"]["Cases:final", "No measures"] == pytest.approx(512, rel=0.05)
    _, half, early, late, vaccine = table["averted"]["Cases:final"]
    assert max(half, late) < 15 and 40 < early < 70 < vaccine
    assert table["averted"]["In bed:max"].iloc[1] > 2 * half
