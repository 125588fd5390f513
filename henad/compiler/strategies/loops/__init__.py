"""Strategies for loops over all agents or cells: scans in vector lanes, and turns on several threads.

Neither replaces a loop. Each does all its turns ahead of it, and gives its variables their final values, so that it
ends at once. Where that cannot be done, as when a turn would fail, the loop runs as it was written.
"""
