"""The calls of numpy, `math` and `cmath` that the library lacks.

A trial call on examples shows the result's type. numba then compiles the call as a leaf, which is reached by its
address. Python makes the call if numba cannot, and again whenever a leaf raises, so each error is Python's own.
"""
