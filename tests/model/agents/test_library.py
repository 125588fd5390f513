"""The everyday library in a model's fields and passes. Compiled, it runs as it does in Python."""

import copy
import itertools
import statistics
from collections import Counter, OrderedDict, defaultdict, deque
from operator import attrgetter

import henad


class Trader(henad.Agent):
    wealth: float = 5.0
    prices: deque[float]
    met: Counter["Trader"]
    goods: dict[str, int]

    def step(self):
        others = self.near(Trader, radius=2)
        for other in self.rng.sample(others, min(2, len(others))):
            self.met[other] += 1
            self.prices.append(statistics.mean(other.prices) + self.rng.gauss(0, 0.1))
            self.goods[self.rng.choices(("oats", "rye"), (1, 3))[0]] += 1
        self.wealth += self.rng.negative_binomial(0.5, 0.4) - 2
        if self.wealth < 0:
            self.die()


class Market(henad.AgentModel):
    id = "market"
    agents = [Trader]
    space = henad.Grid()
    grid_width = grid_height = 8
    waiting: deque[Trader]
    by_wealth: defaultdict[int, list[Trader]]
    recent: OrderedDict[Trader, int]
    gone: int

    stats = {
        "Gone": "gone",
        "Price": lambda m: statistics.median(each.prices[-1] for each in m.all()),
        "Spread": lambda m: statistics.pstdev(each.wealth for each in m.all()),
        "Closest": lambda m: sum(count for each in m.all() for _, count in each.met.most_common(1)),
        "Rye": lambda m: sum(each.goods["rye"] for each in m.all()),
        "Recent": lambda m: sum(tick * place for place, tick in enumerate(m.recent.values())),
        "Pairs": lambda m: sum(1 for group in m.by_wealth.values() for _ in itertools.combinations(group, 2)),
    }

    def init(self):
        for _ in range(60):
            cell = self.rng.choice(self.cells)
            self.waiting.append(self.spawn(Trader, cell, prices=deque([1.0], maxlen=3), goods=Counter()))

    def step(self):
        for each in self.shuffled(Trader):
            each.step()
        self.gone = sum(each is None for each in self.waiting)
        self.waiting.rotate(7)
        self.by_wealth.clear()
        for each in copy.deepcopy(sorted(self.all(), key=attrgetter("wealth"))):
            self.by_wealth[int(each.wealth)].append(each)
        for each in self.rng.sample(self.all(), 3):
            self.recent[each] = self.tick
            self.recent.move_to_end(each)


def test_it_runs_as_in_python():
    compiled, in_python = (list(henad.Simulation(Market, seed=3, jit=jit).samples(8)) for jit in (True, False))
    assert compiled == in_python
    assert all(value > 0 for value in compiled[-1][1].values())
