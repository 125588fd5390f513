"""Programs on a GPU. Each run has a block of memory for its state, heap and stacks. Addresses count from its start.

`routines` says what of a program can run there, and `shader` makes the WGSL. `memory` lays a block out, and `packing`
moves a state into one and back.
"""
