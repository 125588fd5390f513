"""Ants that find their way between a nest and food by two pheromones."""

import numpy as np

from henad.model.base import Model, action
from henad.model.kernel import Kernel
from henad.model.params import Float32, UInt32
from henad.model.stats import scalar


class Ants(Model):
    """Ants lay and follow pheromone trails between a nest and a food source, around obstacles"""

    id = "ants"
    name = "Ant Foraging"
    size_params = ("num_agents", "world_width", "world_height")

    num_agents = UInt32(2000, min=1, max=5_000_000, label="Number of Agents", live=False)
    world_width = Float32(200, min=1, max=10_000, step=50, live=False)
    world_height = Float32(200, min=1, max=10_000, step=50, live=False)
    update_cutdown = Float32(0.9, min=0.5, max=1, step=0.01, label="Trail Falloff")
    reward = Float32(1, min=0.1, max=10, step=0.1, label="Site Reward")
    momentum = Float32(0.8, min=0, max=1, step=0.01, label="Momentum Probability")
    random_action = Float32(0.1, min=0, max=1, step=0.01, label="Random Action Probability")
    evaporation = Float32(0.999, min=0.9, max=1, step=0.001)

    stats = {
        "Carrying Food": scalar(None, color=(61, 213, 140, 255)),
        "Deliveries": scalar(None, color=(242, 228, 92, 255)),
        "Total Pheromone": scalar(None, color=(46, 139, 232, 255)),
    }

    @action
    def reset_colony(self) -> None: ...

    @classmethod
    def tuned_kernel(cls, values: np.ndarray) -> Kernel:
        from henad.models.tuned.ants import AntsKernel

        return AntsKernel(values)
