"""A grid model's own shader, made from the dataflow that the CPU's strategies use. It has no pauses and no heap.

Wherever the rule would fail or needs more, the run *gives up*, and goes again in a more general form.
"""
