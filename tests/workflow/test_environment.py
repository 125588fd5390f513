"""Jobs run the controller's henad under a matching Python, or stop."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

import henad
from henad.study.workflow import conda
from henad.study.workflow.environment import CONTROLLER
from tests.workflow.project import ROOT, sir, tables

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def test_the_conda_environment_has_the_packages_dependencies():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load(conda.TEMPLATE.read_text())["dependencies"][-1]["pip"]
    of_no_job = ("snakemake", "panel", "tomlkit")
    assert listed == [requirement for requirement in needed if not requirement.startswith(of_no_job)]


def test_the_conda_environment_is_pinned_to_the_controllers_versions(tmp_path):
    python, _, pip = yaml.safe_load(conda.CondaEnvironment.write(tmp_path).file.read_text())["dependencies"]
    assert python == f"python ={PYTHON}"
    pins = dict(line.split("==") for line in pip["pip"])
    assert pins["numba"] == importlib.metadata.version("numba")


def test_conda_jobs_follow_the_controller_to_another_henad(tmp_path, monkeypatch):
    """The environment's own Python has a henad too, as this one has."""
    newer = tmp_path / "newer" / "henad"
    newer.mkdir(parents=True)
    (newer / "__init__.py").write_text("__version__ = 'newer'")

    def version_in_a_job():
        python = conda.CondaEnvironment.write(tmp_path / "conda").python
        path = {"PATH": f"{sys.prefix}/bin:{os.defpath}"}
        return subprocess.check_output([*python, "-Pc", "import henad; print(henad.__version__)"], env=path, text=True)

    assert version_in_a_job() == f"{henad.__version__}\n"
    monkeypatch.setattr(conda, "PACKAGE", newer)
    assert version_in_a_job() == "newer\n"


@pytest.mark.parametrize("other", [f"henad 9.9 under Python {PYTHON}", f"henad {henad.__version__} under Python 3.9"])
@pytest.mark.workflow
def test_a_job_with_another_henad_or_python_than_its_controllers_stops(project, other):
    project.spec.write_text(sir())
    project.snakefile = project.folder / "Snakefile"
    project.snakefile.write_text(f"include: {str(ROOT / 'Snakefile')!r}\nos.environ[{CONTROLLER!r}] = {other!r}\n")
    ran = project.run("default", status=1)
    assert f"would run henad {henad.__version__} under Python {PYTHON}, but Snakemake runs {other}\n" in ran.text
    assert not list(project.work.glob("*/spec"))


@pytest.mark.workflow
def test_a_folder_in_which_conda_could_not_be_activated_is_refused(project):
    project.spec.write_text(sir())
    assert "Set --conda-prefix" in project.run("--software-deployment-method", "conda", status=1).last_line


@pytest.mark.install
@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not installed")
def test_a_study_runs_in_a_real_conda_environment(project, tmp_path):
    project.spec.write_text(sir())
    project.environment["PATH"] = os.environ["PATH"]
    ran = project.run("--software-deployment-method", "conda", "--conda-prefix", tmp_path / "conda")
    assert ran.text.count("Creating conda environment") == 1
    assert list(tmp_path.glob(f"conda/*/lib/python{PYTHON}/site-packages/numba"))
    assert tables(project.results) == tables(project.fresh())
