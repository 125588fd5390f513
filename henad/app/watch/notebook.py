"""`henad.watch`."""

import os
import sys
import weakref
from pathlib import Path
from typing import Any

import panel as pn

from henad.app import style
from henad.app.navigation import RunToWatch
from henad.app.watch.player import FIRST_SEED, Player
from henad.app.watch.view import STYLESHEET, WatchView
from henad.engine.simulation import Simulation
from henad.errors import HenadError
from henad.explore.models import available_models
from henad.kernels.model_files import load_models
from henad.loading.files import loaded_from
from henad.model.base import Model, is_built_in
from henad.model.source_files import is_installed


class Watch:
    """The live view, as a cell's value."""

    def __init__(self, request: RunToWatch, threads: int, height: int) -> None:
        self._player = Player(threads)
        self._player.open(request)
        try:
            self._player.built_run()
        except BaseException:
            self._player.close()
            raise
        self._view = WatchView(self._player, lambda path: os.path.relpath(path))
        weakref.finalize(self._view, self._player.close)  # or its threads would keep a run for each time a cell is run
        self._layout = style.two_columns(self._view.controls, self._view.content)
        self._layout.param.update(
            sizing_mode="stretch_width", height=height, styles={"background": "#fff", "color": "#1c2329"}
        )
        self._layout[0].width, self._view.chart_column.width = 240, 260

    def simulation(self) -> Simulation:
        """A copy of the run as it is now, which goes on by itself."""
        run = self._player.built_run()
        return run.call(run.simulation.fork).result()

    def close(self) -> None:
        """End the run, and free its memory."""
        self._view.close()
        self._player.close()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self._layout._repr_mimebundle_(include, exclude)


def watch(
    model: type[Model] | str | os.PathLike[str],
    params: dict[str, Any] | None = None,
    *,
    seed: int = FIRST_SEED,
    threads: int = 0,
    height: int = 560,
    **options: Any,
) -> Watch:
    """The app's Watch view, for a Jupyter notebook.

    Args:
        model: A model's class, the id of a built-in one, or a `.py` file. Saving a model's file reloads it.
        params: Values by parameter id.
        height: In pixels.
        **options: Others of `Simulation`, such as `actions`, `changes` and `device`.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        raise HenadError("henad.watch is for a Jupyter notebook; anywhere else, run: henad app FILE.py")
    if not isinstance(model, type | str | os.PathLike):
        raise HenadError(f"henad.watch takes a model's class, its id or its file, not a {type(model).__name__} object")
    if not isinstance(model, type):
        name = os.fspath(model)
        model = next(iter(load_models(name).values())) if name.endswith(".py") else available_models().named(name)
    pn.extension(inline=True, raw_css=[style.STYLESHEET, STYLESHEET], respect_explicit_sizing=True)
    return Watch(RunToWatch(model, _files_of(model), params or {}, {"seed": seed, **options}), threads, height)


def _files_of(model: type[Model]) -> list[Path]:
    """Also for a class that the notebook has imported from a file beside it."""
    file = loaded_from(model) or getattr(sys.modules[model.__module__], "__file__", None)
    is_own = file and not is_built_in(model) and model.__module__ != "__main__" and not is_installed(Path(file))
    return [Path(file).resolve()] if file and is_own else []
