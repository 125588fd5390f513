"""Compares generated programs, compiled and in Python. Exits with 1 if any has a fault."""

import argparse
import functools
import gc
import os
import sys
import warnings
from collections import Counter

from tests.compiler.fuzzing.builds import Build
from tests.compiler.fuzzing.isolation import verdicts
from tests.compiler.fuzzing.mutants import mutant
from tests.compiler.fuzzing.oracle import verdict
from tests.compiler.fuzzing.programs import program
from tests.compiler.fuzzing.shrinking import shrunk, symptom

_MOST_SHOWN = 8  # of one symptom


def build_for(seed):
    return Build(is_optimised=seed % 7 == 0, collects_always=seed % 2 == 0)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.compiler.fuzzing", description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--longest", type=int, default=2000, help="in characters. Short programs compile sooner")
    parser.add_argument("--mutants", action="store_true", help="put slips in the programs, which may then be refused")
    parser.add_argument("--shrink", type=int, default=0, metavar="N", help="shorten N programs for each symptom")
    options = parser.parse_args()
    write, seeds = mutant if options.mutants else program, range(options.first, options.first + options.count)

    def judge(seed, text=None):
        return verdict(text or write(seed, options.longest), build_for(seed), may_be_refused=options.mutants)

    warnings.simplefilter("ignore")
    verdict("def main(a, b, c):\n    return [str(a)], {b: c}", build_for(1))  # loads the compiler
    gc.freeze()
    counts, symptoms = Counter(), Counter()
    for seed, found in verdicts(judge, seeds):
        build = build_for(seed)
        counts.update({found.kind: 1, "calls compared": found.calls})
        counts.update({"optimised": build.is_optimised, "collecting always": build.collects_always})
        if found.kind == "fault":
            symptoms[symptom(found)] += 1
            if symptoms[symptom(found)] > _MOST_SHOWN:
                continue
            text = ""
            if symptoms[symptom(found)] <= options.shrink:
                text, found = shrunk(write(seed, options.longest), found, functools.partial(judge, seed))
            print(f"seed {seed}: {found.detail}\n{text}".strip(), flush=True)
    tally = ", ".join(f"{name}: {+count}" for name, count in sorted(counts.items()))
    print(f"{len(seeds)} programs in {sum(os.times()[:4]):.0f} s of CPU. {tally}")
    return int(bool(symptoms))


if __name__ == "__main__":
    sys.exit(main())
