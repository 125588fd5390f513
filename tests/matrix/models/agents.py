import henad


class Lamp(henad.Agent):
    lit: bool

    def step(self):
        self.lit = self.rng.random() < self.model.rate


class Lamps(henad.AgentModel):
    id = "lamps"
    agents = [Lamp]
    space = henad.Grid()
    grid_width = grid_height = 8
    rate = henad.Float(0.5, min=0, max=1)
    stats = {"Lit": lambda model: sum(lamp.lit for lamp in model.all(Lamp))}

    def init(self):
        for cell in self.cells:
            self.spawn(Lamp, cell)

    def step(self):
        for lamp in self.all(Lamp):
            lamp.step()
