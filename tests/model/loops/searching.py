"""Loops in a model's step that search a plane or follow edges. A comment says whether threads share each."""

import henad


class Bird(henad.Agent):
    mass: float
    pull: float
    nearest: float
    crowd: int


class Birds(henad.AgentModel):
    id = "birds"
    space = henad.Plane()
    world_width, world_height = 60, 40
    agents = [Bird]
    birds = henad.Int(300)
    lonely: int
    stats = {"Pull": lambda model: sum(bird.pull for bird in model.all(Bird)), "Lonely": lambda model: model.lonely}

    def init(self):
        for _ in range(self.birds):
            self.hatch()

    def hatch(self):
        self.spawn(Bird, self.rng.uniform(0, 60), self.rng.uniform(0, 40), mass=self.rng.random())

    def step(self):
        for _ in range(self.birds * 2 * (self.tick in (1, 4))):  # so that the index wants other bins
            self.hatch()
        for bird in self.all(Bird):  # shared
            if self.tick != 4:  # then the bins have to stay
                bird.pull = 0.0
                for other in bird.near(Bird, 3):  # a sum of floats shows their order
                    bird.pull += other.mass / (1 + bird.distance_to(other))
                self.lonely += len(bird.near(Bird, 1)) == 0
        for bird in self.all(Bird):  # adds, removes or moves
            bird.move_by(bird.rng.uniform(-2, 2), bird.pull % 1)
            if bird.rng.random() < 0.05:
                bird.die()
        for bird in self.all(Bird):  # shared
            flock = self.near(bird.x, bird.y + 1, Bird, 2)
            bird.nearest = flock[0].mass if flock else 0.0
        for bird in self.all(Bird):  # reads 'crowd' of others
            bird.crowd = 1 + sum(other.crowd for other in bird.near(Bird, 1)) % 7


class Gliders(Birds):
    """A driver compiles this far sooner."""

    id = "gliders"

    def step(self):
        for glider in self.all(Bird):
            glider.move_by(glider.mass, glider.pull % 1)
        for glider in self.all(Bird):
            glider.pull = sum(other.mass for other in glider.near(Bird, 3))


class Town(henad.Node):
    size: float
    trade: float


class Road(henad.Edge):
    flow: float
    age: int


class Roads(henad.NetworkModel):
    id = "roads"
    agents = [Town]
    edge = Road
    towns = henad.Int(300)
    stats = {
        "Flow": lambda model: sum(road.flow for road in model.edges),
        "Old": lambda model: sum(road.age > 2 for road in model.edges),
    }

    def init(self):
        for _ in range(self.towns):
            self.spawn(Town, size=self.rng.random())

    def step(self):
        for _ in range(self.towns):
            one, other = self.rng.choice(self.all(Town)), self.rng.choice(self.all(Town))
            if one != other:
                one.link(other)
        for town in self.all(Town):  # shared
            town.trade = town.degree + sum(other.size for other in town.neighbours)
        for road in self.edges:  # shared
            road.flow += road.source.trade - road.target.trade
            road.age += 1
        for road in self.edges:  # adds, removes or moves
            if road.flow > 2:
                road.remove()
        for town in self.all(Town):  # shared
            town.trade = sum(road.flow for road in town.edges)
        for road in self.edges:  # assigns 'size' of another
            road.source.size += 0.01 * road.target.trade


class Followers(Birds):
    """The first turn changes the bins, and with them the order of each later search."""

    id = "followers"
    space = henad.Plane(bin_size="reach")
    leader: Bird | None = None

    def reach(self):
        return 1 + self.leader.pull if self.leader else 1.0

    def step(self):
        self.leader = self.all(Bird)[0]
        for follower in self.all(Bird):
            follower.pull += 1
            follower.nearest = follower.near(Bird, 10)[0].mass
