import os
import sys

import pytest

from tests.support import ROOT


class Notebook:
    """A real Jupyter kernel."""

    def __init__(self, client):
        self._client = client

    def run(self, *cells, fails=False):
        """Gives the last cell's value by media type, and under "printed" what they all printed."""
        shown = {"printed": ""}

        def note(message):
            shown["printed"] += message["content"].get("text", "")
            shown.update(message["content"].get("data", {}))

        for cell in cells:
            reply = self._client.execute_interactive(cell, output_hook=note, timeout=300)["content"]
            assert (reply["status"] != "ok") == fails, "\n".join(reply.get("traceback", ()))
        return shown


@pytest.fixture(scope="session")
def kernel(tmp_path_factory):
    from jupyter_client import KernelManager

    home = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(transport="ipc", ip=str(home / "k"), connection_file=str(home / "kernel.json"))
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(env={**os.environ, "PYTHONPATH": str(ROOT), "IPYTHONDIR": str(home)}, cwd=home)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    yield Notebook(client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel, tmp_path, monkeypatch):
    """With no variables, in the folder `tmp_path / "notebook"`."""
    (tmp_path / "notebook").mkdir()
    monkeypatch.chdir(tmp_path)
    kernel.run(f"import os; os.chdir({str(tmp_path / 'notebook')!r})", "%reset -f", "%reset -f in", "import henad")
    return kernel
