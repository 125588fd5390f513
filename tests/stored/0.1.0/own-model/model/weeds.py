import henad

BARE, WEED = range(2)


class Weeds(henad.GridModel):
    id = "weeds"
    grid_width, grid_height = 4, 3
    soil = henad.DataFile("soil.csv")
    vigour = henad.Float(0.2, min=0, max=1)
    stats = {"Weeds": henad.count(WEED)}

    def init(self, x):
        return WEED if x == 0 else BARE

    def step(self, cell, neighbours, rng, x, y):
        return WEED if WEED in neighbours and rng.chance(self.vigour * self.soil[y, x]) else cell
