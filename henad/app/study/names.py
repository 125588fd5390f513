"""What the keys of a spec can name, given its model and its other tables."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from henad.app.study.document import Document, Keys
from henad.app.study.elements import named
from henad.app.study.messages import Described
from henad.app.study.wording import sentence
from henad.model.params import Param
from henad.model.schema import Schema
from henad.plan.designs import DESIGNS
from henad.search import METHODS

_CHANGE_NUMBERS = ("value", "times", "tick", "until", "duration")


@dataclass
class Names:
    """`model_files` and `data_files` are those on offer, relative to the spec."""

    document: Document
    described: Described
    model_files: list[str] = field(default_factory=list)
    data_files: list[str] = field(default_factory=list)

    @cached_property
    def schema(self) -> Schema:
        """Empty until the spec's model has been described."""
        description = self.described.schema
        if not description or description["model"] != self.document.get(("model",)):
            return Schema("", "", "cpu", (), (), ())
        return Schema.from_description(description, description["stat_columns"])

    @cached_property
    def params(self) -> dict[str, Param]:
        return {param.id: param for param in self.schema.params}

    def _interventions(self, kind: str, *, of_scenarios: bool = True) -> dict[str, dict[str, Any]]:
        """By `action.NAME` or `change.NAME`."""
        document = self.document
        scenarios = range(len(document.items(("scenario",))) * of_scenarios)
        lists: list[Keys] = [(kind,), *(("scenario", number, kind) for number in scenarios)]
        tables = (table for keys in lists for table in document.items(keys) if isinstance(table, dict))
        return {f"{kind}.{table.get('name') or table.get('id') or table.get('param')}": table for table in tables}

    @cached_property
    def columns(self) -> dict[str, str]:
        """The config columns, with their labels."""
        columns = {id: param.label for id, param in self.params.items()}
        columns |= {title: f"Tick of {title.partition('.')[2]}" for title in self._interventions("action")}
        for title, change in self._interventions("change").items():
            numbers = (key for key in _CHANGE_NUMBERS if key in change)
            columns |= {f"{title}.{key}": f"Change {title.partition('.')[2]}: {key}" for key in numbers}
        return columns

    def number_of(self, column: str) -> Any:
        """The value that a config column has unless it is varied."""
        if param := self.params.get(column):
            return self.document.table(("set",)).get(column, param.typed(param.default))
        if action := self._interventions("action").get(column):
            return action.get("tick")
        title, _, key = column.rpartition(".")
        return self._interventions("change").get(title, {}).get(key)

    def options(self, table: type, key: str) -> dict[str, str] | None:
        """The words for each value that a key can have, if those are known."""
        schema, described = self.schema, self.described
        match table.__name__, key:
            case "Spec", "model":
                return named(described.models)
            case "Block", "design":
                return {name: sentence(design.title) for name, design in DESIGNS.items()}
            case _, "algorithm":
                return {name: sentence(method.title) for name, method in METHODS.items()}
            case "Action", "id":
                return {action.id: action.label for action in schema.actions}
            case "Change", "param":
                return {param.id: param.label for param in schema.model_params if param.live}
            case "Reducers" | "Fit", "column":
                return named(schema.stat_columns)
            case _, "column" | "outputs":
                return named(described.outputs if schema.id else ())
            case _, "logs" | "agents":
                return named(getattr(described, key))
            case _, "without":
                kinds = ("action", "change")
                return named(title for kind in kinds for title in self._interventions(kind, of_scenarios=False))
            case _, "titles" | "units":
                return named([*schema.stat_columns, *described.outputs, *self.columns])
            case _, "set" | "fitted_with":
                return self.columns
        return None
