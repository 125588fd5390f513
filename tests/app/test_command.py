import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from henad.app.browser import tunnel_command
from henad.app.start import Start, start_at
from tests.support import ROOT, SMALL, cli, subcommand, wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_argument_says_what_to_open(folder):
    cli(SMALL, "--steps 1 --out study")
    Path("broken.py").write_text("class")
    Path("spec.toml").write_text('model = "sir"')
    fire = ROOT / "examples/forest_fire.py"
    assert start_at("sir", [], "gpu") == Start(model="sir", device="gpu")
    assert start_at("broken.py", [], None) == Start(model=folder / "broken.py")
    assert start_at("spec.toml", [], None) == Start(spec=folder / "spec.toml")
    assert start_at("study/", [], None).given == [folder / "study"]
    assert start_at("forest_fire", [fire], None) == Start("forest_fire", files=(fire,))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sirr", "did you mean 'sir'?"),
        ("none.py", "there is no file or folder 'none.py'\n"),
        ("empty", "'empty' is not a result directory"),
        ("damaged", "manifest.json"),
        ("notes.txt", "neither a model's .py file nor a spec's .toml file"),
        ("wrong.toml", "wrong.toml"),
        ("sir --models none.py", "cannot read the model file"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_is_served(folder, arguments, message):
    for name in ("empty", "damaged"):
        Path(name).mkdir()
    for name in ("notes.txt", "wrong.toml", "damaged/manifest.json"):
        Path(name).write_text("[")
    result = subcommand("app --no-browser", arguments, status=1)
    assert message in result.err and not result.out


def test_a_port_in_use_is_refused(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}: it is in use" in subcommand(f"app --port {port}", status=1).err


def test_the_browser_gets_the_token_from_a_private_file(start_app, tmp_path):
    browser, noted = tmp_path / "browser", tmp_path / "arguments"
    browser.write_text(f'#!/bin/sh\necho "$@" > {noted}.new && mv {noted}.new {noted}\n')
    browser.chmod(0o755)
    app = start_app(flags=(), environment={"BROWSER": str(browser), "SSH_CONNECTION": "a 1 b 22"})
    wait_until(noted.exists)
    page = Path(urlsplit(noted.read_text().strip()).path)
    assert app.token not in noted.read_text() and app.address in page.read_text()
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert app.process.stdout.readline().startswith(f"ssh -N -L {app.port}:127.0.0.1:{app.port} ")

    app.process.send_signal(signal.SIGINT)
    assert app.process.wait(120) == 0 and not page.exists()


def test_a_jobs_node_is_reached_through_the_login_node(monkeypatch):
    monkeypatch.setenv("LOGNAME", "me")
    monkeypatch.setenv("SLURM_SUBMIT_HOST", "login1")
    monkeypatch.setattr(socket, "gethostname", lambda: "node7")
    assert tunnel_command("http://127.0.0.1:8123/secret/") == "ssh -N -L 8123:127.0.0.1:8123 -J me@login1 me@node7"


def test_help_loads_no_server():
    program = "import sys, henad.cli.commands.app; print({'panel', 'tornado', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "set()\n"
