"""How the user gets to the page: a browser on this machine, or a tunnel to it."""

import getpass
import html
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit


def is_remote() -> bool:
    return "SSH_CONNECTION" in os.environ or "SLURM_JOB_ID" in os.environ


def has_screen() -> bool:
    """Without one, `webbrowser` would start a browser of text in the terminal."""
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))


def tunnel_command(address: str) -> str:
    """For the user's own computer. A job's node is reached through the node that submitted the job."""
    where, user = urlsplit(address), getpass.getuser()
    submitter = os.environ.get("SLURM_SUBMIT_HOST", socket.gethostname())
    jump = f" -J {user}@{submitter}" if submitter != socket.gethostname() else ""
    return f"ssh -N -L {where.port}:{where.netloc}{jump} {user}@{socket.gethostname()}"


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """By way of a file that only this user can read, since anyone can read a browser's command line."""
    # A browser that is a snap, as Ubuntu's are, has a /tmp of its own and cannot read hidden folders.
    folder = Path.home() / "snap" if (Path.home() / "snap").is_dir() else None
    with NamedTemporaryFile("w", prefix="henad-app-", suffix=".html", dir=folder, encoding="utf-8") as file:
        target = html.escape(address)
        file.write(
            f'<!doctype html><title>henad</title><meta http-equiv="refresh" content="0;url={target}">'
            f'<a href="{target}">Open the app</a>'
        )
        file.flush()
        threading.Thread(target=webbrowser.open, args=(Path(file.name).as_uri(),), daemon=True).start()
        yield
