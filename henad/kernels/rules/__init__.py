"""Compiling an author's plain Python. Only `reach` can be imported without numba."""
