"""The Study tab: a form for a spec, its plan, and the studies that the app runs."""
