"""The bytes that go into each hash. Changing any of them orphans every stored result."""

import struct
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from henad.model.base import KEYED
from henad.model.params import Choice, Number, Param, value_text
from henad.model.schema import Schema
from henad.plan.conditions import condition_text
from henad.plan.fnv import fnv1a, fnv1a_rows
from henad.plan.observations import within_run
from henad.plan.reducers import listed_reducers, parse_condition
from henad.plan.runs import Configs
from henad.plan.spec import Spec
from henad.plan.spec_tables import Change, Factor, Fit, Objective, Search, seed_value
from henad.spec_types import Table

# Raise this whenever a fix changes what a seed gives, so that old and new runs never mix.
RESULTS_VERSION = 0

_TAGS = {"f32": 0, "u32": 1, "bool": 2, "choice": 3, "f64": 4, "i64": 5}
_LEFT_OUT = 0x7FF8000000000000


def _byte(value: int) -> bytes:
    return bytes([value])


def _whole(value: int) -> bytes:
    return value.to_bytes(8, "little")


def _double(value: float) -> bytes:
    return struct.pack("<d", value)


def _text(text: str) -> bytes:
    encoded = text.encode(errors="surrogateescape")
    return _whole(len(encoded)) + encoded


def _list(items: Iterable[bytes]) -> bytes:
    pieces = list(items)
    return _whole(len(pieces)) + b"".join(pieces)


def _optional(piece: bytes | None) -> bytes:
    return _byte(0) if piece is None else _byte(1) + piece


def _words(param: Param, values: np.ndarray) -> np.ndarray:
    if param.kind == "f32":
        return values.astype(np.float32).view(np.uint32)
    return values.view(np.uint64) if param.kind == "f64" else values.astype(np.int64).view(np.uint64)


def schema_hash(schema: Schema) -> int:
    def declaration(param: Param) -> bytes:
        numbers = [param.min, param.max, param.default] if isinstance(param, Number) else [param.default]
        options = _list(map(_text, param.options)) if isinstance(param, Choice) else b""
        words = _words(param, np.array(numbers)).astype("<u8").tobytes()
        return _text(param.id) + _byte(_TAGS[param.kind]) + options + words

    return fnv1a(
        _text("henad.schema.1")
        + _text(schema.id)
        + _list(map(declaration, schema.model_params))
        + _list(_text(stat.label) for stat in schema.stats)
        + _list(_text(action.id) for action in schema.actions)
    )


def results_fingerprint(spec: Spec, schema: int, digest: str | None, *, has_gpu_maths: bool = False) -> int:
    """Covers all that decides a run's row, apart from its config and seed. `schema` is the schema's hash."""
    run, measure = spec.run, spec.measure
    stop = None
    if run.stop:
        column, test = parse_condition(run.stop.condition)
        stop = _text(column) + _text(test.comparator) + _double(test.threshold) + _whole(run.stop.min_tick)
    pieces = [
        _text("henad.results.2") + _whole(schema) + _whole(run.warmup) + _whole(run.steps) + _optional(stop),
        _whole(measure.stats_every),
        _whole(measure.stats_every if measure.series_every is None else measure.series_every),
        _byte(measure.default_reducers),
        _list(_text(column) + _text(kind) for column, kind in listed_reducers(measure)),
        _list(_text(action.id) for action in spec.action),
    ]
    # Each addition to Henad's recipe is appended only when used, so that without them the hash is Henad's.
    if spec.seeds.streams == KEYED:
        pieces.append(_text("keyed"))
    if digest is not None:
        pieces.append(_text("model") + _text(digest))
    if measure.fit:
        pieces.append(_text("fits") + _list(_fit(within_run(fit, run)) for fit in measure.fit))
    if spec.change:
        pieces.append(_text("changes") + _list(map(_change, spec.change)))
    if measure.logs or measure.agents:
        tables = _list(map(_text, sorted(set(measure.logs)))) + _list(map(_text, dict.fromkeys(measure.agents)))
        pieces.append(_text("tables") + tables + _whole(measure.agents_every))
    if has_gpu_maths:
        pieces.append(_text("gpu maths"))
    if RESULTS_VERSION:
        pieces.append(_text("results") + _whole(RESULTS_VERSION))
    return fnv1a(b"".join(pieces))


def _change(change: Change) -> bytes:
    """Its numbers belong to the config."""
    when = "" if change.when is None else condition_text(change.when)
    return b"".join(map(_text, (change.param, change.amount_key, change.end_key or "", when)))


def _fit(fit: Fit) -> bytes:
    settings = b"".join(map(_text, (fit.column, fit.name or "", fit.distance, fit.compare))) + _double(fit.factor)
    values = (_optional(None if value == "" else _double(float(value))) for value in fit.values or ())
    added = {"rates": fit.rates or None, "noise": fit.noise, "weight": fit.weight, "trials": fit.trials}
    later = b"".join(_text(key) + _setting_of_fit(value) for key, value in added.items() if value is not None)
    return settings + _list(map(_whole, fit.ticks or ())) + _list(values) + later


def _setting_of_fit(value: float | str | Sequence[float | str]) -> bytes:
    items = [value] if isinstance(value, int | float | str) else value
    return _list(_byte(1) + _text(item) if isinstance(item, str) else _byte(0) + _double(item) for item in items)


def config_bytes(
    params: Sequence[Param], configs: Configs, scenarios: Sequence[str] = (), *, with_blocks: bool = False
) -> np.ndarray:
    """One row of bytes per config: its block if asked for, its values, its action ticks and its changes.

    A row that is reused keeps its cells, so the name of its scenario counts too.
    """
    values, action_ticks = configs.values, configs.action_ticks
    changes = np.hstack([configs.change_ticks, configs.change_ends, configs.change_values.view(np.uint64)])
    names = np.array([fnv1a(_text(name)) for name in scenarios], np.uint64)[configs.scenarios.astype(np.intp)]
    layout = [
        ("block", "<u8", int(with_blocks)),
        ("value_count", "<u8"),
        ("values", [("tag", "u1"), ("word", "<u8")], len(params)),
        ("tick_count", "<u8"),
        ("ticks", "<u8", action_ticks.shape[1]),
        ("changes", "<u8", changes.shape[1]),
        ("scenario", "<u8", names.shape[1]),
    ]
    template = np.zeros(1, np.dtype([(*entry[:2], entry[2:]) for entry in layout]))
    template["value_count"], template["tick_count"] = len(params), action_ticks.shape[1]
    template["values"]["tag"] = [_TAGS[param.kind] for param in params]
    matrix = np.tile(template.view(np.uint8), (len(values), 1))
    rows = matrix.view(template.dtype)[:, 0]
    if with_blocks:
        rows["block"][:, 0] = configs.blocks
    for index, param in enumerate(params):
        rows["values"]["word"][:, index] = _words(param, values[:, index])
    rows["ticks"], rows["changes"] = action_ticks, changes
    rows["scenario"] = names
    return matrix


def run_keys(fingerprint: int, configs: np.ndarray, config_of_run: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """`configs` is from `config_bytes`, and `config_of_run` indexes it."""
    prefixes = fnv1a_rows(configs, fnv1a(_text("henad.run.2") + _whole(fingerprint)))
    return fnv1a_rows(seeds.astype("<u8").view(np.uint8).reshape(-1, 8), prefixes[config_of_run])


def plan_hash(
    spec: Spec, fingerprint: int, blocks: Iterable[tuple[str, int | None]], count: int, configs: Iterable[np.ndarray]
) -> int:
    """`blocks` gives each design and its seed. `configs` gives the `count` configs in pieces, with their blocks."""
    hash = fnv1a(
        _text("henad.plan.2")
        + _whole(fingerprint)
        + _whole(seed_value(spec.seeds.root))
        + _text(spec.seeds.scheme)
        + _list(_text(action.label) for action in spec.action)
        + b"".join(_text(change.label) for change in spec.change)
        + _list(_text(design) + _optional(None if seed is None else _whole(seed)) for design, seed in blocks)
        + _whole(count)
    )
    for piece in configs:
        hash = fnv1a(piece, hash)
    return hash


def search_hash(search: Search, plan: int, replicates: int) -> int:
    """`plan` is the plan hash of the fixed values and actions."""
    pieces = [
        _text("henad.search.1") + _whole(plan) + _whole(replicates) + _text(search.algorithm),
        _whole(search.max_evaluations) + _whole(search.batch_size),
        _optional(_objective(search.objective) if search.objective else None),
        _list(map(_factor, search.space)),
    ]
    if search.objectives:
        pieces.append(_list(map(_objective, search.objectives)))
    return fnv1a(b"".join(pieces) + (_setting(search.tuning) if search.tuning else b""))


def _objective(objective: Objective) -> bytes:
    return _text(objective.column) + _text(objective.goal) + _text(objective.aggregate or "")


def _setting(value: Table | bool | int | float | str | None) -> bytes:
    """A method's settings, in the order that they are declared."""
    match value:
        case Table():
            return b"".join(map(_setting, msgspec.structs.astuple(value)))
        case bool():
            return _byte(value)
        case int():
            return _whole(value)
        case float():
            return _double(value)
        case str():
            return _text(value)
    return _whole(_LEFT_OUT)


def _factor(factor: Factor) -> bytes:
    target = _byte(1) + _text(factor.action or "") if factor.param is None else _byte(0) + _text(factor.param)
    if factor.change is not None:
        target = _byte(2) + _text(factor.change)
    if factor.values is not None:
        return target + _byte(0) + _list(_text(value_text(value)) for value in factor.values)
    if span := factor.range:
        step = _optional(None if span.step is None else _double(span.step))
        return target + _byte(3 if span.scale == "log" else 1) + _double(span.min) + _double(span.max) + step
    if factor.distribution:
        return target + _byte(4) + _setting(factor.distribution)
    return target + _byte(2)
