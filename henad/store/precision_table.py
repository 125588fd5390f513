"""`precision.csv`: how each config's rounds ended."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from henad.durable import replacing
from henad.plan.spec_tables import Precision
from henad.store.csv_text import Texts, csv_lines
from henad.store.files import PRECISION
from henad.store.rounds import Rounds, Verdict
from henad.store.rows import config_columns
from henad.text import counted, csv_line, number_text

_CONFIGS_AT_ONCE = 1 << 14
_LISTED_IDS = 5
_SHORTFALLS = {
    Verdict.WIDE: "reached {cap} with an interval wider than ±{ci95}",
    Verdict.SKEWED: "reached {cap} with values so skewed that the interval may be too narrow",
    Verdict.CONSTANT: "reached {cap} with one value in every run, which cannot rule out a rarer outcome",
    Verdict.FEW_VALUES: "reached {cap} with a value in too few runs",
    Verdict.FAILED: "got no further round, since every run failed",
}


def precision_columns(rounds: Rounds) -> dict[str, np.ndarray]:
    """Those that follow the config's cells."""
    precision = rounds.plan.spec.run.precision
    assert precision is not None
    statistics = {"n": rounds.counts, "mean": rounds.means, "ci95": rounds.half_widths}
    statistics["precision"] = np.array([verdict.text for verdict in Verdict])[rounds.verdicts]
    return {"replicates": rounds.replicates} | {f"{precision.column}:{key}": each for key, each in statistics.items()}


def precision_pieces(rounds: Rounds) -> Iterator[bytes]:
    plan, columns = rounds.plan, precision_columns(rounds)
    yield csv_line(["config_id", *plan.targets, *columns]).encode()
    for first in range(0, len(rounds.config_ids), _CONFIGS_AT_ONCE):
        ids, *numbers, verdicts = (
            each[first : first + _CONFIGS_AT_ONCE] for each in (rounds.config_ids, *columns.values())
        )
        yield csv_lines(ids, *config_columns(plan, plan.configs(ids)), *numbers, Texts.quoted(verdicts.tolist()))


def write_precision(directory: Path, rounds: Rounds) -> None:
    if rounds.plan.spec.run.precision:
        with replacing(directory / PRECISION) as file:
            file.writelines(precision_pieces(rounds))


def shortfalls(rounds: Rounds) -> list[str]:
    """A sentence for each way in which configs missed the precision."""
    precision = rounds.plan.spec.run.precision
    ids = {verdict: rounds.config_ids[rounds.verdicts == verdict].tolist() for verdict in _SHORTFALLS}
    return list(_sentences(precision, ids)) if precision else []


def _sentences(precision: Precision, ids: Mapping[Verdict, list[int]]) -> Iterator[str]:
    terms = {"cap": f"the cap of {precision.max_replicates:,} replicates", "ci95": number_text(precision.ci95)}
    for verdict, own in ids.items():
        if own:
            listed = ", ".join(map(str, own[:_LISTED_IDS])) + ", …" * (len(own) > _LISTED_IDS)
            what = _SHORTFALLS[verdict].format(**terms)
            configs = f"{counted(len(own), 'config')} ({listed})"
            yield f"{precision.column}: {configs} {what}. {PRECISION} says '{verdict.text}'."
