import henad


class Trader(henad.Agent):
    wealth: int = 1

    def step(self):
        self.move_to(self.rng.choice(self.cell.neighbours))
        company = self.near(Trader, radius=0)
        if self.wealth > 0 and company and self.rng.random() < self.model.generosity:
            self.rng.choice(company).wealth += 1
            self.wealth -= 1
            self.model.gifts += 1


class Market(henad.AgentModel):
    """Traders wander, and give money to those they meet."""

    id = "market"
    agents = [Trader]
    space = henad.Grid()
    grid_width = grid_height = 10

    traders = henad.Int(100, min=1, live=False)
    generosity = henad.Float(0.5, min=0, max=1)
    gifts: int

    stats = {
        "Gifts": "gifts",
        "Richest": lambda model: max(trader.wealth for trader in model.all(Trader)),
        "Wealth": henad.histogram(lambda model: [trader.wealth for trader in model.all(Trader)], [0, 1, 3, 1000]),
    }

    def init(self):
        for _ in range(self.traders):
            self.spawn(Trader, self.rng.choice(self.cells))

    def step(self):
        for trader in self.shuffled(Trader):
            trader.step()

    @henad.action
    def level(self):
        for trader in self.all(Trader):
            trader.wealth = 1
