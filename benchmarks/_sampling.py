"""Steps and samples a model in turn, and prints the seconds spent in one of the two: FILE ID TICKS step|sample."""

import sys
import time

import henad

if __name__ == "__main__":
    file, id, ticks, part = sys.argv[1:]
    simulation = henad.Simulation(henad.load_models(file)[id], seed=1, threads=1)
    simulation.sample()
    seconds = {"step": 0.0, "sample": 0.0}
    for _ in range(int(ticks)):
        for name in seconds:
            began = time.perf_counter()
            getattr(simulation, name)()
            seconds[name] += time.perf_counter() - began
    print(seconds[part])
