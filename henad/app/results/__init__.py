"""The Results tab: a directory's report, and the way from a mark in it to its run."""
