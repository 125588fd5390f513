"""The environment variables that the workflow's jobs inherit."""

import contextlib
import os
import sys
from pathlib import Path

import platformdirs

from henad.errors import HenadError
from henad.study.workflow import PACKAGE
from henad.version import __version__

CONTROLLER = "HENAD_CONTROLLER"


def job_environment(*, is_controller: bool) -> dict[str, str]:
    """A cluster job reads the Snakefile too, and must pass on what its controller said."""
    variables = {CONTROLLER: _this_henad()} if is_controller else {}
    variables["PYTHONHASHSEED"] = os.environ.get("PYTHONHASHSEED") or "0"  # or each job would start twice to set it
    cache = platformdirs.user_cache_path()
    with contextlib.suppress(OSError):
        cache.mkdir(mode=0o700, exist_ok=True)
    if not os.access(cache, os.W_OK):
        # Otherwise each job would compile again, and the Snakemake inside a cluster job would not start.
        variables["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").absolute())
    return variables


def require_controllers_henad() -> None:
    """Another henad or Python could key or compute the runs differently."""
    if (controllers := os.environ.get(CONTROLLER, _this_henad())) == _this_henad():
        return
    raise HenadError(
        f"this job would run {_this_henad()}, but Snakemake runs {controllers}\n"
        f"The job's Python is {sys.executable}, and its henad is in {PACKAGE}\n"
        "If henad was upgraded meanwhile, run the workflow again"
    )


def _this_henad() -> str:
    return f"henad {__version__} under Python {sys.version_info.major}.{sys.version_info.minor}"
