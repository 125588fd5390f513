"""Rewrites of the IR that need what we know and LLVM does not. Optimisation is the back end's job."""
