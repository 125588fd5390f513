"""A virus that spreads along links, among nodes that recover and may become resistant."""

import numpy as np

from henad.model.base import Model, action
from henad.model.kernel import Kernel
from henad.model.params import Bool, Choice, Float32, UInt32
from henad.model.stats import scalar
from henad.models.parts.contacts import INFECTED, NODE_PALETTE, RESISTANT, SUSCEPTIBLE


class VirusNetwork(Model):
    """A virus spreading over a network."""

    id = "virus_network"
    name = "Virus on a Network"
    size_params = ("num_agents",)

    num_agents = UInt32(10_000, min=1, max=10_000_000, label="Number of Nodes", live=False)
    world_width = Float32(1000, min=1, max=10_000, step=1, live=False)
    world_height = Float32(1000, min=1, max=10_000, step=1, live=False)
    average_node_degree = UInt32(6, min=1, max=20, live=False)
    initial_outbreak_size = UInt32(3, min=1, max=10_000, live=False)
    virus_spread_chance = Float32(0.025, min=0, max=1, step=0.001, percent=True)
    virus_check_frequency = UInt32(1, min=1, max=20)
    recovery_chance = Float32(0.05, min=0, max=1, step=0.001, percent=True)
    gain_resistance_chance = Float32(0.05, min=0, max=1, step=0.01, percent=True)
    directed = Bool(False)
    network = Choice(["Random", "Geometric"], live=False)
    keep_rewiring = Bool(False)

    stats = {
        "Susceptible": scalar(None, color=NODE_PALETTE[SUSCEPTIBLE]),
        "Infected": scalar(None, color=NODE_PALETTE[INFECTED]),
        "Resistant": scalar(None, color=NODE_PALETTE[RESISTANT]),
    }

    @action("Rewire a link")
    def rewire(self) -> None: ...

    @classmethod
    def tuned_kernel(cls, values: np.ndarray) -> Kernel:
        from henad.models.tuned.virus_network import VirusNetworkKernel

        return VirusNetworkKernel(values)
