"""Compares generated programs, compiled for the CPU and on the GPU. Exits with 1 if any has a fault."""

import argparse
import contextlib
import itertools
import logging
import math
import multiprocessing
import multiprocessing.connection
import sys
import time
import warnings
from collections import Counter

import pytest

from henad.compiler.routines import load_runtime
from henad.engine.gpu.adapters import find_adapter
from henad.limits import usable_cpus
from tests.compiler.fuzzing.devices import FORMATTING, verdict
from tests.compiler.fuzzing.oracle import Verdict
from tests.compiler.fuzzing.programs import program
from tests.compiler.gpu.support import hide_doubles

_MOST_SECONDS = 300  # for one program
_PER_PROCESS = 100  # a device keeps its shaders


def _serve(write, pipe):
    """After the fork, it opens a device of its own."""
    warnings.simplefilter("ignore")
    logging.disable()
    with contextlib.suppress(EOFError):
        while True:
            seed = pipe.recv()
            pipe.send(verdict(write(seed), pauses_often=seed % 2 == 1))


class _Worker:
    def __init__(self, write):
        self.pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(target=_serve, args=(write, theirs))
        self._process.start()
        theirs.close()
        self.count = 0

    def begin(self, seed):
        self.seed, self.deadline, self.count = seed, time.monotonic() + _MOST_SECONDS, self.count + 1
        self.pipe.send(seed)

    def verdict(self):
        """None while it is at work."""
        if not self.pipe.poll():
            return Verdict("fault", "hangs") if time.monotonic() > self.deadline else None
        try:
            return self.pipe.recv()
        except EOFError:
            self._process.join()
            return Verdict("fault", f"crashes: {self._process.exitcode}")

    def end(self):
        self._process.kill()
        self._process.join()


def verdicts(write, seeds, processes, seconds):
    """Each seed with its verdict, as they come. Those that are not done in time are left out."""
    seeds, deadline, workers = iter(seeds), time.monotonic() + seconds, []
    try:
        for seed in itertools.islice(seeds, processes):
            workers.append(_Worker(write))
            workers[-1].begin(seed)
        while workers and time.monotonic() < deadline:
            multiprocessing.connection.wait([worker.pipe for worker in workers], 0.5)
            for worker, found in [(each, found) for each in workers if (found := each.verdict())]:
                yield worker.seed, found
                seed = next(seeds, None)
                if seed is None or found.kind == "fault" or worker.count == _PER_PROCESS:  # a fault may spoil it
                    worker.end()
                    workers.remove(worker)
                    if seed is None:
                        continue
                    workers.append(worker := _Worker(write))
                worker.begin(seed)
    finally:
        for worker in workers:
            worker.end()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.compiler.fuzzing.gpu", description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--longest", type=int, default=1000, help="in characters. Short programs compile sooner")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--processes", type=int, default=usable_cpus(), help="each opens the device")
    parser.add_argument("--verbose", action="store_true", help="also show the programs that were not compared")
    parser.add_argument("--without-doubles", action="store_true", help="open the device without 64-bit floats")
    options = parser.parse_args()
    if options.without_doubles:
        hide_doubles(pytest.MonkeyPatch())

    def write(seed):
        return program(seed, options.longest, FORMATTING)

    print(f"on {find_adapter().name}", flush=True)
    load_runtime()
    kinds, calls, began = Counter(), 0, time.monotonic()
    seeds = range(options.first, options.first + options.count)
    for seed, found in verdicts(write, seeds, options.processes, options.seconds):
        kinds[found.kind] += 1
        calls += found.calls
        if found.kind == "fault" or (options.verbose and found.detail):
            print(f"seed {seed}, {found.kind}: {found.detail}\n{write(seed)}", flush=True)
    tally = "".join(f", {kind}: {count}" for kind, count in sorted(kinds.items()))
    print(f"{kinds.total()} programs in {time.monotonic() - began:.0f} s. calls compared: {calls}{tally}")
    return int("fault" in kinds)


if __name__ == "__main__":
    sys.exit(main())
