"""Joins a model's rules to the templates, for compiling or for running in Python."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.jit import specialise
from henad.jit.helpers import inlined
from henad.kernels.grid import templates
from henad.kernels.grid.cells import accepted, cell_format, load, store
from henad.kernels.grid.grid_type import GridType
from henad.kernels.grid.model_type import ModelType
from henad.kernels.kernel import Routines
from henad.kernels.rules.pipeline import callee
from henad.kernels.rules.translate import Translator
from henad.model.base import KEYED, Model, Streams
from henad.model.grid_rules import NEIGHBOURHOODS, Rule, declared_rules
from henad.model.stats import Count, Stat

# Gives the `ROWS` of the templates for the action with this index, or for another pass if it is None.
RowChoice = Callable[[int | None], Callable[[int, int], Any]]


@inlined
def _as_pair(value: Any) -> tuple[float, float]:
    x, y = value
    return 1.0 * x, 1.0 * y


def compiled_routines(model: type[Model], streams: Streams, translator: Translator) -> Routines:
    cells, key = cell_format(model.members()["cell"]), translator.key
    kinds = (ModelType(model, translator), GridType(cells, key, writable=False), GridType(cells, key, writable=True))
    routines = _Joiner(model, streams, kinds, translator, lambda action: range).routines()
    translator.methods(model.members())
    return routines


def python_routines(model: type[Model], streams: Streams, rows: RowChoice = lambda action: range) -> Routines:
    cells = cell_format(model.members()["cell"])
    return _Joiner(model, streams, (model, (cells, False), (cells, True)), None, rows).routines()


class _Joiner:
    """`kinds` are the first arguments of `as_model` and `as_grid`. Without a translator, the code stays Python."""

    def __init__(
        self, model: type[Model], streams: Streams, kinds: Any, translator: Translator | None, rows: RowChoice
    ) -> None:
        self._model, self._translator, self._rows = model, translator, rows
        self._key = translator.key if translator else "in_python"
        self._names = dict(zip(("MODEL_TYPE", "READABLE", "WRITABLE"), kinds, strict=True))
        self._names.update(KEYED=streams == KEYED, WRAPS=model.members()["outside"] is None, ROWS=rows(None))
        self._parts = 0

    def routines(self) -> Routines:
        rules = declared_rules(self._model)
        self._names["JOIN_EDGES"] = self._part(templates.join_edges, inline=False)
        actions = [self._grid_change(rule, index) for index, rule in enumerate(rules.actions)]
        fire = "".join(f"PART_{n}(state, tick, purpose, number) if action == {n} else " for n in range(len(actions)))
        columns = np.cumsum([0, *(len(stat.columns) for stat in self._model.schema().stats)]).tolist()
        stats = [self._stat(stat, rule, column) for (stat, rule), column in zip(rules.stats, columns, strict=False)]
        take = "".join(f"PART_{n}(state, model, grid), " for n in range(len(stats)))
        names = {
            **self._names,
            "INIT_GRID": self._grid_change(rules.init, None),
            "MAP_ROWS": self._map_rows(rules.step, None),
            "FIRE_ACTION": self._calling(f"lambda action, state, tick, purpose, number: {fire}0", actions),
            "TAKE_STATS": self._calling(f"lambda state, model, grid: ({take}) and None", stats),
        }
        return Routines(*(specialise(getattr(templates, name), self._key, **names) for name in Routines._fields))

    def _part(self, template: Any, inline: bool = True, **names: Any) -> Any:
        self._parts += 1
        function = specialise(template, f"{self._parts}_{self._key}", **{**self._names, **names})
        return callee(function, inline=inline) if self._translator else function

    def _calling(self, source: str, parts: list[Any]) -> Any:
        return self._part(eval(source, {"__name__": __name__}), **{f"PART_{n}": part for n, part in enumerate(parts)})

    def _grid_change(self, rule: Rule, action: int | None) -> Any:
        if rule.per_cell:
            return self._part(templates.map_grid, MAP_ROWS=self._map_rows(rule, action))
        return self._part(templates.edit_grid, RULE=self._adapter(rule, "rng", "accepted({})"))

    def _map_rows(self, rule: Rule, action: int | None) -> Any:
        adapter = self._adapter(rule, "rng, next_grid", "store(next_grid, y, x, {})")
        return self._part(templates.map_rows, RULE=adapter, ROWS=self._rows(action))

    def _stat(self, stat: Stat, rule: Rule, column: int) -> Any:
        if stat.shape == "vector":
            template, result = templates.take_vector, "as_pair({})"
        elif stat.shape == "histogram":
            template, result = (templates.take_histogram, "1 * {}") if rule.per_cell else (templates.take_counts, "{}")
        else:
            counts_cells = isinstance(stat.source, Count) and rule.per_cell
            template, result = templates.take_scalar, "bool({})" if counts_cells else "0 + {}"
        adapter = self._adapter(rule, "", result)
        return self._part(template, RULE=adapter, COLUMN=column, PER_CELL=rule.per_cell, EDGES=np.array(stat.edges))

    def _adapter(self, rule: Rule, more_arguments: str, result: str) -> Any:
        """Calls a rule with the arguments that it names. It sits on the rule's first line, which errors then give."""
        offsets = NEIGHBOURHOODS[self._model.members()["neighbourhood"]]
        around = "".join(f"load(grid, y + {down}, x + {right}), " for down, right in offsets)
        sources = {"self": "model", "cell": "load(grid, y, x)", "neighbours": f"({around})", "neighbors": f"({around})"}
        call = f"RULE({', '.join(f'{name}={sources.get(name, name)}' for name in rule.arguments)})"
        code = rule.function.__code__
        tree = ast.parse(f"lambda model, grid, y, x, {more_arguments}: {result.format(call)}", mode="eval")
        ast.increment_lineno(tree, code.co_firstlineno - 1)
        adapter = eval(compile(tree, code.co_filename, "eval"), {"__name__": __name__})
        function = self._translator.function(rule.function) if self._translator else rule.function
        return self._part(adapter, RULE=function, load=load, store=store, accepted=accepted, as_pair=_as_pair)
