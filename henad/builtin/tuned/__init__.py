"""Second implementations of the built-in models, with their rules' exact output under keyed streams."""
