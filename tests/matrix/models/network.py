import henad


class Lamp(henad.Node):
    lit: bool

    def step(self):
        self.lit = self.rng.random() < self.model.rate


class Lamps(henad.NetworkModel):
    id = "lamps"
    agents = [Lamp]
    rate = henad.Float(0.5, min=0, max=1)
    stats = {"Lit": lambda model: sum(lamp.lit for lamp in model.all(Lamp))}

    def init(self):
        for _ in range(64):
            self.spawn(Lamp)
        self.link_at_random(mean_degree=2)

    def step(self):
        for lamp in self.all(Lamp):
            lamp.step()
