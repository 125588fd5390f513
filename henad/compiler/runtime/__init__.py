"""What compiled code needs while it runs: its state, its heap, and a way to reach the interpreter."""
