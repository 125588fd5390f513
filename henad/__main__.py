"""`python -m henad` is `henad`."""

from henad.cli import henad_main

if __name__ == "__main__":
    henad_main()
