"""The flags of `henad-cli`, and which of them go together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from henad.cli import values
from henad.text import parse_whole

if TYPE_CHECKING:
    from henad.loading.sets import ModelSet
    from henad.model.base import Model


@dataclass(frozen=True)
class Host:
    """The program that offers the command line."""

    models: ModelSet | Iterable[type[Model]] | None
    name: str
    version: str
    about: str
    arguments: Sequence[str]


class Flags(SimpleNamespace):
    """Each flag's value, under its name with underscores. One that is not given is None, False or empty."""


def _switch(name: str, help: str) -> click.Option:
    return click.Option([name], is_flag=True, default=False, help=help)


def _value(name: str, metavar: str, parse: Callable[[str], Any], help: str, *, repeats: bool = False) -> click.Option:
    return click.Option([name], metavar=metavar, type=values.Parsed(parse), help=help, multiple=repeats)


def _path(text: str) -> Path:
    if not text:
        raise click.BadParameter("the path is empty")
    return Path(text)


# fmt: off
_GENERAL = [
    _switch("--list", "List the models."),
    _switch("--params", "Describe the model's parameters."),
    _switch("--info", "Describe this machine and its GPU."),
    _switch("--json", "Write JSON lines to stdout."),
    _value("--models", "FILE", _path, "Load your own models from a Python file. Repeatable.", repeats=True),
    _value("--set", "ID=VALUE", values.setting, "Give a parameter a fixed value. Repeatable.", repeats=True),
    _value("--act", "ID@TICK", values.scheduled_action, "Perform an action at a tick. Repeatable.", repeats=True),
    _value("--change", "ID=VALUE@START", values.change,
           "Change a parameter during a run, or multiply it with ID*TIMES@START. START is TICK, TICK..UNTIL or a"
           " condition, and ' for TICKS' may follow. Repeatable.", repeats=True),
    _value("--steps", "N", parse_whole, "The length of each run, in ticks. [1000]"),
    _value("--warmup", "N", parse_whole, "Extra ticks at the start, which are not timed or sampled. [0]"),
    _value("--reps", "N", values.positive, "Replicates of each config, or the number of timed runs. [1]"),
    _value("--seed", "SEED", parse_whole, "The seed of the first run. A sweep derives all its seeds from it."),
    click.Option(["--streams"], type=click.Choice(["keyed", "henad-0.3"]), metavar="NAME",
                 help="Random number streams: keyed, or henad-0.3 to reproduce the Rust engine. [keyed]"),
    _value("--stats-every", "N", parse_whole, "Ticks between samples of the stats. [1]"),
    _value("--threads", "N", parse_whole, "CPU threads. [0: one per CPU]"),
    click.Option(["--device"], type=click.Choice(["cpu", "gpu"]), metavar="cpu|gpu",
                 help="Where a compiled model runs. [cpu]"),
    _value("--gpu-adapter", "NAME|INDEX", str, "The GPU to use. [the one allocated to the job, or the first]"),
    _switch("--require-gpu", "Refuse a GPU that is emulated in software."),
    _switch("--no-jit", "Run the model as ordinary Python, so that you can use a debugger."),
    _switch("--show-ir", "Print the compiler's intermediate code on stderr."),
    _switch("--plain-rule", "Compile the model without the strategies that speed it up."),
]
_SINGLE_RUN = [
    _value("--global-warmup", "N", parse_whole, "Steps to run and throw away before timing starts. [0]"),
    _value("--export", "PATH", _path, "Write the final state of one run."),
    _value("--export-stats", "PATH", _path, "Write the stats of one run as CSV."),
]
_STUDY = [
    _value("--out", "DIR", _path, "Run a sweep or a search into this directory."),
    _value("--spec", "FILE", _path, "Read the study from a TOML file."),
    _switch("--dry-run", "Check the study and print its plan, without writing anything."),
    _value("--vary", "ID=LEVELS", values.factor,
           "Vary a parameter, action.NAME or change.NAME.KEY over a,b,c or min:max:step or min:max:x10 or all."
           " With --sample, also over min:max or min:max:log or a distribution, as in gamma:mean=2,sd=1. Repeatable.",
           repeats=True),
    _switch("--zip", "Pair the levels by position, instead of running every combination."),
    _value("--sample", "lhs:N|random:N", values.sample, "Draw N configs, as a Latin hypercube or at random."),
    _value("--design-seed", "N", parse_whole, "The seed for --sample. [derived from --seed]"),
    _value("--design", "FILE", _path, "Take one config from each row of a CSV file."),
    _value("--precision", "COLUMN=CI95", values.precision,
           "Add replicates to each config until the 95% interval for this output's mean is within ±CI95."
           " --reps is then the number to start with. [50]"),
    _value("--max-reps", "N", values.positive, "With --precision, the most replicates that a config gets."),
    _switch("--independent-seeds", "Give every run its own seed, instead of the same seeds in every config."),
    _value("--series-every", "N", parse_whole, "Ticks between rows of series.csv; 0 for none. [--stats-every]"),
    _value("--log", "NAME", str, "Write a log of the model to logs.NAME.parquet. Repeatable.", repeats=True),
    _value("--agents", "KIND[.FIELD]", str,
           "Write a field of each agent, or all fields, to agents.KIND.parquet. Repeatable.", repeats=True),
    _value("--agents-every", "N", parse_whole, "Ticks between records of the agents; 0 for the last tick only. [0]"),
    _value("--reduce", "COLUMN:KIND", values.reducer,
           "Summarize a stat over each run, as a column of runs.csv. KIND is final, min, max, mean, sum, argmin,"
           " argmax, first<=X, at@TICK, mean@A..B or sum@A..B. Repeatable.", repeats=True),
    _switch("--no-default-reducers", "Leave out each stat's final, min, max and mean."),
    _value("--stop", "CONDITION", values.condition, "End a run once this holds, as in 'Infected <= 0'."),
    _value("--timeout", "SECONDS", values.seconds, "End a run after this long."),
    _value("--start-date", "DATE", str, "The date of tick 0, as in 2031-05-01. Figures then have dates."),
    _value("--tick-length", "LENGTH", str, "With --start-date, as in '6 hours' or '1 week'. [1 day]"),
    _value("--concurrent", "N|auto", values.concurrency, "How many runs go at once. [auto]"),
    _value("--memory", "BYTES", parse_whole, "The most memory that the runs in progress may use together."),
    _value("--gpu-memory", "BYTES", parse_whole, "The most GPU memory that they may use together."),
    _value("--checkpoint-every", "SECONDS", values.seconds, "How often a long run saves its state. [300; 0: never]"),
    _value("--shard", "I/N", values.shard, "Compute one of N shares of the sweep: the runs whose id modulo N is I."),
    _switch("--resume", "Continue the study in --out, keeping its finished runs."),
    _switch("--retry-failed", "With --resume, compute the failed runs again."),
    _switch("--accept-changed-model", "With --resume, allow an edit to the model that alters no result."),
    _value("--reuse", "DIR...", _path, "Copy finished runs from these result directories.", repeats=True),
    _value("--deal", "N", values.positive, "Only split the runs of --reuse among the shards OUT/0 to OUT/N-1."),
    _value("--merge", "DIR...", _path, "Merge these shard directories into --out.", repeats=True),
    _switch("--trust-stored-model", "With --merge, run the shards' copy of the model if their runs need a check."),
]
# fmt: on

_INTRODUCTION = """\
\b
{program} MODEL                                time the model
{program} MODEL --export-stats FILE            write one run's stats
{program} MODEL --vary ID=LEVELS --out DIR     run a sweep
{program} --spec FILE --out DIR                run the sweep or search in a spec file

A config is one combination of parameter values, and its replicates are its runs with different seeds. A stat is a
quantity that the model reports as it runs. Defaults are in square brackets."""
_TAKES_SEVERAL = ("--merge", "--reuse")
_WITH_MERGE = (
    "--merge",
    "--out",
    "--json",
    "--threads",
    "--models",
    "--trust-stored-model",
    "--gpu-adapter",
    "--require-gpu",
)
_ASKS_FOR_STUDY = ("--out", "--spec", "--dry-run")
_CHANGES_RESULTS = (
    *("--set", "--act", "--steps", "--warmup", "--reps", "--seed", "--streams", "--stats-every", "--vary", "--zip"),
    *("--sample", "--design-seed", "--design", "--independent-seeds", "--series-every", "--stop", "--reduce"),
    *(
        "--no-default-reducers",
        "--precision",
        "--max-reps",
        "--timeout",
        "--start-date",
        "--tick-length",
        "--change",
        "--log",
        "--agents",
        "--agents-every",
    ),
)
# A flag, and those of which it needs one.
_NEEDS = [
    ("--merge", ("--out",)),
    ("--trust-stored-model", ("--merge",)),
    ("--spec", ("--out", "--dry-run", "--params")),
    ("--resume", ("--out",)),
    ("--retry-failed", ("--resume",)),
    ("--accept-changed-model", ("--resume",)),
    ("--tick-length", ("--start-date",)),
    ("--precision", ("--max-reps",)),
    ("--max-reps", ("--precision",)),
    ("--zip", ("--vary",)),
    ("--sample", ("--vary",)),
    ("--design-seed", ("--sample",)),
    ("--deal", ("--reuse",)),
    ("--deal", ("--out",)),
    *((option.opts[0], _ASKS_FOR_STUDY) for option in _STUDY),
]
# A flag, and those that cannot go with it.
_EXCLUDES = [
    ("--spec", _CHANGES_RESULTS),
    ("--zip", ("--sample",)),
    ("--design", ("--vary", "--zip", "--sample")),
    ("--params", ("--out", "--dry-run")),
    ("--deal", ("--shard", "--retry-failed", "--accept-changed-model")),
    *((flag, _ASKS_FOR_STUDY) for flag in ("--list", "--export", "--export-stats", "--global-warmup")),
]


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = _one_value_per_flag(args)
        order = self.make_parser(ctx).parse_args(list(args))[2]
        rest = super().parse_args(ctx, args)
        given = Counter(option.opts[0] for option in order if isinstance(option, click.Option))
        repeats = {option.opts[0] for option in order if option.multiple}
        if problem := _usage_problem(given, repeats, has_model=ctx.params["model"] is not None):
            raise click.UsageError(problem, ctx)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [option for option in self.get_params(ctx)[1:] if option not in (*_SINGLE_RUN, *_STUDY)]
        for title, options in (("Options", others), ("One run", _SINGLE_RUN), ("Sweeps and searches", _STUDY)):
            with formatter.section(title):
                formatter.write_dl([record for option in options if (record := option.get_help_record(ctx))])


def _one_value_per_flag(arguments: list[str]) -> list[str]:
    """`--merge a b` as `--merge a --merge b`, since click has no flag with any number of values."""
    spelled: list[str] = []
    open_flag = None
    for argument in arguments:
        if argument.startswith("-"):
            open_flag = argument if argument in _TAKES_SEVERAL else None
        elif open_flag and spelled[-1] != open_flag:
            spelled.append(open_flag)
        spelled.append(argument)
    return spelled


def _usage_problem(given: Counter[str], repeats: set[str], *, has_model: bool) -> str | None:
    for flag, count in given.items():
        if count > 1 and flag not in repeats:
            return f"{flag} is given more than once"
    if "--merge" in given:
        others = [flag for flag in given if flag not in _WITH_MERGE]
        if others or has_model:
            return f"--merge cannot be used with {others[0] if others else 'a model'}"
    for flag, excluded in _EXCLUDES:
        if flag in given and (clash := next((other for other in excluded if other in given), None)):
            return f"{flag} cannot be used with {clash}"
    for flag, needed in _NEEDS:
        if flag in given and not any(other in given for other in needed):
            return f"{flag} needs {' or '.join(needed)}"
    if not has_model and not any(flag in given for flag in ("--list", "--info", "--spec", "--merge")):
        return "name a MODEL by its id (--list shows them), or give --spec"
    return None


def command_for(host: Host, run_mode: Callable[[Flags, Host], int]) -> click.Command:
    def run(**given: Any) -> int:
        return run_mode(Flags(**given), host)

    command = _Command(
        host.name,
        callback=run,
        params=[click.Argument(["model"], required=False), *_GENERAL, *_SINGLE_RUN, *_STUDY],
        help=f"{host.about}\n\n{_INTRODUCTION.format(program=host.name)}",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    return click.version_option(host.version, "-V", "--version", message="%(prog)s %(version)s")(command)
