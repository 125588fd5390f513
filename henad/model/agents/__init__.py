"""Agent models. Declaring one loads no numba: the kernel is imported when a run needs it."""

from henad.model.agents.declare import Agent, AgentModel, Cell, Grid, Plane, parallel

__all__ = ["Agent", "AgentModel", "Cell", "Grid", "Plane", "parallel"]
