"""Network models: agent models whose agents have edges between them. Declaring one loads no numba."""

from henad.model.network.declare import Edge, NetworkModel, Node

__all__ = ["Edge", "NetworkModel", "Node"]
