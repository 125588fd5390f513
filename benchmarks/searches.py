"""A search against the peer, and how its cost grows with the number of candidates."""

import functools
import shlex
import tempfile
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import BASELINE, OURS, Program, Timer, run

SPECS = Path(__file__).parents[1] / "specs"


@functools.cache
def example(name: str, evaluations: int, steps: int | None) -> tempfile.TemporaryDirectory[str]:
    """A folder with an example spec at another budget. With few steps, the method's own work is what shows."""
    folder = tempfile.TemporaryDirectory(prefix="henad-benchmark-")
    changes = {"max_evaluations": evaluations, **({} if steps is None else {"steps": steps})}
    lines = (line.partition(" = ") for line in (SPECS / f"sir_search_{name}.toml").read_text().splitlines())
    text = "".join(f"{key}{equals}{changes.get(key, value)}\n" for key, equals, value in lines)
    Path(folder.name, "spec.toml").write_text(text)
    return folder


def search(program: Program, name: str, evaluations: int, steps: int | None = None, *, resume: bool = False) -> Timer:
    def seconds() -> float:
        folder = Path(example(name, evaluations, steps).name)
        spec, kept = (shlex.quote(str(folder / part)) for part in ("spec.toml", "kept"))
        if resume and not (folder / "kept").exists():
            run(program, f"--spec {spec} --out {kept}")
        return run(program, f"--spec {spec} " + (f"--resume --out {kept}" if resume else "--out {out}"))[0]

    return Timer(program.label if steps is None else f"{evaluations:,} evaluations", seconds)


def growth(name: str, *, resume: bool = False) -> Case:
    timers = (search(OURS, name, evaluations, 5, resume=resume) for evaluations in (48_000, 4_800))
    work = f"{'Resume of a finished' if resume else 'A'} `{name}` search of 48,000 evaluations with 5-step runs"
    label = f"{name}-{'resume' if resume else 'growth'}"
    return Case(label, work, next(timers), next(timers), target=10, at_most=True, rounds=2, warm_up=False)


CASES = [
    Case(
        "genetic",
        "The genetic example with 9,600 evaluations, whole process, all cores",
        search(OURS, "genetic", 9600),
        search(BASELINE, "genetic", 9600),
        target=2,
        rounds=1,
    ),
    growth("genetic"),
    growth("pse"),
    growth("genetic", resume=True),
]
