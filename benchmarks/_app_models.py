"""A model whose step is so light that drawing its agents is all the work."""

import henad


class Walker(henad.Agent):
    distance: float

    @henad.parallel
    def walk(self) -> None:
        self.move_by(self.rng.uniform(-1, 1), self.rng.uniform(-1, 1))
        self.distance += self.rng.random()


class Walkers(henad.AgentModel):
    id = "walkers"
    agents = [Walker]
    space = henad.Plane()
    world_width = world_height = 1000
    stats = {"Walkers": henad.count(Walker)}

    def init(self) -> None:
        for _ in range(100_000):
            self.spawn(Walker, self.rng.uniform(0, 1000), self.rng.uniform(0, 1000))
