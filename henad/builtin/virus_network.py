"""A virus that spreads along links, among nodes that recover and may become resistant."""

from typing import Any

import numpy as np

from henad.builtin.parts.contacts import (
    INFECTED,
    LINK_PALETTE,
    NODE_PALETTE,
    RESISTANT,
    REWIRE_ATTEMPTS,
    SUSCEPTIBLE,
    close_pairs,
    geometric_radius,
    position_on_axis,
    random_link_count,
)
from henad.model.agents import Plane, parallel
from henad.model.base import HENAD_0_3, KEYED, action
from henad.model.network import Edge, NetworkModel, Node
from henad.model.params import Bool, Choice, Float32, UInt32
from henad.model.stats import scalar


class Host(Node):
    condition: int
    timer: int

    @parallel
    def update(self) -> None:
        model = self.model
        self.timer = self.timer + 1 if self.timer + 1 < model.virus_check_frequency else 0
        if self.condition == SUSCEPTIBLE and self.catches_virus():
            self.condition = INFECTED
        if self.condition == INFECTED and self.timer == 0 and self.rng.next_float() < model.recovery_chance:
            self.condition = RESISTANT if self.rng.next_float() < model.gain_resistance_chance else SUSCEPTIBLE

    def catches_virus(self) -> bool:
        """Each infected neighbour gets one draw, until one succeeds."""
        for other in self.predecessors:
            if other.condition == INFECTED and self.rng.next_float() < self.model.virus_spread_chance:
                return True
        return False

    def color(self) -> int:
        return self.condition


class Link(Edge):
    def color(self) -> Any:
        return self.source.condition == RESISTANT or self.target.condition == RESISTANT


class VirusNetwork(NetworkModel):
    """A virus spreading over a network."""

    id = "virus_network"
    name = "Virus on a Network"
    agents, edge = [Host], Link
    space = Plane(torus=False, precision=np.float32)
    schedule = ["step", Host.update]
    palette, edge_palette = NODE_PALETTE, LINK_PALETTE
    _stream_schemes_ = (KEYED, HENAD_0_3)
    chunk_size = 512

    num_agents: Any = UInt32(10_000, min=1, max=10_000_000, label="Number of Nodes", live=False)
    world_width: Any = Float32(1000, min=1, max=10_000, step=1, live=False)
    world_height: Any = Float32(1000, min=1, max=10_000, step=1, live=False)
    average_node_degree: Any = UInt32(6, min=1, max=20, live=False)
    initial_outbreak_size: Any = UInt32(3, min=1, max=10_000, live=False)
    virus_spread_chance: Any = Float32(0.025, min=0, max=1, step=0.001, percent=True)
    virus_check_frequency: Any = UInt32(1, min=1, max=20)
    recovery_chance: Any = Float32(0.05, min=0, max=1, step=0.001, percent=True)
    gain_resistance_chance: Any = Float32(0.05, min=0, max=1, step=0.01, percent=True)
    directed: Any = Bool(False)
    network: Any = Choice(["Random", "Geometric"], live=False)
    keep_rewiring: Any = Bool(False)

    stats = {
        "Susceptible": scalar(lambda model: model.hosts_in(SUSCEPTIBLE), color=NODE_PALETTE[SUSCEPTIBLE]),
        "Infected": scalar(lambda model: model.hosts_in(INFECTED), color=NODE_PALETTE[INFECTED]),
        "Resistant": scalar(lambda model: model.hosts_in(RESISTANT), color=NODE_PALETTE[RESISTANT]),
    }

    def init(self) -> None:
        count, rng = self.num_agents, self.rng
        for _ in range(count):
            x, y = position_on_axis(rng.next_float(), self.width), position_on_axis(rng.next_float(), self.height)
            self.spawn(Host, x, y, timer=rng.next_index(self.virus_check_frequency))
        if self.network == "Geometric" and count > 1:
            self.link_close_pairs()
        else:
            self.link_random_pairs()
        # Floyd's way to pick distinct nodes.
        for last in range(count - min(self.initial_outbreak_size, count), count):
            picked = self.host(rng.next_index(last + 1))
            (self.host(last) if picked.condition == INFECTED else picked).condition = INFECTED

    def link_random_pairs(self) -> None:
        while len(self.edges) < random_link_count(self.num_agents, self.average_node_degree):
            source, target = self.random_pair()
            if not source.is_linked(target):
                source.link(target)

    def link_close_pairs(self) -> None:
        x, y = [host.x for host in self.all(Host)], [host.y for host in self.all(Host)]
        radius = geometric_radius(len(x), self.width, self.height, self.average_node_degree)
        for one, other in close_pairs(x, y, self.width, self.height, radius):
            source, target = (other, one) if self.rng.next_bits() % 2 else (one, other)
            self.host(source).link(self.host(target))

    def step(self) -> None:
        if self.keep_rewiring:
            self.rewire()

    @action("Rewire a link")
    def rewire(self) -> None:
        for _ in range(REWIRE_ATTEMPTS if len(self.edges) else 0):
            source, target = self.random_pair()
            if not source.is_linked(target):
                self.rng.choice(self.edges).remove()
                source.link(target)
                break

    def random_pair(self) -> tuple[Host, Host]:
        source, target = self.rng.next_index(self.num_agents), self.rng.next_index(self.num_agents - 1)
        return self.host(source), self.host(target + 1 if target >= source else target)

    def host(self, number: int) -> Any:
        return self.all(Host)[number]

    def hosts_in(self, condition: int) -> int:
        return sum(host.condition == condition for host in self.all(Host))
