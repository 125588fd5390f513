"""The app: a live view of one run, a form for studies, and their results, in a browser or a notebook."""
