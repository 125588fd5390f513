"""The subcommands of `henad`. A module here is one subcommand, and defines it as `command`."""
