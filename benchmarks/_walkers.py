"""An epidemic among walkers on a grid, who move and die in a parallel pass."""

import henad


class Walker(henad.Agent):
    ill: bool
    days: int

    @henad.parallel
    def live(self) -> None:
        if self.ill:
            self.days += 1
            if self.days > 10:
                self.ill, self.days = False, 0
                if self.rng.random() < 0.02:
                    self.die()
                    return
        elif any(other.ill for other in self.near(Walker, 1)) and self.rng.random() < 0.3:
            self.ill = True
        self.move_to(self.rng.choice(self.cell.neighbours))


class Walkers(henad.AgentModel):
    id = "walkers"
    agents = [Walker]
    space = henad.Grid()
    people = henad.Int(1000, min=1, live=False)
    stats = {"Alive": henad.count(Walker), "Ill": lambda m: len([w for w in m.all(Walker) if w.ill])}

    def init(self) -> None:
        for _ in range(self.people):
            self.spawn(Walker, self.rng.choice(self.cells), ill=self.rng.random() < 0.05)
