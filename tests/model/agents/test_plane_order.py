"""The order of `near` on a plane, while agents move, are born and die, against sorting all that are in reach."""

import functools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad


class Mote(henad.Agent):
    arrived: int

    def rank(self, along, centre, side):
        """Of a bin, in the window along one axis."""
        model = self.model
        count = max(1, int(side / model.side))
        step = side / count
        own, other = (min(int(place * (1 / step)), count - 1) for place in (centre, along))
        reach = math.ceil(model.radius / step * (1 + 1e-9))
        return (other - own + reach) % count if model.wraps and 2 * reach + 1 <= count else other

    def look(self):
        model = self.model
        expected = sorted(
            (
                self.rank(other.y, self.y, model.height),
                self.rank(other.x, self.x, model.width),
                -other.arrived,
                other.index,
            )
            for other in model.all(Mote)
            if other != self and self.distance_to(other) <= model.radius
        )
        near = self.near(Mote, model.radius)
        model.seen += len(near)
        model.wrong += [other.index for other in near] != [each[3] for each in expected]

    @henad.parallel
    def rest(self):
        self.arrived = 0  # the pass puts each bin in row order


@functools.cache
def motes(torus):
    class Motes(henad.AgentModel):
        id = "motes"
        agents = [Mote]
        space = henad.Plane(torus=torus, bin_size="side")
        schedule = ["stir", Mote.rest, "stir"]
        wraps = torus
        radius, side, stride, looks = henad.Float(1.0), henad.Float(1.0), henad.Float(1.0), henad.Float(1.0)
        clock: int
        seen: int
        wrong: int
        stats = {"Seen": lambda model: model.seen, "Wrong": lambda model: model.wrong}

        def stamp(self, mote):
            self.clock += 1
            mote.arrived = self.clock

        def init(self):
            for _ in range(50):
                self.spawn(Mote, self.rng.uniform(0, self.width), self.rng.uniform(0, self.height))

        def stir(self):
            for _ in range(300):
                mote, luck = self.rng.choice(self.all(Mote)), self.rng.random()
                if luck < 0.1:
                    self.stamp(mote.spawn())
                elif luck < 0.18 and len(self.all(Mote)) > 1:
                    mote.die()
                    continue
                x, y = (place + self.rng.uniform(-1, 0.5) * self.stride for place in (mote.x, mote.y))
                mote.move_to(min(abs(x), 0.999 * self.width), min(abs(y), 0.999 * self.height))
                self.stamp(mote)
                if self.rng.random() < self.looks:
                    self.rng.choice(self.all(Mote)).look()

    return Motes


@pytest.mark.parametrize("torus", [True, False])
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    size=st.tuples(st.sampled_from([1, 7.5, 20, 70]), st.sampled_from([1, 4.25, 10])),
    radius=st.sampled_from([1, 2, 2.5, 30]),
    side=st.sampled_from([0.1, 0.6, 1, 3, 100]),
    stride=st.sampled_from([0.05, 1, 30]),
    looks=st.sampled_from([0.02, 1]),
    seed=st.integers(0, 99),
)
def test_near_goes_by_bin_and_then_from_the_latest_arrival(torus, size, radius, side, stride, looks, seed):
    params = {"world_width": size[0], "world_height": size[1], "radius": radius, "side": side}
    simulation = henad.Simulation(motes(torus), params | {"stride": stride, "looks": looks}, seed=seed)
    simulation.step(3)
    stats = simulation.sample()
    assert stats["Seen"] > 0
    assert stats["Wrong"] == 0
