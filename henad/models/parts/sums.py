"""Sums for stats go block by block: each block from zero, then the blocks' totals in float64."""

SUM_BLOCK = 8192
