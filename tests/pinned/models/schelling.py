import henad


class Household(henad.Agent):
    group: int
    happy: bool

    def assess(self):
        neighbours = alike = 0
        for other in self.near(Household, self.model.radius):
            neighbours += 1
            alike += other.group == self.group
        self.happy = (alike / neighbours if neighbours else 0) >= self.model.homophily

    def step(self):
        if not self.happy:
            self.move_to(self.model.empty_cell(self.rng))

    def color(self):
        return self.group


class Schelling(henad.AgentModel):
    """Households move until enough of their neighbours are like them."""

    id = "schelling"
    agents = [Household]
    space = henad.Grid(torus=False)
    grid_width = grid_height = 20

    density = henad.Float(0.8, min=0, max=1, live=False)
    minority_share = henad.Float(0.5, min=0, max=1, live=False)
    homophily = henad.Float(0.4, min=0, max=1)
    radius = henad.Int(1, min=1, max=10)

    stats = {
        "Happy": lambda model: sum(household.happy for household in model.all(Household)),
        "Households": henad.count(Household),
    }

    def init(self):
        for cell in self.cells:
            if cell.rng.random() < self.density:
                self.spawn(Household, cell, group=cell.rng.random() < self.minority_share)
        self.assess()

    def step(self):
        for household in self.shuffled(Household):
            household.step()
        self.assess()

    def assess(self):
        for household in self.all(Household):
            household.assess()
