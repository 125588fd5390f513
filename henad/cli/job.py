"""`python -m henad.cli.job` is `henad` as the workflow's rules call it."""

import sys

from henad.cli import henad_main
from henad.study.workflow.environment import mismatch_with_controller

if __name__ == "__main__":
    if mismatch := mismatch_with_controller():
        sys.exit(f"Error: {mismatch}")
    henad_main()
