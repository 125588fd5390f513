"""How agent and network models run."""
