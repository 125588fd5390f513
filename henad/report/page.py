"""The report: one HTML file that needs no network, and on request a PDF of each figure."""

import functools
from dataclasses import dataclass
from pathlib import Path

import jinja2
import msgspec
import vl_convert

from henad.analysis.results import Results
from henad.errors import HenadError
from henad.report import prose
from henad.report.contents import Choices, Contents
from henad.report.figure import save_figures
from henad.report.page_data import LONGEST_NOTE, page_data
from henad.report.study_figures import all_figures
from henad.report.survey import codes
from henad.store.files import DESIGN, RESULT_NAMES, replacing

MOST_BYTES = 10_000_000
_ROOMS = (1, 1 / 2, 1 / 8, 1 / 64)
_MOST_TROUBLES = 10
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("figure.js", "configs.js", "design.js", "runs.js")


@dataclass(frozen=True)
class Report:
    warnings: list[str]
    left_out: list[str]
    figures: list[Path]


def write_report(
    results: Results, path: Path, choices: Choices, *, figures: Path | None = None, shown_as: Path | None = None
) -> Report:
    """Write the page to `path`, and the figures into the folder `figures`. Commands name the results `shown_as`."""
    if path.name in (*RESULT_NAMES, DESIGN):
        raise HenadError(f"'{path}' has the name of a result file, which the report must not replace")
    for room in _ROOMS:  # the usual amount of data fits, unless names and notes are very long
        contents = Contents(results, choices, room)
        if len(page := render(contents, shown_as).encode(errors="replace")) < MOST_BYTES:
            break
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(page)
    return Report(contents.caveats, contents.left_out, save_figures(all_figures(contents), figures) if figures else [])


def render(contents: Contents, shown_as: Path | None = None) -> str:
    results, survey = contents.results, contents.survey
    troubles = sorted(survey.troubles.values(), key=lambda trouble: -trouble.runs)[:_MOST_TROUBLES]
    # No text of the study's can then close the script element.
    data = msgspec.json.encode(page_data(contents, shown_as)).decode().replace("<", "\\u003c")
    return _template().render(
        name=results.manifest.model.name,
        subtitle=prose.subtitle(results),
        caveats=contents.caveats,
        survey=survey,
        settings=prose.settings(results),
        troubles=[(trouble, trouble.note[:LONGEST_NOTE], prose.where(trouble, contents)) for trouble in troubles],
        other_troubles=survey.runs - survey.statuses["ok"] - sum(trouble.runs for trouble in troubles),
        galleries=contents.galleries,
        leaders=_leaders(contents),
        views=_views(contents),
        left_out=contents.left_out,
        methods=prose.methods(contents),
        provenance=prose.provenance(results),
        spec_text=results.manifest.spec_source.toml,
        style=(_ASSETS / "page.css").read_text("utf-8"),
        data=data,
        scripts=[_vega(), "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)],
    )


def _views(contents: Contents) -> dict[str, str]:
    """The interactive sections that this study has anything for: their ids and titles."""
    blocks, outputs = contents.survey.blocks.values(), bool(contents.results.outputs and contents.configs)
    grids, samples = [block for block in blocks if block.is_grid], [block for block in blocks if block.is_sample]
    views = {
        ("series", "Series"): contents.curves.bands,
        ("spread", "Single runs"): outputs,
        ("contrasts", "Contrasts"): outputs and contents.baseline is not None and len(contents.labels) > 1,
        ("response", "Response"): outputs and grids,
        ("heatmap", "Heatmap"): outputs and len({axis for block in grids for axis in block.axes}) > 1,
        ("scatter", "Scatter"): outputs and samples,
        ("map", "Map"): outputs and any(len(block.axes) > 1 for block in samples),
        ("runs", "Runs"): contents.configs,
    }
    return dict(view for view, shown in views.items() if shown)


def _leaders(contents: Contents) -> list[dict]:
    if not contents.standing:
        return []
    leaders = contents.standing.leaders
    configs = contents.excerpt.detailed[contents.excerpt.detailed.index.isin(leaders.index)]
    texts = {
        name: dict(zip(configs.index, map(contents.axes[name].text, codes(configs[name]).tolist()), strict=True))
        for name in contents.survey.axes
    }
    return [
        {"id": id, "config": {name: column.get(id, "") for name, column in texts.items()}, **row}
        for id, row in leaders.to_dict("index").items()
    ]


def _number(value: float, digits: int = 4) -> str:
    if value != value:  # NaN
        return ""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


@functools.cache
def _vega() -> str:
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = _number
    return environment.from_string((_ASSETS / "page.html").read_text("utf-8"))
