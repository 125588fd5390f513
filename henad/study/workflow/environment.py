"""The environment variables that the workflow's jobs inherit."""

import contextlib
import os
from pathlib import Path

import platformdirs

import henad


def job_environment() -> dict[str, str]:
    # For envs/henad.post-deploy.sh.
    variables = {"HENAD_PACKAGE": str(Path(henad.__file__).parent)}
    cache = platformdirs.user_cache_path()
    with contextlib.suppress(OSError):
        cache.mkdir(mode=0o700, exist_ok=True)
    if not os.access(cache, os.W_OK):
        # Otherwise each job would compile again, and the Snakemake inside a cluster job would not start.
        variables["XDG_CACHE_HOME"] = str(Path(".snakemake", "cache").absolute())
    return variables
