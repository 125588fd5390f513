"""Runs the commands in this process, and reads what they wrote."""

import contextlib
import csv
import io
import json
import os
import shlex
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import henad.cli
from henad.cli.exit import exit_status
from henad.cli.subcommands import henad as subcommands

ROOT = Path(__file__).parents[1]
HENAD_CLI = [sys.executable, "-m", "henad.cli"]
SMALL = "sir --set grid_width=16 --set grid_height=16"
TIMING = ("build_ms", "wall_ms", "steps_per_s")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def lines(self, kind=None):
        parsed = map(json.loads, self.out.splitlines())
        return [line for line in parsed if kind in (None, line["kind"])]


def words(*parts):
    """A string is split as a shell would split it, and a path stays whole."""
    return [word for part in parts for word in (shlex.split(part) if isinstance(part, str) else [os.fspath(part)])]


def wait_until(condition, limit_s=120):
    """Gives the condition's first true value. The limit is only there to end a test that would hang."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def _captured(call, expected):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        result = Result(call(), out.getvalue(), err.getvalue())
    assert expected in (None, result.status), result
    return result


def cli(*parts, status=0, **host):
    """`henad-cli`. Checks the exit status, unless `status` is None."""
    return _captured(lambda: henad.cli.run(arguments=words(*parts), **host), status)


def subcommand(*parts, status=0):
    """`henad`."""
    return _captured(lambda: exit_status(subcommands, words(*parts), "henad"), status)


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return [{key: cell for key, cell in row.items() if key not in TIMING} for row in csv.DictReader(file)]


def tables(directory):
    """Every table, without the timing columns."""
    return {path.name: rows(path) for path in sorted(Path(directory).glob("*.csv"))}


def manifest(directory):
    return json.loads((Path(directory) / "manifest.json").read_text())


def forget_table_hashes(directory):
    """As in a directory that is unfinished, or from an older version."""
    fields = manifest(directory)
    del fields["extensions"]["tables"]
    (Path(directory) / "manifest.json").write_text(json.dumps(fields))


def snapshot(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def computed(result):
    """The ids of the runs that a command with --json computed."""
    return [line["run_id"] for line in result.lines("explore_run")]
