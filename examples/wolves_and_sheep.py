import henad


class Patch(henad.Cell):
    ripe_at: int

    @property
    def has_grass(self):
        return self.ripe_at <= self.model.tick

    def color(self):
        return self.has_grass


class Animal(henad.Agent):
    energy: float

    def step(self):
        self.move()
        self.energy -= 1
        self.feed()
        if self.energy < 0:
            self.die()
        elif self.rng.random() < self.fertility():
            self.energy /= 2
            self.spawn(energy=self.energy)

    def move(self):
        raise NotImplementedError

    def feed(self):
        raise NotImplementedError

    def fertility(self):
        raise NotImplementedError


class Sheep(Animal):
    def move(self):
        safe = [cell for cell in self.cell.neighbours if not cell.has(Wolf)]
        grassy = [cell for cell in safe if cell.has_grass]
        if safe:
            self.move_to(self.rng.choice(grassy or safe))

    def feed(self):
        if self.cell.has_grass:
            self.energy += self.model.sheep_gain
            self.cell.ripe_at = self.model.tick + 1 + self.model.regrowth_time

    def fertility(self):
        return self.model.sheep_reproduce


class Wolf(Animal):
    def move(self):
        hunting = [cell for cell in self.cell.neighbours if cell.has(Sheep)]
        self.move_to(self.rng.choice(hunting) if hunting else self.rng.choice(self.cell.neighbours))

    def feed(self):
        if self.cell.has(Sheep):
            self.energy += self.model.wolf_gain
            self.rng.choice(self.cell.agents(Sheep)).die()

    def fertility(self):
        return self.model.wolf_reproduce


class WolvesAndSheep(henad.AgentModel):
    """Wolves eat sheep, sheep eat grass, and the grass grows back."""

    id = "wolves_and_sheep"
    agents = [Sheep, Wolf]
    space = henad.Grid(Patch, neighbourhood="von_neumann")
    grid_width = grid_height = 20
    palette = [(250, 250, 250, 255), (40, 40, 40, 255)]
    cell_palette = [(150, 111, 51, 255), (86, 160, 70, 255)]

    initial_sheep = henad.Int(100, min=0, live=False)
    initial_wolves = henad.Int(50, min=0, live=False)
    sheep_reproduce = henad.Float(0.04, min=0, max=1)
    wolf_reproduce = henad.Float(0.05, min=0, max=1)
    sheep_gain = henad.Float(4, min=0)
    wolf_gain = henad.Float(20, min=0)
    regrowth_time = henad.Int(30, min=1)

    stats = {
        "Sheep": henad.count(Sheep),
        "Wolves": henad.count(Wolf),
        "Grass": lambda model: sum(cell.has_grass for cell in model.cells),
    }

    def init(self):
        for _ in range(self.initial_sheep):
            self.spawn(Sheep, self.rng.choice(self.cells), energy=self.rng.uniform(0, 2 * self.sheep_gain))
        for _ in range(self.initial_wolves):
            self.spawn(Wolf, self.rng.choice(self.cells), energy=self.rng.uniform(0, 2 * self.wolf_gain))
        for cell in self.cells:
            if cell.rng.random() < 0.5:
                cell.ripe_at = cell.rng.randrange(self.regrowth_time)

    def step(self):
        for sheep in self.shuffled(Sheep):
            sheep.step()
        for wolf in self.shuffled(Wolf):
            wolf.step()
