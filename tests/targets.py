"""Gives each test one of the Makefile's targets: `--target=gpu` is `make test-gpu`, and `quick` is `make test`."""

# A test belongs to the first of these that it is marked with, and otherwise to `quick`.
TARGETS = {
    "quick": "stays in `make test`, to stand for the others of its target",
    "slurm": "starts a Slurm cluster on this machine",
    "install": "builds the package and installs it with pip",
    "matrix": "is one kind of study of one kind of model, through one interface",
    "workflow": "starts Snakemake",
    "browser": "opens a page in Chromium",
    "gpu": "compiles a shader",
    "slow": "takes over five seconds, as for many compiles or killed processes",
}
# These fixtures count as a mark.
_FIXTURES = {"browser": "browser", "adapter": "gpu"}


def target_of(test):
    marks = {mark.name for mark in test.iter_markers()} | {_FIXTURES.get(name) for name in test.fixturenames}
    return next((target for target in TARGETS if target in marks), "quick")


def pytest_addoption(parser):
    parser.addoption("--target", choices=TARGETS, help="Run only the tests of this target of the Makefile.")


def pytest_configure(config):
    for target, meaning in TARGETS.items():
        config.addinivalue_line("markers", f"{target}: {meaning}")


def pytest_collection_modifyitems(config, items):
    if target := config.getoption("target"):
        config.hook.pytest_deselected(items=[test for test in items if target_of(test) != target])
        items[:] = [test for test in items if target_of(test) == target]
