"""`henad check`."""
