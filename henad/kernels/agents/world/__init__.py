"""The engine's side of an agent model: plain methods over a run's columns, compiled or not.

The classes here are the bases of one `World`. They work on rows, and know nothing of an author's classes: a set of
kinds is a bit mask. Compiled code does not check their indices.
"""
