"""Models with every annotation. A type checker must find fault with the lines that say so, and with no other."""

from typing import assert_type

import numpy as np

import henad


@henad.python
def middle(values: list[float]) -> float:
    return float(np.median(values))


class Patch(henad.Cell):
    model: "Farm"
    grass: float = 1.0

    @henad.parallel
    def grow(self) -> None:
        self.grass += self.model.growth * min(other.grass for other in self.neighbours)


class Animal(henad.Agent):
    model: "Farm"
    cell: Patch
    energy: float


class Sheep(Animal):
    def graze(self) -> None:
        self.move_to(assert_type(self.rng.choice(self.cell.neighbours), Patch))
        self.energy, self.cell.grass = self.energy + self.cell.grass, 0
        if not assert_type(self.near(Wolf, 2), henad.Selection[Wolf]) and self.rng.chance(0.1):
            self.spawn(energy=1)


class Wolf(Animal):
    prey: Sheep | None


class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep, Wolf]
    space = henad.Grid(Patch, neighbourhood="hex")
    grid_width = grid_height = 6
    growth = henad.Float(0.1)
    flock = henad.Int(8, live=False)
    fenced = henad.Bool(True)
    season = henad.Choice(["Spring", "Winter"])
    stats = {"Sheep": henad.count(Sheep), "Energy": "energy"}

    def init(self) -> None:
        for _ in range(assert_type(self.flock, int)):
            assert_type(self.spawn(Sheep, self.rng.choice(self.cells)), Sheep)
        self.spawn(Wolf, self.cell_at(0, 0)).prey = self.all(Sheep)[0]

    def step(self) -> None:
        assert_type((self.growth, self.fenced, self.season, self.tick), tuple[float, bool, str, int])
        for sheep in assert_type(self.shuffled(Sheep)[:5], list[Sheep]):
            sheep.graze()

    def energy(self) -> float:
        return middle([animal.energy for animal in self.all(Sheep | Wolf) + self.all((Sheep, Wolf))])

    @henad.action("Shear them")
    def shear(self) -> None:
        for sheep in self.cell_at(self.width - 1, 0).agents(Sheep):
            sheep.energy = 0


class Tie(henad.Edge):
    model: "Village"
    source: "Person"
    target: "Person"
    trust: float


class Person(henad.Node):
    age: int


class Village(henad.NetworkModel):
    id = "village"
    agents = [Person]
    edge = Tie
    directed = True
    stats = {"Trust": lambda model: sum(tie.trust for tie in model.edges)}

    def init(self) -> None:
        for age in range(10):
            self.spawn(Person, age=age)
        self.link_at_random(2)

    def step(self) -> None:
        for tie in self.edges:
            tie.trust += tie.source.age - tie.target.age + tie.model.tick


class Voters(henad.GridModel):
    id = "voters"
    grid_width = grid_height = 5
    loyalty = henad.Float(0.5)
    stats = {"Left": henad.count(1)}

    def init(self, grid: henad.Cells[int], rng: henad.Rng) -> None:
        grid[:, : grid.width // 2] = 1
        grid[0, 0] = assert_type(grid[1, 1], int) * rng.randrange(2)

    def step(self, cell: int, neighbours: tuple[int, ...], rng: henad.Rng) -> int:
        return cell if rng.chance(self.loyalty) else rng.choice(neighbours)


class LoyalVoters(Voters):
    id = "loyal_voters"
    loyalty = 0.9


def slips(farm: Farm, sheep: Sheep, tie: Tie, village: Village, voters: Voters, grid: henad.Cells[int]) -> None:
    sheep.neer(Wolf)  # wrong
    sheep.enrgy = 1  # wrong
    sheep.alive = False  # wrong
    sheep.move_to(3)  # wrong
    sheep.rng.randum()  # wrong
    sheep.cell.gras = 0  # wrong
    sheep.cell.neighbours[0].energy = 0  # wrong
    sheep.spawn().prey = None  # wrong
    farm.cells[0].energy = 0  # wrong
    sheep.model.spwan(Sheep)  # wrong
    farm.all(Wolf)[0].graze()  # wrong
    farm.all(Patch)  # wrong
    farm.cell_at(farm.growth, 0)  # wrong
    farm.season.is_integer()  # wrong
    village.edges[0].trusst = 1  # wrong
    tie.source.agee = 1  # wrong
    voters.loyality.hex()  # wrong
    grid[0] = 1  # wrong
    middle("text")  # wrong
    henad.Flaot(1)  # wrong
