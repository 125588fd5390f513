"""Drives a sweep, a search or a benchmark: plan, then engine, then store. Emits events and prints nothing."""
