"""Times Covasim on the work of `town.py`: `python benchmarks/_covasim_town.py [--warm]`.

Covasim's own Python runs this file. It prints the seconds to set up 100,000 people and run them for 60 days. With
`--warm`, a small run first loads Covasim's compiled code.
"""

import sys
import time

import covasim


def seconds(people: int) -> float:
    began = time.process_time()
    covasim.Sim(pop_size=people, pop_type="hybrid", pop_infected=20, n_days=60, rand_seed=1, verbose=0).run()
    return time.process_time() - began


if __name__ == "__main__":
    if "--warm" in sys.argv:
        seconds(2000)
    print(seconds(100_000))
