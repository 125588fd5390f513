"""The report: one HTML file that needs no network, and on request a PDF of each figure."""

import functools
from dataclasses import dataclass
from pathlib import Path

import jinja2

from henad.analysis.results import Results
from henad.analysis.tables import codes
from henad.durable import replacing
from henad.errors import HenadError
from henad.plan.report_table import Choices
from henad.progress import task
from henad.report import prose
from henad.report.cells import PAGE_DIGITS, Json, to_json
from henad.report.contents import Contents
from henad.report.figures import FigureFolder, figures_of
from henad.report.page_data import LONGEST_NOTE, page_data
from henad.report.scripts import ASSETS, import_map, vega, views
from henad.report.wording import wording_data
from henad.store.exports import is_free_or_like, require_replaceable
from henad.store.files import DESIGN, RESULT_NAMES

MOST_BYTES = 10_000_000
_ROOMS = (1, 1 / 2, 1 / 8, 1 / 64)
_MOST_TROUBLES = 10
_PAGE_STARTS = (b"<!doctype", b"<!DOCTYPE")


@dataclass(frozen=True)
class Report:
    warnings: list[str]
    left_out: list[str]
    figures: int


def write_report(
    results: Results, path: Path, choices: Choices, *, figures: FigureFolder | None = None, shown_as: Path | None = None
) -> Report:
    """Write the page to `path`, and on request its figures. Commands name the results `shown_as`."""
    require_room_for_page(path)
    page, contents, data = made_page(results, choices, shown_as)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(page)
    saved = figures.save(figures_of(data), contents.choices.width_mm) if figures else 0
    return Report([*contents.caveats, *contents.remarks], contents.left_out, saved)


def require_room_for_page(path: Path) -> None:
    if path.name in (*RESULT_NAMES, DESIGN):
        raise HenadError(f"'{path}' has the name of a result file, which the report must not replace")
    require_replaceable(path, _PAGE_STARTS)
    if path.suffix.lower() not in (".html", ".htm") and not is_free_or_like(path, _PAGE_STARTS):
        raise HenadError(f"'{path}' is not a web page, so the report does not replace it. Choose another name")


def made_page(
    results: Results, choices: Choices, shown_as: Path | None = None, *, for_app: bool = False
) -> tuple[bytes, Contents, Json]:
    """A page `for_app` tells the window around its frame what the reader does."""
    with task("making the report"):
        for room in _ROOMS:  # the usual amount of data fits, unless names and notes are very long
            contents = Contents(results, choices, room)
            data = page_data(contents, shown_as)
            if len(page := render(contents, data, for_app=for_app).encode(errors="replace")) < MOST_BYTES:
                break
    return page, contents, data


def for_frame(page: str) -> str:
    """As a frame's `srcdoc`, whose links would otherwise lead to the page around it."""
    return page.replace("<head>", '<head><base href="about:srcdoc">', 1)


def render(contents: Contents, data: Json, *, for_app: bool = False) -> str:
    results, survey = contents.results, contents.survey
    troubles = sorted(survey.troubles.values(), key=lambda trouble: -trouble.runs)[:_MOST_TROUBLES]
    return _template().render(
        name=contents.choices.title or results.manifest.model.name,
        subtitle=prose.subtitle(results),
        caveats=contents.caveats,
        remarks=contents.remarks,
        survey=survey,
        settings=prose.settings(results),
        troubles=[(trouble, trouble.note[:LONGEST_NOTE], prose.where(trouble, contents)) for trouble in troubles],
        other_troubles=survey.runs - survey.statuses["ok"] - sum(trouble.runs for trouble in troubles),
        fate_of_failed=prose.fate_of_failed(results),
        leaders=_leaders(contents),
        comparisons=_comparisons(contents),
        left_out=contents.left_out,
        methods=prose.methods(contents),
        provenance=prose.provenance(contents),
        spec_text=results.manifest.spec_source.toml,
        style=(ASSETS / "page.css").read_text("utf-8"),
        data=to_json(data, PAGE_DIGITS).replace("<", "\\u003c"),  # so that no text can close the script element
        vega=vega(),
        import_map=import_map(),
        modules=[*views(), "assets/browser.js", "assets/runs.js", "assets/nav.js", *["assets/framed.js"] * for_app],
    )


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


def _comparisons(contents: Contents) -> list[dict]:
    """A table for each output that the page opens on, in the first setting of the factors."""
    if (rows := contents.comparison) is None:
        return []
    results, names = contents.results, contents.results.plan.scenario_names
    titles = {name: title for name, title, *_ in wording_data(results, contents.choices)["names"]}
    setting = contents.configs[0] // len(names)
    rows = rows[rows["config_id"] // len(names) == setting]
    return [
        {
            "output": titles.get(output, output),
            "setting": contents.settings[setting],
            "baseline": names[contents.baseline_scenario],
            "unit": "draw" if results.spec.draws else "replicate",
            "rows": [row | {"name": names[row["config_id"] % len(names)]} for row in own.to_dict("records")],
        }
        for output in contents.outputs
        if len(own := rows[rows["output"] == output])
    ]


def _number(value: float, digits: int = 4) -> str:
    if value != value:  # NaN
        return ""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = _number
    return environment.from_string((ASSETS / "page.html").read_text("utf-8"))
