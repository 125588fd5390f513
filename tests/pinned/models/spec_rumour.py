import henad

UNAWARE, TELLING, BORED = range(3)


class Rumour(henad.GridModel):
    """A rumour passes between neighbours. A teller gives up on meeting those who have already heard it."""

    id = "rumour"
    grid_width = grid_height = 64

    interest = henad.Float(0.3, min=0, max=1)
    boredom = henad.Float(0.2, min=0, max=1)

    stats = {"Unaware": henad.count(UNAWARE), "Telling": henad.count(TELLING), "Bored": henad.count(BORED)}

    def init(self, rng):
        return TELLING if rng.chance(0.002) else UNAWARE

    def step(self, cell, neighbours, rng):
        met = rng.choice(neighbours)
        if cell == UNAWARE and met == TELLING and rng.chance(self.interest):
            return TELLING
        if cell == TELLING and met != UNAWARE and rng.chance(self.boredom):
            return BORED
        return cell
