"""The package as pip installs it, with only its declared dependencies, outside any checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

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


def as_a_user(venv, home, folder):
    return {"env": {"PATH": f"{venv}/bin:{os.defpath}", "HOME": str(home)}, "cwd": folder}


def run_a_new_study(venv, home, folder):
    """Returns the study's folder."""
    options = as_a_user(venv, home, folder)
    assert "cd study && snakemake" in call(*UNPRIVILEGED, "henad", "init", "study", **options)
    options["cwd"] = study = folder / "study"
    assert "120 runs, 120 ok" in call(*UNPRIVILEGED, "snakemake", "--cores", "2", **options).splitlines()[-1]
    assert "<svg" in (study / "results" / "rumour" / "report.html").read_text()
    assert ["compiling" in log.read_text() for log in study.glob("logs/rumour/*/shard-*.log")].count(True) == 1
    assert "Job stats" in call(*UNPRIVILEGED, "snakemake", "--profile", "profiles/slurm", "-nF", **options)
    return study


def step_a_model_in_the_app(browser, venv, home, study):
    command = [*UNPRIVILEGED, "henad", "app", "--no-browser", "--port", "0", "specs/rumour.py"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **as_a_user(venv, home, study)) as app,
        browser.new_page() as page,
    ):
        try:
            page.set_default_timeout(120_000)
            page.goto(app.stdout.readline())
            expect(page.locator(".clock")).to_contain_text("Tick 0")
            page.get_by_role("button", name="Step", exact=True).click()
            expect(page.locator(".clock")).to_contain_text("Tick 1")
        finally:
            app.terminate()


def test_from_a_git_url(repository, venv, tmp_path, browser):
    install(venv, f"git+{repository.as_uri()}")
    (tmp_path / "home").mkdir()
    study = run_a_new_study(venv, tmp_path / "home", tmp_path)
    assert not (study / ".snakemake" / "cache").exists()
    step_a_model_in_the_app(browser, venv, tmp_path / "home", study)


def test_from_a_wheel_read_only_and_without_a_writable_home(repository, venv, tmp_path, browser):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
    install(venv, *tmp_path.glob("henad-*.whl"))
    assert list(venv.glob("lib/*/site-packages/henad/py.typed"))
    (tmp_path / "home").mkdir()
    call("chmod", "-R", "a-w", venv, tmp_path / "home")
    try:
        study = run_a_new_study(venv, tmp_path / "home", tmp_path)
        step_a_model_in_the_app(browser, venv, tmp_path / "home", study)
    finally:
        call("chmod", "-R", "u+w", venv)
    assert not list((tmp_path / "home").iterdir())
