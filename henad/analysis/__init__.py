"""Typed frames from a result directory, and the statistics over them."""
