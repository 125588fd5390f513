"""A user's model, from its file to the tables."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from henad.compiler.cache import cache_directory
from tests.support import HENAD_CLI, ROOT, cli, rows, tables, words

MODEL = """\
import henad
from rates import BOOST

class Flaky(henad.GridModel):
    id = "flaky"
    cell = int
    grid_width = grid_height = 3
    p = henad.Float(0.2)
    stats = {"Total": lambda cell: cell}

    def init(self, rng):
        return rng.randrange(10)

    def step(self, cell):
        if self.tick == 5 and self.p > 0.5:
            raise ValueError("too hot")
        return cell + BOOST

    @henad.action
    def idle(self, cell, rng):
        return cell + (rng.random() > 1)
"""
PLAIN = """\
import os, signal
import henad

print("loading")

class Loud(henad.PlainModel):
    id = "loud"
    fate = henad.Choice(["live", "crash", "killed"])
    stats = {"Level": "level"}

    def init(self, rng):
        self.level = rng.random()

    def step(self, rng):
        print("stepping")
        os.write(1, b"raw\\n")
        self.level += rng.random()
        if self.tick == 2 and self.fate == "crash":
            os._exit(9)
        if self.fate == "killed" and not os.path.exists("spared"):
            os.kill(os.getpid(), signal.SIGKILL)
"""
FLAKY = "--models flaky.py flaky --reps 2 --steps 8"


@pytest.fixture(autouse=True)
def study_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"flaky.py": MODEL, "rates.py": "BOOST = 1\n", "loud.py": PLAIN}.items():
        Path(name).write_text(text)


def start(arguments, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*HENAD_CLI, *words(arguments)], env=environment, text=True, **pipes)


def finish(process, status=0):
    out, err = process.communicate()
    assert process.returncode == status, err
    return out, err


def test_a_run_that_raises_fails_alone_compiled_or_not():
    cli(FLAKY, "--vary p=0.2,0.8 --out compiled", status=3)
    cli(FLAKY, "--vary p=0.2,0.8 --out python --no-jit", status=3)
    note = "while stepping the simulation, the simulation panicked: ValueError: too hot (flaky.py:16)"
    ends = [(row["status"], row["ticks"], row["note"]) for row in rows("compiled/runs.csv")]
    assert ends == [("ok", "8", "")] * 2 + [("panicked", "5", note)] * 2
    assert tables("python") == tables("compiled")


def test_replicates_differ_and_an_idle_action_changes_nothing():
    cli(FLAKY, "--seed 42 --out plain")
    cli(FLAKY, "--seed 42 --act idle@3 --out idle")
    assert len({row["Total:final"] for row in rows("plain/runs.csv")}) == 2
    assert rows("idle/series.csv") == rows("plain/series.csv")


def test_an_edited_helper_is_neither_served_stale_nor_pooled():
    cli(FLAKY, "--out before")
    Path("rates.py").write_text("BOOST = 2\n")
    assert "changed" in cli(FLAKY, "--out before --resume", status=1).err
    finish(start(f"{FLAKY} --out after"))
    before, after = ([float(row["Total:final"]) for row in rows(f"{out}/runs.csv")] for out in ("before", "after"))
    assert after == [total + 9 * 8 for total in before]


def test_an_edit_to_a_comment_or_to_data_compiles_nothing_and_is_seen():
    text = MODEL.replace("    p = ", '    gains = henad.DataFile("gains.csv")\n    p = ')
    text = text.replace("+ BOOST", "+ BOOST + int(self.gains.sum()) + len(self.gains)")

    def run(comment, gains):
        Path("flaky.py").write_text(comment + text)
        Path("rates.py").write_text(comment + "BOOST = 1\n")
        Path("gains.csv").write_text(gains)
        err = finish(start(f"{FLAKY} --vary p=0.2,0.8 --out o{len(gains)}"), status=3)[1]
        runs = rows(f"o{len(gains)}/runs.csv")
        return err, float(runs[0]["Total:final"]), runs[-1]["note"]

    _, before, _ = run("", "1\n2\n")
    err, after, note = run("# A comment\n\n", "1\n2\n7\n")
    assert "compiling" not in err
    assert after == before + 9 * 8 * (7 + 1)
    assert note.endswith("(flaky.py:19)")


def test_a_recursive_helper_works_in_one_process_after_another():
    Path("rates.py").write_text("def depth(n):\n    if n == 0:\n        return 0\n    return 1 + depth(n - 1)\n")
    Path("flaky.py").write_text(MODEL.replace("import BOOST", "import depth").replace("BOOST", "depth(3)"))
    cli(FLAKY, "--out first")
    finish(start(f"{FLAKY} --out second"))
    assert tables("second") == tables("first")
    assert {float(row["Total:final"]) - float(row["Total:min"]) for row in rows("first/runs.csv")} == {9 * 8 * 3}


def test_a_mistake_is_one_short_message_and_nothing_is_written():
    Path("flaky.py").write_text(MODEL.replace("self.p >", "self.q >"))
    err = cli(FLAKY, "--out o", status=1).err
    assert "Error: flaky.py:15: Flaky: unknown attribute 'q'" in err
    assert len(err.splitlines()) < 5
    Path("flaky.py").write_text("import random\n" + MODEL.replace("rng.randrange", "random.randrange"))
    for flags in ("--out o", "--out o --no-jit"):
        assert "flaky.py:13: randrange ignores the run's seed" in cli(FLAKY, flags, status=1).err
    assert not Path("o").exists()


def test_cold_starts_together_and_a_damaged_cache(tmp_path):
    """The engine's own code is linked into the cache first, so that only the model's is compiled eight times."""
    cli("sir --set grid_width=4 --set grid_height=4 --steps 1 --out warm")
    cache = tmp_path / "cache" / "compiled"
    cache.mkdir(0o700, parents=True)
    for file in cache_directory().iterdir():
        (cache / file.name).symlink_to(file)
    Path("flaky.py").write_text(MODEL.replace("tick == 5", f"tick == {time.time_ns()}"))
    for process in [start(f"{FLAKY} --out o{n}", HENAD_CACHE_DIR=str(cache.parent)) for n in range(8)]:
        finish(process)
    assert all(tables(f"o{n}") == tables("o0") for n in range(8))

    own = [file for file in cache.iterdir() if not file.is_symlink()]
    assert own
    own[0].write_bytes(own[0].read_bytes()[:100])
    finish(start(f"{FLAKY} --out damaged", HENAD_CACHE_DIR=str(cache.parent)))
    assert tables("damaged") == tables("o0")
    assert "compiling" not in finish(start(f"{FLAKY} --out warm2", HENAD_CACHE_DIR=str(cache.parent)))[1]


def test_no_home_to_write_a_cache_in(tmp_path):
    (home := tmp_path / "a_file").touch()
    finish(start(f"{FLAKY} --threads 1 --out homeless", HOME=str(home), XDG_CACHE_HOME="", HENAD_CACHE_DIR=""))
    cli(FLAKY, "--out usual")
    assert tables("homeless") == tables("usual")


def test_a_plain_model_prints_crashes_and_is_killed():
    sweep = "--models loud.py loud --vary fate=all --steps 4 --threads 1 --json --out o"
    out, err = finish(start(sweep), status=1)
    assert "a worker process was ended by SIGKILL" in err
    assert "killed" not in [row["fate"] for row in rows("o/runs.csv")]
    Path("spared").touch()
    out, err = finish(start(f"{sweep} --resume"), status=3)
    assert all("kind" in json.loads(line) for line in out.splitlines())
    assert {"loading", "stepping", "raw"} <= set(err.split())
    assert [(row["status"], row["ticks"]) for row in rows("o/runs.csv")] == [
        ("ok", "4"),
        ("panicked", "2"),
        ("ok", "4"),
    ]
    assert '"explore_run"' not in finish(start(f"{sweep} --resume"), status=3)[0]


def test_the_ir_is_shown_only_when_asked_for():
    arguments = ("--models", ROOT / "examples/forest_fire.py", "forest_fire --steps 1")
    assert "# forest_fire.py:" in cli(*arguments, "--show-ir").err
    assert "# forest_fire.py:" not in cli(*arguments).err
