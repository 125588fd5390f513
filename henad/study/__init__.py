"""What `henad` does with a study: replay, confirm, verify, check, estimate, and the workflow's own steps."""
