"""From a click in the report to a run that can be watched."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import pandas as pd

from henad.analysis.results import Results
from henad.app.navigation import RunToWatch
from henad.app.results.directory import checked_stamps
from henad.app.workspace import Workspace
from henad.engine.executor import Resources
from henad.explore.recompute import UNREPEATABLE
from henad.store.files import RUNS
from henad.study.replay import StoredRun
from henad.study.stored_model import ModelChoice
from henad.text import number_text, printable

MOST_LISTED = 200
# Nobody waits for a longer run to be computed first, unless there is cause to doubt it.
_LONG_RUN_S = 10


class Pick(msgspec.Struct):
    """What a mark stands for: one `run`, or all the runs of some `configs`."""

    run: int | None = None
    configs: list[int] = []


@dataclass(frozen=True)
class ListedRun:
    """`facts` has the cells of its row that tell it from others, by column."""

    id: int
    label: str
    facts: dict[str, str]


def picked_runs(directory: Path, workspace: Workspace, pick: Pick) -> tuple[list[ListedRun], int]:
    """The first of them, and how many there are."""
    checked_stamps(directory, workspace)
    results = Results([directory])
    kept, count = results.tables.empty(RUNS), 0
    varied, first = set[str](), None
    for chunk in results.chunks(RUNS):
        configs = chunk[results.config_columns].astype(str)
        first = configs.head(1) if first is None or first.empty else first
        varied.update(configs.columns[pd.concat([first, configs]).nunique(dropna=False) > 1])
        found = chunk[(chunk["run_id"] == pick.run) | chunk["config_id"].isin(pick.configs)]
        kept, count = pd.concat([kept, found]).sort_values("run_id").head(MOST_LISTED), count + len(found)
    noun = "candidate" if results.spec.search else "config"
    columns = ["status", "note", *filter(varied.__contains__, results.config_columns), "seed", "ticks"]
    listed = [
        ListedRun(
            row["run_id"],
            f"Run {row['run_id']}: {noun} {row['config_id']}, replicate {row['rep']}",
            {name: text for name in (*columns, *results.outputs) if (text := _text(row[name]))},
        )
        for row in kept.to_dict("records")
    ]
    return listed, count


def _text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return number_text(cell) if isinstance(cell, float) else str(cell).lower() if isinstance(cell, bool) else str(cell)


def run_to_watch(
    directory: Path, workspace: Workspace, run_id: int, choice: ModelChoice, at_end: bool, threads: int = 0
) -> RunToWatch:
    """Raises `HenadError` if the run does not come out as its row says."""
    run = StoredRun(directory, run_id, choice)
    if run.status not in UNREPEATABLE and (run.seconds < _LONG_RUN_S or run.is_in_doubt):
        run.compare_again(Resources(threads))
    return RunToWatch(
        run.model,
        run.files,
        run.params,
        run.options,
        tick=run.ticks if at_end else 0,
        last_tick=run.steps,
        title=f"run {run_id} of {printable(workspace.name_of(directory))}",
        is_reloaded=False,
    )
