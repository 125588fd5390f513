"""Lazer and Friedman (2007), The network structure of exploration and exploitation. ASQ 52, 667."""

import operator
from functools import reduce
from itertools import combinations, product

import henad

N, K = 8, 2


def hamming(a, b):
    return sum(map(operator.ne, a, b))


class Firm(henad.Node):
    design: tuple[int, ...]

    @property
    def fitness(self):
        return self.model.evaluate(self.design)

    def next_design(self):
        best = max(self.neighbours, key=operator.attrgetter("fitness"))
        if best.fitness > self.fitness:
            return best.design
        i = self.rng.randrange(N)
        trial = self.design[:i] + (1 - self.design[i],) + self.design[i + 1 :]
        return max(self.design, trial, key=self.model.evaluate)


class Landscape(henad.NetworkModel):
    id = "nk_landscape"
    agents = [Firm]
    people = henad.Int(100, min=5, live=False)
    links: list[list[int]]
    tables: list[dict[tuple[int, ...], float]]
    stats = {
        "Best": lambda model: max(firm.fitness for firm in model.all()),
        "Designs": lambda model: len({firm.design for firm in model.all()}),
        "Distance": lambda model: sum(hamming(a.design, b.design) for a, b in combinations(model.all(), 2)),
    }

    def init(self):
        self.links = [[i, *self.rng.sample([j for j in range(N) if j != i], K)] for i in range(N)]
        self.tables = [{bits: self.rng.random() for bits in product((0, 1), repeat=K + 1)} for _ in range(N)]
        for _ in range(self.people):
            self.spawn(Firm, design=tuple(self.rng.randint(0, 1) for _ in range(N)))
        self.link_small_world(degree=2, rewiring=0)

    def evaluate(self, design):
        parts = (table[tuple(design[j] for j in loci)] for loci, table in zip(self.links, self.tables))
        return reduce(operator.add, parts) / N

    def step(self):
        chosen = {firm: firm.next_design() for firm in self.all(Firm)}
        for firm, design in chosen.items():
            firm.design = design
