"""Times Starsim on the work of `epidemics.py`: `python benchmarks/_starsim_epidemics.py sis|sir`.

Starsim's own Python runs this file. It prints the seconds of 100 steps, after a small run that fills Starsim's caches.
"""

import sys
import time

import starsim


def seconds(disease: str, people: int) -> float:
    if disease == "sis":
        demographics = [starsim.Births(), starsim.Deaths()]
        parts = {"diseases": starsim.SIS(), "networks": starsim.RandomNet(), "demographics": demographics}
    else:
        parts = {"diseases": starsim.SIR(), "networks": starsim.StaticNet(n_contacts=10)}
    simulation = starsim.Sim(n_agents=people, **parts, start=2000, dur=99, dt=1, rand_seed=1, verbose=0)
    simulation.init()
    began = time.process_time()
    simulation.run()
    return time.process_time() - began


if __name__ == "__main__":
    seconds(sys.argv[1], 2000)
    print(seconds(sys.argv[1], {"sis": 50_000, "sir": 100_000}[sys.argv[1]]))
