"""Which keys of a table go together, and what a new table starts with, so that each click leaves a spec that runs."""

import contextlib
from typing import Any

import msgspec
from msgspec import inspect

from henad.app.study.document import Document, Keys
from henad.app.study.names import Names
from henad.app.study.values import alternatives
from henad.model.params import Listed, Number
from henad.plan.designs import DESIGNS
from henad.plan.distributions import FORMS
from henad.plan.likelihoods import DISTANCE_KINDS
from henad.plan.scenario_tables import Scenario
from henad.plan.spec_tables import Action, Block, Change, Distribution, Factor, Fit, Objective, Search
from henad.search import METHODS
from henad.search.optimiser import Optimiser

TARGET_KEYS = ("param", "action", "change")
LEVEL_KEYS = ("values", "range", "distribution", "levels")
# Of a change: with one key, the others have no use.
EXCLUDED_BY = {"value": ["times"], "times": ["value"], "tick": ["when"], "when": ["tick"]}
EXCLUDED_BY |= {"until": ["duration", "when"], "duration": ["until"]}
_STARTS: dict[str, Any] = {"max_evaluations": 200, "batch_size": 16, "cells": 20, "kinds": ["argmax"], "tick": 10}
_SAMPLES, _POSTERIOR_BUDGET = 32, 50_000


def unused_keys(table: type, given: dict[str, Any]) -> set[str]:
    """Those that belong to another design, method, distribution or distance than the one that is `given`."""
    if table is Block and (design := DESIGNS.get(str(given.get("design", "factorial")))):
        own = set(design.keys) - ({"file", "table_text"} if "samples" in design.keys else set())
        sourced = set() if "table_text" in own else {"from", "count", "columns"}
        return ({key for each in DESIGNS.values() for key in each.keys} - own) | sourced
    if table is Search and (method := METHODS.get(str(given.get("algorithm")))):
        has_objective = issubclass(method, Optimiser) or method.scores_single_runs
        used = {method.name, "objectives" if method.has_objectives else "objective" * has_objective}
        return {*METHODS, "objective", "objectives"} - used
    if table is Distribution and (forms := FORMS.get(str(given.get("name")))):
        every = {key for each in FORMS.values() for form in each for key in form}
        return every - {key for form in forms if given.keys() & every <= set(form) for key in form}
    if table is Fit and (kind := DISTANCE_KINDS.get(distance := str(given.get("distance", "rmse")))):
        trials = set() if distance == "binomial" else {"trials", "trials_column"}
        return ({"dispersion", "sd"} - {kind.noise_key}) | trials
    return set()


def settled(document: Document, keys: Keys, table: type, names: Names) -> Document:
    """After the choice of another design, method, distribution or distance."""
    before = given = document.table(keys)
    if table is Distribution:
        if not any(set(form) <= given.keys() for form in FORMS[given["name"]]):
            kept = {key: given[key] for key in ("name", "min", "max") if key in given}
            factor = document.table(keys[:-1])
            return document.set(keys, {**levels(names, column_of(factor), "distribution")["distribution"], **kept})
        return document
    for key in sorted(unused_keys(table, given)):
        document = document.set((*keys, key), None)
    given = document.table(keys)
    if table is Block and "samples" in DESIGNS[given["design"]].keys and "samples" not in given:
        document = document.set((*keys, "samples"), _SAMPLES)
    if table is Fit and (noise := DISTANCE_KINDS[given["distance"]].noise_key) and noise not in given:
        document = document.set((*keys, noise), 1)
    if table is Search:
        document = _with_what_method_needs(document, before, names)
    return document


def _with_what_method_needs(document: Document, before: dict[str, Any], names: Names) -> Document:
    method, given = METHODS[before["algorithm"]], document.table(("search",))
    goals = _goals(before, names)
    if method.has_objectives and "objectives" not in given:
        document = document.set(("search", "objectives"), goals[:2])
    elif method.scores_single_runs:
        # Fits are its distance unless another is named.
        has_distance = bool(document.items(("measure", "fit")) or not goals)
        distance = None if has_distance else {"column": goals[0].get("column", ""), "goal": "minimize"}
        document = document.set(("search", "objective"), distance)
        budget = given.get("max_evaluations")
        if not isinstance(budget, int) or (budget < _POSTERIOR_BUDGET and method.name not in given):
            document = document.set(("search", "max_evaluations"), _POSTERIOR_BUDGET)
        document = document.set(("run", "replicates"), None)
    elif issubclass(method, Optimiser) and "objective" not in given and goals:
        document = document.set(("search", "objective"), goals[0])
    if method.Settings and method.name not in given:
        settings = starting_table(method.Settings, document, ("search", method.name), names)
        document = document.set(("search", method.name), settings or None)
    return document


def _goals(search: dict[str, Any], names: Names) -> list[dict[str, Any]]:
    """The search's own objectives, then the least distance of each fit, then the most of any other output."""
    listed = search.get("objectives")
    own = [each for each in (search.get("objective"), *(listed if isinstance(listed, list) else ())) if each]
    own = [each for each in own if isinstance(each, dict)]
    taken = [each.get("column") for each in own]
    columns = [column for column in names.options(Objective, "column") or () if column not in taken]
    fits = [column for column in columns if column in names.described.fits]
    return [
        *own,
        *({"column": column, "goal": "minimize"} for column in fits),
        *({"column": column, "goal": "maximize"} for column in columns if column not in fits),
    ]


def as_search(document: Document, names: Names) -> Document:
    """The first block's factors become the space."""
    space = document.items(("block", 0, "factors")) or [starting_table(Factor, document, ("search",), names)]
    search = {**starting_table(Search, document, ("search",), names), "space": space}
    return settled(document.set(("block",), None).set(("search",), search), ("search",), Search, names)


def as_sweep(document: Document) -> Document:
    space = document.items(("search", "space"))
    block = {"design": "lhs", "samples": _SAMPLES, "factors": space}
    return document.set(("search",), None).append(("block",), block) if space else document.set(("search",), None)


def starting_table(table: type, document: Document, keys: Keys, names: Names) -> dict[str, Any]:
    """For the list or the table at `keys`."""
    if table is Factor:
        taken = {*map(column_of, document.items(keys)), *document.table(("set",))}
        free = [column for column in names.columns if column not in taken] or [*names.columns, ""]
        rates = (id for id in free if (param := names.params.get(id)) and param.live and isinstance(param, Number))
        column = next(rates, free[0])
        return {**target(column), **levels(names, column, usual_form(document, keys, names, column))}
    if table is Scenario:
        return {"name": f"Scenario {len(document.items(keys)) + 1}"}
    start: dict[str, Any] = {}
    for field in msgspec.structs.fields(table):
        if field.required:
            start[field.encode_name] = _starting_value(table, field, document, keys, names)
    if table is Change:
        param = names.params.get(start["param"])
        amount = {"value": param.typed(param.default)} if isinstance(param, Listed) else {"times": 0.5}
        start |= {**amount, "tick": _STARTS["tick"]}
    if table in (Action, Change):
        name = start.get("id") or start.get("param")
        if twins := sum(name in (each.get("id"), each.get("param")) for each in document.items(keys)):
            start["name"] = f"{name}_{twins + 1}"
    return start


def _starting_value(table: type, field: Any, document: Document, keys: Keys, names: Names) -> Any:
    kind = alternatives(inspect.type_info(field.type))[0]
    if options := list(names.options(table, field.encode_name) or ()):
        place = len(document.items(keys)) if table is Objective else keys[-1] == "y_axis"
        options.sort(key=lambda option: not option.endswith(":final"))  # so that two axes are of two stats
        return "random" if "random" in options and field.name == "algorithm" else options[place % len(options)]
    if isinstance(kind, inspect.StructType):
        return starting_table(kind.cls, document, (*keys, field.encode_name), names)
    if isinstance(kind, inspect.LiteralType):
        return kind.values[0]
    return _STARTS.get(field.encode_name, "" if isinstance(kind, inspect.StrType) else 1)


def column_of(factor: Any) -> str:
    key = next((key for key in TARGET_KEYS if isinstance(factor, dict) and key in factor), None)
    return "" if key is None else str(factor[key]) if key == "param" else f"{key}.{factor[key]}"


def target(column: str) -> dict[str, str]:
    kind, _, name = column.partition(".")
    return {kind: name} if name and kind in TARGET_KEYS[1:] else {"param": column}


def usual_form(document: Document, factors: Keys, names: Names, column: str) -> str:
    if isinstance(names.params.get(column), Listed):
        return "levels"
    return "range" if _is_sampled(document, factors) else "values"


def _is_sampled(document: Document, factors: Keys) -> bool:
    return factors[0] == "search" or document.get((*factors[:2], "samples")) is not None


def levels(names: Names, column: str, form: str) -> dict[str, Any]:
    """From half of the column's own value to twice it, within its bounds."""
    param, middle = names.params.get(column), names.number_of(column)
    if form == "levels":
        return {form: "all"}
    if isinstance(param, Listed) and form == "values":
        return {form: [param.typed(index) for index in range(len(param.options))]}
    if not isinstance(middle, int | float):
        middle = param.default if param else 1
    low, high = sorted((middle / 2, middle * 2)) if middle else (0, 1)
    is_whole = not column.endswith((".times", ".value"))
    if isinstance(param, Number):
        low, high, is_whole = max(low, param.min), min(high, param.max), param.whole
    with contextlib.suppress(OverflowError, ValueError):
        low, middle, high = (round(each) if is_whole else float(f"{each:.6g}") for each in (low, middle, high))
    if form == "distribution":
        return {
            form: {"name": "normal", "mean": middle, "sd": float(f"{(high - low) / 6:.2g}"), "min": low, "max": high}
        }
    return {form: {"min": low, "max": high} if form == "range" else sorted({low, middle, high})}


def with_levels(document: Document, keys: Keys, names: Names, form: str) -> Document:
    """The factor at `keys`, with new levels of this form."""
    factor = document.table(keys)
    new = levels(names, column_of(factor), form)
    if form == "range" and not _is_sampled(document, keys) and isinstance(new[form]["min"], float):
        new[form]["step"] = float(f"{(new[form]['max'] - new[form]['min']) / 4:.6g}")
    return document.set(keys, {key: value for key, value in factor.items() if key not in LEVEL_KEYS} | new)


def with_target(document: Document, keys: Keys, names: Names, column: str) -> Document:
    """A parameter cannot be both fixed and varied."""
    factor = document.table(keys)
    form = usual_form(document, keys, names, column)
    form = next((key for key in LEVEL_KEYS[:-1] if key in factor and form != "levels"), form)
    others = {key: value for key, value in factor.items() if key not in TARGET_KEYS}
    if not target(column).keys() <= factor.keys():
        document = document.set(keys, {})  # so that the target stays first
    document = with_levels(document.set(keys, target(column) | others), keys, names, form)
    return document.set(("set", column), None)
