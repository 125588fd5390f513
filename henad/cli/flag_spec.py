"""The spec that a command line describes."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

from henad.cli.flags import Flags
from henad.errors import HenadError
from henad.plan.spec import Spec, SpecSource, read_spec


def spec_of(flags: Flags) -> tuple[Spec, SpecSource]:
    if flags.spec:
        spec, source = read_spec(flags.spec)
        if flags.model not in (None, spec.model):
            raise HenadError(f"model '{flags.model}' does not match the spec's model '{spec.model}'")
    else:
        source = SpecSource()
        spec = Spec.from_dict(_tables(flags, source))
    spec.models = [*map(os.fspath, flags.models), *spec.models]
    limits = _given(concurrent=flags.concurrent, memory=flags.memory, gpu_memory=flags.gpu_memory)
    for key, value in (limits | _given(device=flags.device, checkpoint_every=flags.checkpoint_every)).items():
        setattr(spec.execution, key, value)
    return spec, source


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _tables(flags: Flags, source: SpecSource) -> dict[str, Any]:
    return {
        "model": flags.model,
        "set": dict(flags.set),
        "run": _given(
            steps=flags.steps,
            warmup=flags.warmup,
            replicates=flags.reps,
            precision=flags.precision and {**flags.precision, "max_replicates": flags.max_reps},
            stop=flags.stop and {"condition": flags.stop},
            timeout_s=flags.timeout,
            start_date=flags.start_date,
            tick_length=flags.tick_length,
        ),
        "measure": _given(
            stats_every=flags.stats_every,
            series_every=flags.series_every,
            logs=flags.log,
            agents=flags.agents,
            agents_every=flags.agents_every,
            default_reducers=not flags.no_default_reducers,
            reducers=[{"column": column, "kinds": [kind]} for column, kind in flags.reduce],
        ),
        "seeds": _given(
            root=flags.seed, scheme="independent" if flags.independent_seeds else None, streams=flags.streams
        ),
        "action": _named([{"id": id, "tick": tick} for id, tick in flags.act], "id"),
        "change": _named(flags.change, "param"),
        "block": _blocks(flags, source),
    }


def _named(tables: Iterable[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """Each is named after its `key`, with a number from the second of that name on."""
    named: dict[str, dict[str, Any]] = {}
    for table in tables:
        names = itertools.chain([table[key]], (f"{table[key]}_{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in named)
        named[name] = {**table, "name": name}
    return list(named.values())


def _blocks(flags: Flags, source: SpecSource) -> list[dict[str, Any]]:
    if flags.design:
        return [{"design": "table", "table_text": source.read_table(flags.design, os.fspath(flags.design))}]
    factors = []
    for target, levels in flags.vary:
        key, name = target.split(".", 1) if target.startswith(("action.", "change.")) else ("param", target)
        factors.append({key: name, **levels})
    design, samples = flags.sample or ("zip" if flags.zip else "factorial", None)
    return [_given(design=design, factors=factors, samples=samples, design_seed=flags.design_seed)] if factors else []
