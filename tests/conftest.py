import signal

from hypothesis import HealthCheck, settings

# A shell ignores Ctrl-C in what it runs in the background, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Seeded, and without deadlines, since a first example may have to compile.
settings.register_profile(
    "henad", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("henad")
