"""What --figures would save, without a browser or a PDF."""

import io
from types import SimpleNamespace

import pandas as pd

from henad.report.contents import Choices, Contents
from henad.report.figures import figures_of
from henad.report.page_data import page_data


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
