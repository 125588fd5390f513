"""Four models of moving crowds, each worded as an author might first type it."""

import math

import henad


class Crowd(henad.AgentModel):
    space = henad.Plane()
    world_width = henad.Float(10.0, min=1, live=False)
    world_height = henad.Float(10.0, min=1, live=False)
    people = henad.Int(300, min=1, live=False)
    stats = {"Mean x": lambda model: sum(each.x for each in model.all()) / len(model.all())}

    def anywhere(self):
        return self.rng.uniform(0, self.width), self.rng.uniform(0, self.height)


class Bird(henad.Agent):
    angle: float

    @henad.parallel
    def align(self):
        east, north = math.cos(self.angle), math.sin(self.angle)
        for other in self.near(Bird, self.model.radius):
            east += math.cos(other.angle)
            north += math.sin(other.angle)
        self.angle = math.atan2(north, east) + self.model.noise * self.rng.uniform(-0.5, 0.5)
        self.move_by(0.03 * math.cos(self.angle), 0.03 * math.sin(self.angle))


class Vicsek(Crowd):
    """Vicsek et al. (1995), Novel type of phase transition in a system of self-driven particles."""

    id = "vicsek"
    agents = [Bird]
    radius = henad.Float(1.0, min=0)
    noise = henad.Float(1.0, min=0)

    def init(self):
        for _ in range(self.people):
            self.spawn(Bird, *self.anywhere(), angle=self.rng.uniform(-math.pi, math.pi))


class Walker(henad.Agent):
    vx: float
    vy: float
    goal: float
    fx: float
    fy: float

    @henad.parallel
    def walk(self):
        model = self.model
        self.fx, self.fy = (self.goal - self.vx) / 0.5, -self.vy / 0.5
        for other in self.near(Walker, model.reach):
            dx, dy = self.offset_to(other)
            gap = self.distance_to(other)
            if gap > 0:
                push = 2.1 * math.exp((0.4 - gap) / 0.3)
                self.fx -= push * dx / gap
                self.fy -= push * dy / gap
        self.vx += 0.05 * self.fx
        self.vy += 0.05 * self.fy
        if not 0 <= self.x + 0.05 * self.vx <= model.width:
            self.goal, self.vx = -self.goal, 0.0
        self.move_to(self.x + 0.05 * self.vx, min(max(self.y + 0.05 * self.vy, 0), model.height))


class SocialForce(Crowd):
    """Helbing and Molnar (1995), Social force model for pedestrian dynamics. The room has walls."""

    id = "social_force"
    agents = [Walker]
    space = henad.Plane(torus=False)
    reach = henad.Float(1.5, min=0)

    def init(self):
        for number in range(self.people):
            self.spawn(Walker, *self.anywhere(), goal=1.3 if number % 2 else -1.3)


class Particle(henad.Agent):
    species: int
    vx: float
    vy: float

    def force(self, other, r):
        if r < 0.3:
            return r / 0.3 - 1
        return self.model.attraction[self.species][other.species] * (1 - abs(2 * r - 1.3) / 0.7)

    @henad.parallel
    def drift(self):
        ax = ay = 0
        for other in self.near(Particle, self.model.reach):
            dx, dy = self.offset_to(other)
            r = math.sqrt(dx**2 + dy**2)
            if r == 0:
                continue
            f = self.force(other, r / self.model.reach)
            ax += f * dx / r
            ay += f * dy / r
        self.vx, self.vy = 0.7 * self.vx + 0.02 * ax, 0.7 * self.vy + 0.02 * ay
        self.move_by(0.1 * self.vx, 0.1 * self.vy)


class ParticleLife(Crowd):
    id = "particle_life"
    agents = [Particle]
    reach = henad.Float(1.5, min=0.1)
    attraction: list[list[float]]

    def init(self):
        self.attraction = [[self.rng.uniform(-1, 1) for _ in range(5)] for _ in range(5)]
        for _ in range(self.people):
            self.spawn(Particle, *self.anywhere(), species=self.rng.randrange(5))


class Fish(henad.Agent):
    hx: float = 1.0
    hy: float

    def towards(self, other):
        dx, dy = self.offset_to(other)
        length = math.hypot(dx, dy) or 1.0
        return dx / length, dy / length

    @henad.parallel
    def swim(self):
        crowd, school = self.near(Fish, 0.2), self.near(Fish, self.model.sight)
        if crowd:
            wx, wy = -sum(self.towards(fish)[0] for fish in crowd), -sum(self.towards(fish)[1] for fish in crowd)
        else:
            wx, wy = self.hx, self.hy
            for fish in school:
                ux, uy = (fish.hx, fish.hy) if self.distance_to(fish) < 0.8 else self.towards(fish)
                wx, wy = wx + ux, wy + uy
        angle = math.atan2(wy, wx) + self.rng.normal(0, 0.05)
        self.hx, self.hy = math.cos(angle), math.sin(angle)
        self.move_by(0.1 * self.hx, 0.1 * self.hy)


class Zones(Crowd):
    """Couzin et al. (2002), Collective memory and spatial sorting in animal groups."""

    id = "zones"
    agents = [Fish]
    sight = henad.Float(1.5, min=0)

    def init(self):
        for _ in range(self.people):
            self.spawn(Fish, *self.anywhere())
