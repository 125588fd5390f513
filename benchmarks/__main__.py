"""The command `python -m benchmarks`."""

import importlib
import pkgutil
import sys

import click

import benchmarks
from benchmarks import table
from benchmarks.cases import Case, measure
from benchmarks.timers import TimingFailed


def find_cases() -> dict[str, list[Case]]:
    """The cases of each module that has any."""
    names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__) if not found.name.startswith("_")]
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
    return {name: module.CASES for name, module in modules.items() if hasattr(module, "CASES")}


def choose(modules: dict[str, list[Case]], names: tuple[str, ...]) -> list[Case]:
    pairs = [(module, case) for module, cases in modules.items() for case in cases]
    valid = [*modules, *(case.name for _, case in pairs)]
    for name in names:
        if name not in valid:
            raise click.UsageError(f"unknown module or case '{name}', expected one of {', '.join(valid)}")
    return [case for module, case in pairs if not names or module in names or case.name in names]


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("names", nargs=-1)
@click.option("--list", "list_only", is_flag=True, help="List the modules and their cases, and time nothing.")
@click.option("--rounds", type=click.IntRange(1), help="Time each side this often, in place of the case's own count.")
def main(names: tuple[str, ...], list_only: bool, rounds: int | None) -> None:
    """Time the modules or cases NAMES, or all, and print a Markdown table.

    The exit status is 1 if a case misses its target or cannot be timed.
    """
    modules = find_cases()
    chosen = choose(modules, names)
    if list_only:
        for module, cases in modules.items():
            for case in filter(chosen.__contains__, cases):
                click.echo(f"{module:10} {case.name:24} {case.work}")
        return
    click.echo(f"{table.preamble()}\n\n{table.HEADER}")
    all_met = True
    for case in chosen:
        try:
            result, target = measure(case, rounds), case.target_on(table.has_avx512())
        except TimingFailed as failure:
            click.echo(table.failure_row(case, str(failure)))
            all_met = False
        else:
            click.echo(table.result_row(result, target))
            all_met &= target is None or result.meets(target)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
