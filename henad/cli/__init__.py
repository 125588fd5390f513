"""The two commands: `henad-cli`, with Henad's flags, and `henad`, with subcommands for a study."""

import sys


def henad_main() -> None:
    from henad.cli.exit import exit_status
    from henad.cli.subcommands import henad

    sys.exit(exit_status(henad, sys.argv[1:], "henad"))
