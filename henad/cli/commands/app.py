"""`henad app`."""

from __future__ import annotations

import sys
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.output import say

if TYPE_CHECKING:
    from henad.model.schema import Backend


@click.command("app")
@click.argument("target", metavar="[MODEL|FILE.py|SPEC|DIR]", required=False)
@click.option("--models", "files", metavar="FILE", multiple=True, type=click.Path(path_type=Path), help="A model file.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="The port. [0: a free one]")
@click.option("--threads", metavar="N", type=click.IntRange(0), default=0, help="CPU threads. [0: one per CPU]")
@click.option("--device", type=click.Choice(["cpu", "gpu"]), help="Where the watched model's rule runs. [cpu]")
def command(
    target: str | None, files: tuple[Path, ...], no_browser: bool, port: int, threads: int, device: Backend | None
) -> None:
    """Watch a model, build a study or look at results, in a browser.

    Prints the page's address, which holds a secret token, and serves it until Ctrl-C.
    The app reads and writes only under the current folder and the paths that are given here.
    """
    from henad.app.start import start_at

    stdout = sys.stdout
    with redirect_stdout(sys.stderr):  # for the model's own prints
        start = start_at(target, files, device)

    import asyncio

    from henad.app import browser, server
    from henad.app.page import App
    from henad.app.workspace import Workspace

    with redirect_stdout(sys.stderr), ExitStack() as stack:

        def announce(address: str) -> None:
            if not no_browser and browser.has_screen():
                stack.enter_context(browser.opened_in_browser(address))
            click.echo(address, stdout)
            if browser.is_remote():
                say("To open that address on your own computer, first run there:")
                click.echo(browser.tunnel_command(address), stdout)
            say("Ctrl-C ends the app.")

        listener = stack.enter_context(server.listen(port))
        app = stack.enter_context(closing(App(start, Workspace(Path.cwd(), *start.given), threads)))
        asyncio.run(server.serve(listener, app.new_page, announce))
