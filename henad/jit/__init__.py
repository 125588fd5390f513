"""What the tuned kernels are written with, and their way through numba to machine code."""
