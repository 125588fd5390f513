"""Reynolds' flocking on a torus."""

import numpy as np

from henad.model.base import Model, action
from henad.model.kernel import Kernel
from henad.model.params import Float32, UInt32
from henad.model.stats import scalar, vector


class Boids(Model):
    """A simulation of flocking behavior in a group of boids."""

    id = "boids"
    name = "Boids Flocking"
    size_params = ("num_agents",)

    num_agents = UInt32(50_000, min=1, max=1_000_000, label="Number of Agents", live=False)
    world_width = Float32(1000, min=1, max=10_000, step=50, live=False)
    world_height = Float32(1000, min=1, max=10_000, step=50, live=False)
    visual_range = Float32(50, min=1, max=200, step=1)
    protected_range = Float32(8, min=0.5, max=50, step=0.5)
    separation = Float32(0.05, min=0, max=2, step=0.01)
    alignment = Float32(0.05, min=0, max=2, step=0.01)
    cohesion = Float32(0.0005, min=0, max=0.01, step=0.0001)
    max_speed = Float32(15, min=1, max=50, step=0.5)
    min_speed = Float32(3, min=0.5, max=20, step=0.5)

    stats = {
        "Average Speed": scalar(None, color=(255, 193, 7, 255)),
        "Average Velocity": vector(None, color=(0, 122, 245, 255)),
    }

    @action
    def randomise_headings(self) -> None: ...

    @classmethod
    def tuned_kernel(cls, values: np.ndarray) -> Kernel:
        from henad.models.tuned.boids import BoidsKernel

        return BoidsKernel(values)
