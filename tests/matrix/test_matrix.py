"""Every kind of model, by every kind of study, by library, command line and workflow. `-k` picks any slice."""

import functools

import numpy as np
import pytest

import henad
from tests.engine.gpu.support import adapter as adapter
from tests.matrix.kinds import MODELS, REPLICATES, STEPS, STUDIES, write_studies
from tests.support import cli, rows, subcommand, tables
from tests.workflow.project import Project

pytestmark = pytest.mark.matrix

# A model's tests share its studies, so one process takes them all.
KINDS = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in MODELS]
WITH_QUICK_SWEEP = [pytest.param(name, marks=[pytest.mark.quick] * (name == "sweep")) for name in STUDIES]
each_study = pytest.mark.parametrize("study", STUDIES)


class Studies:
    """Those of one model. Each is computed when a test first asks for it."""

    def __init__(self, model, parent):
        self.model, self.project = model, Project(parent)
        self.folder = self.project.folder
        self.model_file = self.folder / "models" / model.file if model.file else None
        write_studies(self.folder, model)
        self.by_library = functools.cache(self._by_library)

    @functools.cached_property
    def workflows_results(self):
        """One Snakemake runs all the studies."""
        entries = [{"spec": f"{study}.toml", "shards": 1 if study == "calibration" else 2} for study in STUDIES]
        self.project.configure(studies=entries, allow_software_gpu=True)
        self.project.run(spec=None, shards=None)
        return self.folder / "results"

    def _by_library(self, study):
        out = self.folder / "library" / study
        henad.run(self.folder / f"{study}.toml", out, threads=1)
        subcommand("summarize", out)
        return out

    def assert_as_by_library(self, study, directory):
        """The tables are the library's, there is a report, and the leaders are confirmed if there can be any."""
        assert tables(directory) == tables(self.by_library(study))
        assert "<svg" in (directory / "report.html").read_text()
        if STUDIES[study](self.model).has_objective:
            leaders = rows(directory / "confirmation" / "leaders.csv")
            best = rows(directory / "best.csv")
            assert [leader["candidate_id"] for leader in leaders] == [row["candidate_id"] for row in best[:5]]
            assert {(leader["confirmed_replicates"], leader["confirmed_failed"]) for leader in leaders} == {("64", "0")}


@pytest.fixture(scope="module", params=KINDS)
def studies(request, tmp_path_factory):
    model = MODELS[request.param]
    studies = Studies(model, tmp_path_factory.mktemp(request.param))
    yield studies
    studies.project.close()


@pytest.fixture(autouse=True)
def adapter_for_a_gpu_model(studies, request):
    if studies.model.gpu:
        request.getfixturevalue("adapter")


@each_study
def test_library(studies, study):
    model, runs = studies.model, henad.load(studies.by_library(study)).runs
    assert list(runs["status"]) == ["ok"] * STUDIES[study](model).configs * REPLICATES
    finals = runs[f"{model.column}:final"]
    assert np.corrcoef(runs[model.param], finals)[0, 1] > 0.7

    offered = henad.load_models(studies.model_file) if model.file else henad.built_in_models()
    params = {**model.set, model.param: runs[model.param].iloc[-1]}
    simulation = henad.Simulation(offered[model.id], params, seed=int(runs["seed"].iloc[-1]))
    simulation.step(STEPS)
    assert simulation.sample()[model.column] == finals.iloc[-1]


@pytest.mark.parametrize("study", WITH_QUICK_SWEEP)
def test_command_line(studies, study):
    out = studies.folder / "command_line" / study
    models = ("--models", studies.model_file) if studies.model_file else ()
    cli("--threads 2 --spec", studies.folder / f"{study}.toml", "--out", out)
    if STUDIES[study](studies.model).has_objective:
        subcommand("confirm --threads 2", out, *models)
    subcommand("verify", out, *models)
    subcommand("summarize", out)
    subcommand("report", out)
    studies.assert_as_by_library(study, out)


@each_study
def test_workflow(studies, study):
    studies.assert_as_by_library(study, studies.workflows_results / study)
