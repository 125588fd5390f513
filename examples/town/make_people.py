"""Makes up the people of a town. Run with: python make_people.py 2000 people.csv"""

import csv
import itertools
import random
import sys
from pathlib import Path


def people(count):
    rng = random.Random(1)
    for household in range(count):
        size = rng.choices([1, 2, 3, 4, 5], [29, 35, 16, 13, 7])[0]
        head = rng.randrange(20, 90 if size < 3 else 55)
        ages = [head, max(18, head + rng.randint(-4, 4)), *(rng.randrange(19) for _ in range(3))]
        for age in ages[:size]:
            school = f"S{rng.randrange(count // 2500 + 1)}" if 5 <= age < 19 else ""
            work = f"W{rng.randrange(count // 40 + 1)}" if 19 <= age < 66 and rng.random() < 0.75 else ""
            yield age, rng.choice("FM"), f"H{household}", school, work


def write(count, path):
    with Path(path).open("w", newline="") as file:
        file.write("# Synthetic: make_people.py made these people up.\n")
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["age", "sex", "home", "school", "work"])
        writer.writerows(itertools.islice(people(count), count))


if __name__ == "__main__":
    write(int(sys.argv[1]), sys.argv[2])
