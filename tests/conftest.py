from hypothesis import HealthCheck, settings

# Seeded, and without deadlines, since a first example may have to compile.
settings.register_profile(
    "henad", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("henad")
