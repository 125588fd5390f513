"""Spec to configs to runs: levels, designs, seeds, reducers and hashes."""
