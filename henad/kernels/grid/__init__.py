"""How grid models run."""
