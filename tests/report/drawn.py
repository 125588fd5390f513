"""What --figures would save, without a browser or a PDF."""

import io
from types import SimpleNamespace

import pandas as pd

from henad.report.cells import MOST_DIGITS, to_json
from henad.report.contents import Choices, Contents
from henad.report.figures import figures_of
from henad.report.page_data import page_data
from henad.report.scripts import engine_with, views


def drawn(results, **choices):
    """By name, each figure's `rows` as its CSV has them, its `caption` and its Vega-Lite `panels`."""
    return {
        figure.name: SimpleNamespace(
            rows=pd.read_csv(io.BytesIO(figure.csv.encode()), keep_default_na=False, na_values=""),
            caption=figure.caption,
            vega_lite=figure.vega_lite,
            panels=figure.vega_lite["vconcat"],
            params={param["name"]: param["value"] for param in figure.vega_lite["params"]},
        )
        for figure in figures_of(page_data(Contents(results, Choices(**choices))))
    }


def view_rows(results, view, output, **settings):
    """The rows of a view's first figure, with its menus set by label, and every config chosen that can be."""
    study = to_json(page_data(Contents(results, Choices([output]))), MOST_DIGITS)
    engine = engine_with(*views(), "assets/charts.js", "assets/configs.js", study=study)
    build = """views.find(({ id }) => id === dukpy.view).build({
          choose: (label, options, first) => menu(options, dukpy.settings[label], first).value,
          output: () => dukpy.output,
          configs: () => [...labels.keys()],
        }).figures[0].rows"""
    return pd.DataFrame(engine.evaljs(build, view=view, output=output, settings=settings))
