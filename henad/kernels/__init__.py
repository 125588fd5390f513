"""How each kind of model runs."""
