"""Hammond and Axelrod (2006), The evolution of ethnocentrism. Journal of Conflict Resolution 50, 926."""

import dataclasses
from dataclasses import dataclass
from functools import partial

import henad

TAGS = ("red", "green", "blue", "yellow")
STRATEGIES = {
    (True, True): "humanitarian",
    (True, False): "ethnocentric",
    (False, True): "traitor",
    (False, False): "selfish",
}


@dataclass(frozen=True)
class Genome:
    tag: str = "red"
    helps_same: bool = False
    helps_other: bool = False

    @classmethod
    def random(cls, rng):
        return cls(rng.choice(TAGS), rng.chance(0.5), rng.chance(0.5))

    def mutated(self, rng, rate):
        genome = self
        if rng.random() < rate:
            genome = dataclasses.replace(genome, tag=rng.choice([tag for tag in TAGS if tag != self.tag]))
        for gene in ("helps_same", "helps_other"):
            if rng.random() < rate:
                genome = dataclasses.replace(genome, **{gene: not getattr(genome, gene)})
        return genome

    @property
    def strategy(self):
        return STRATEGIES[self.helps_same, self.helps_other]


class Settler(henad.Agent):
    genome: Genome
    fertility: float

    def interact(self):
        for other in self.near(Settler):
            if self.genome.helps_same if other.genome.tag == self.genome.tag else self.genome.helps_other:
                self.fertility -= self.model.cost
                other.fertility += self.model.benefit

    def reproduce(self):
        if self.rng.random() < self.fertility and (free := [cell for cell in self.cell.neighbours if cell.empty]):
            child = self.spawn(genome=self.genome.mutated(self.rng, self.model.mutation))
            child.move_to(self.rng.choice(free))


def count(model, strategy):
    return len([settler for settler in model.all(Settler) if settler.genome.strategy == strategy])


class Ethnocentrism(henad.AgentModel):
    id = "ethnocentrism"
    agents = [Settler]
    space = henad.Grid(neighbourhood="von_neumann")
    cost = henad.Float(0.01)
    benefit = henad.Float(0.03)
    mutation = henad.Float(0.05, min=0, max=1)
    stats = {name.title(): partial(count, strategy=name) for name in STRATEGIES.values()}

    def init(self):
        for _ in range(len(self.cells) // 4):
            self.immigrate()

    def immigrate(self):
        if any(cell.empty for cell in self.cells):
            self.spawn(Settler, self.empty_cell(self.rng), genome=Genome.random(self.rng))

    def step(self):
        self.immigrate()
        for settler in self.all():
            settler.fertility = 0.12
        for stage in (Settler.interact, Settler.reproduce):
            for settler in self.shuffled():
                stage(settler)
        for settler in self.all():
            if settler.rng.chance(0.1):
                settler.die()
