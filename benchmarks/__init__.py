"""Times henad and a baseline in turn. Every module here that has a list `CASES` is part of the suite."""
