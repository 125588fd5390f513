"""Compiles everyday Python, through one typed IR, to machine code. It knows nothing of models.

A compiled function gives Python's value, or an error with its author's line.
"""
