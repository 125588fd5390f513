import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.targets import pytest_addoption, pytest_collection_modifyitems, pytest_configure  # noqa: F401

# A shell ignores Ctrl-C in what it runs in the background, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Seeded, and without deadlines, since a first example may have to compile.
settings.register_profile(
    "henad", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("henad")


@pytest.fixture(scope="session", autouse=True)
def _translate_in_this_process():
    """Many tests patch the compiler, or study its IR. The commands that tests start do keep their translations."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("HENAD_KEEP_TRANSLATIONS"):
            patch.setattr("henad.kernels.translations.is_wanted", lambda build: False)
        yield


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)  # a page's own default does not reach it
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        reason = "no chromium on the PATH (on Debian: apt install chromium)"
        (pytest.fail if os.environ.get("HENAD_REQUIRE_BROWSER") == "1" else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
