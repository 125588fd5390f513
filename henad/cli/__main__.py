"""`python -m henad.cli` is `henad-cli`."""

from henad.cli import henad_cli_main

if __name__ == "__main__":
    henad_cli_main()
