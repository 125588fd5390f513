"""The package as pip installs it, with only its declared dependencies, outside any checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.workflow.project import ROOT

pytestmark = pytest.mark.install

# Root would write to read-only folders all the same.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def call(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for arguments in (["init"], ["add", "."], ["commit", "--message=All files"]):
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "my venv"
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder


def install(venv, source):
    pip = [sys.executable, "-m", "pip", "--python", venv]
    call(*pip, "uninstall", "--yes", "henad")
    call(*pip, "install", "--no-compile", "--constraint", ROOT / "envs" / "requirements.txt", source)


def run_a_new_study(venv, home, folder):
    """Returns the study's folder."""
    options = {"env": {"PATH": f"{venv}/bin:{os.defpath}", "HOME": str(home)}, "cwd": folder}
    assert "cd study && snakemake" in call(*UNPRIVILEGED, "henad", "init", "study", **options)
    options["cwd"] = study = folder / "study"
    assert "120 runs, 120 ok" in call(*UNPRIVILEGED, "snakemake", "--cores", "2", **options).splitlines()[-1]
    assert "<svg" in (study / "results" / "rumour" / "report.html").read_text()
    assert ["compiling" in log.read_text() for log in study.glob("logs/rumour/*/shard-*.log")].count(True) == 1
    assert "Job stats" in call(*UNPRIVILEGED, "snakemake", "--profile", "profiles/slurm", "-nF", **options)
    return study


def test_from_a_git_url(repository, venv, tmp_path):
    install(venv, f"git+{repository.as_uri()}")
    (tmp_path / "home").mkdir()
    study = run_a_new_study(venv, tmp_path / "home", tmp_path)
    assert not (study / ".snakemake" / "cache").exists()


def test_from_a_wheel_read_only_and_without_a_writable_home(repository, venv, tmp_path):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
    install(venv, *tmp_path.glob("henad-*.whl"))
    assert list(venv.glob("lib/*/site-packages/henad/py.typed"))
    (tmp_path / "home").mkdir()
    call("chmod", "-R", "a-w", venv, tmp_path / "home")
    try:
        run_a_new_study(venv, tmp_path / "home", tmp_path)
    finally:
        call("chmod", "-R", "u+w", venv)
    assert not list((tmp_path / "home").iterdir())
