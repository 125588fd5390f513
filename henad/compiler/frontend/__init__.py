"""From Python's syntax tree to the IR. Types are inferred on the way, over the whole program."""
