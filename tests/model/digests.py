"""Prints the digests of models with many kinds of constant. It needs no pytest, so that any Python can run it."""

import hashlib
import json
import linecache
import sys
from pathlib import Path

import henad
from henad.loading.identity import model_digest

MODEL = """\
import abc, atexit, collections, contextlib, dataclasses, datetime, enum, fractions, functools, itertools, logging
import os, queue, random, re, struct, tempfile, threading, typing, weakref
from pathlib import Path
import numpy as np
from numpy import abs, exp
import henad
N = int(os.environ.get("TEST_N", "1"))
HERE = Path(__file__).resolve().parent
{}
class M(henad.PlainModel):
    id = "m"
    stats = dict(v="v")
    def init(self): self.v = X
    def step(self): pass
"""

# `tests/pinned/digests.json` has all the digests. Those of these files are what 0.2.0 gave, on Python 3.11.
SPELLED_OUT = {
    "the folder": "X = HERE",
    "paths": "NAME = 'soil'\nX = [HERE.parent / 'maps' / f'{NAME}.csv', Path('rates.txt'), Path.home()]",
    "a class's path": "class X:\n folder = HERE / 'maps'\n soil = folder / 'soil.csv'",
    "a pattern": "X = re.compile('a+', re.I | re.ASCII)",
    "ufuncs": "LINK = np.log\ndef X(a): return np.exp(a), np.abs(a), exp(a), abs(a), LINK(a), np.add.reduce(a)",
    "generators": "A = np.random.default_rng(1)\nB = random.Random(2)\n@functools.cache\ndef X(): return A, B",
    "a default": "RATE = 0.5\nX = collections.defaultdict(lambda: RATE), collections.defaultdict(list)",
    "an enum": "class A(enum.IntEnum):\n B = 1\n def twice(self): return 2 * np.sqrt(self + A.B)\nX = A.B",
    "a flag": "class X(enum.Flag):\n A = 1\n B = 2",
    "a named tuple": (
        "class A(typing.NamedTuple):\n a: int\n b: float = 2.0\nX = A(1), collections.namedtuple('B', 'b')"
    ),
    "locks": "LOCK = threading.Lock()\ndef X(): return LOCK, threading.Lock(), logging.getLogger()",
    "a counter": "X = itertools.count(3), fractions.Fraction(1, 3), datetime.date(2020, 1, 1)",
    "annotations": "class X(abc.ABC):\n a: int | None\n b: typing.ClassVar[list[int]]\n c: typing.Literal[1]",
}
# For these, its digest depended on the version of Python.
VERSIONED = {
    "a dataclass": "@dataclasses.dataclass(frozen=True, order=True)\nclass A:\n a: int = 3\nX = A()",
    "a cached property": "class X:\n @functools.cached_property\n def a(self): return [N + a for a in (1, 2)]",
    "a context manager": "@contextlib.contextmanager\ndef X(): yield f'{N!r:>{N}} and {N}'",
    "optional fields": "class X:\n a: typing.Optional[int]\n b: typing.List['X']",
    "an event": "X = threading.Event(), queue.Queue()",
    "lambdas": "X = lambda: 1, lambda a, *b: (lambda: a), lambda a: 1 if a else 2",
}


def write(folder, constants):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "m.py").write_text(MODEL.format(constants))
    return folder / "m.py"


def digest_of_cell(constants):
    """As in a notebook, which has no file but tells `linecache` its cells."""
    text = MODEL.format(constants).replace("Path(__file__).resolve().parent", "Path('/study')")
    file, names = f"<cell {hashlib.sha256(text.encode()).hexdigest()}>", {"__name__": "notebook"}
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), names)
    return model_digest(names["M"])


def digests(folder):
    cases = SPELLED_OUT | VERSIONED
    found = {name: model_digest(henad.load_models(write(folder, text))["m"]) for name, text in cases.items()}
    return found | {f"{name}, in a cell": digest_of_cell(text) for name, text in cases.items()}


if __name__ == "__main__":
    print(json.dumps(digests(Path(sys.argv[1]))))
