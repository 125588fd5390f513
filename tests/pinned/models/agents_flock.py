import math

import henad


class Bird(henad.Agent):
    heading: float

    @henad.parallel
    def fly(self):
        flock = self.near(Bird, self.model.sight)
        east = math.cos(self.heading) + sum(math.cos(bird.heading) for bird in flock)
        south = math.sin(self.heading) + sum(math.sin(bird.heading) for bird in flock)
        self.heading = math.atan2(south, east) + self.rng.normal(0, self.model.noise)
        self.move_by(math.cos(self.heading), math.sin(self.heading))


class Flock(henad.AgentModel):
    id = "flock"
    agents = [Bird]
    space = henad.Plane()
    world_width = world_height = 20

    sight = henad.Float(3, min=0)
    noise = henad.Float(0.1, min=0)
    stats = {"Heading": henad.vector("mean_heading")}

    def init(self):
        for _ in range(60):
            x, y = self.rng.uniform(0, self.width), self.rng.uniform(0, self.height)
            self.spawn(Bird, x, y, heading=self.rng.uniform(0, math.tau))

    def mean_heading(self):
        birds = self.all(Bird)
        east, south = sum(math.cos(bird.heading) for bird in birds), sum(math.sin(bird.heading) for bird in birds)
        return east / len(birds), south / len(birds)
