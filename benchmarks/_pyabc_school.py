"""Times pyABC on the work of `inference.py`: `python benchmarks/_pyabc_school.py FOLDER...`.

pyABC's own Python runs this file, and finds henad and what it needs in the folders. The model is compiled once, and
built again for each run, which is quicker than a new `Simulation`. It prints the seconds of the inference alone.
"""

import os
import sys
import tempfile
import time

import numpy as np
import pyabc


def seconds() -> float:
    from benchmarks._boarding_school import IN_BED, MODEL, PARTICLES, PRIORS, STEPS_A_DAY, TOLERANCE
    from henad.engine.executor import Resources
    from henad.engine.opening import open_stepper
    from henad.explore.models import available_models
    from henad.model.base import Build, checked_build

    model = available_models([str(MODEL)]).named("school")
    schema = model.schema()
    stepper = open_stepper(model, checked_build(model, Build()), [], Resources(1))
    defaults = dict(zip((param.id for param in schema.params), schema.values({}), strict=True))
    stepper.build(list(defaults.values()), 0, [])

    def simulate(params: dict[str, float]) -> dict[str, np.ndarray]:
        stepper.build(list((defaults | dict(params)).values()), int.from_bytes(os.urandom(8)), [])
        in_bed = np.empty(len(IN_BED))
        for day in range(len(IN_BED)):
            stepper.advance((day + 1) * STEPS_A_DAY)
            in_bed[day] = stepper.sample()[0][0]
        return {"in_bed": in_bed}

    def rmse(run: dict[str, np.ndarray], observed: dict[str, np.ndarray]) -> float:
        return float(np.sqrt(np.mean((run["in_bed"] - observed["in_bed"]) ** 2)))

    prior = pyabc.Distribution(**{name: pyabc.RV("uniform", low, high - low) for name, (low, high) in PRIORS.items()})
    with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
        began = time.perf_counter()
        inference = pyabc.ABCSMC(simulate, prior, rmse, population_size=PARTICLES)
        inference.new(f"sqlite:///{folder}/history.db", {"in_bed": np.array(IN_BED, float)})
        inference.run(minimum_epsilon=TOLERANCE)
        return time.perf_counter() - began


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    print(seconds())
