"""The `henad` command, which imports a subcommand only when it is needed."""

import importlib
import pkgutil

import click

from henad.cli import commands
from henad.version import __version__


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s")
def henad() -> None:
    """Watch and test models, and set up and analyse studies.

    To run a study, use henad-cli or the Snakemake workflow.
    """
