"""Runs a compiled Python rule on a GPU. `henad/compiler/gpu` makes its shader."""
