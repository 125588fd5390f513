"""Models from files and installed packages, and what identifies each."""
