"""The result directory: tables, manifest, lock, resume, merge and reuse."""
