"""The programs of GPU models."""
