"""Steps runs. Takes batches of runs and gives batches of outcomes."""
