"""Times our side of `town.py`: `python benchmarks/_town.py FOLDER`, where the folder has the model and its people.

It prints the seconds to read the people, make tick 0 and run 60 days with all stats. A first run has loaded the code.
"""

import sys
import time
from pathlib import Path

import henad
from henad.model.base import Model


def seconds_to_read(folder: Path) -> float:
    began = time.process_time()
    people = henad.Table(folder / "people.csv").read()
    for name in ("age", "home", "school", "work"):
        people[name]
    return time.process_time() - began


def seconds_to_run(model: type[Model]) -> float:
    began = time.process_time()
    list(henad.Simulation(model, seed=1, threads=1).samples(60))
    return time.process_time() - began


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    town = henad.load_models(folder / "town.py")["town"]
    seconds_to_run(town)
    print(seconds_to_read(folder) + seconds_to_run(town))
