"""Fields for any table of a spec, made from its type."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import inspect

from henad.app.study import rules
from henad.app.study.document import Document, Keys
from henad.app.study.elements import Element, Handler, button, checkbox, chooser, element, labelled, menu, named
from henad.app.study.names import Names
from henad.app.study.values import alternatives, entered, shown
from henad.app.study.wording import FIRST_KEYS, OPTIONS, Words, sentence, words_for
from henad.model.params import Choice, Listed, Number, Param
from henad.plan.scenario_tables import Scenario
from henad.plan.spec_tables import Action, Change, Distribution, Factor, Objective, Precision, Range, Search, Value
from henad.search import METHODS

Edit = Callable[[Document], Document]
# Makes an edit. Those that give the same key one after another are keystrokes in one field.
Editing = Callable[[Edit, str | None], None]

_VALUE = alternatives(inspect.type_info(Value))
_DECIDING_KEYS = ("design", "algorithm", "distance")
_LEVEL_WORDS = {"values": "A list", "range": "A range", "distribution": "A prior", "levels": "All options"}
_WIDE = ("condition", "kinds", "file", "from", "values", "ticks", "title", "algorithm", "design", "default_reducers")
_PATH_KEYS = ("file", "from")
_MOST_BOXES = 30


@functools.cache
def fields_of(table: type) -> dict[str, inspect.Field]:
    kind = inspect.type_info(table)
    assert isinstance(kind, inspect.StructType)
    return {field.encode_name: field for field in kind.fields}


def key_of(keys: Keys) -> str:
    return repr(keys)


def flattened(table: dict[str, Any], keys: Keys) -> Iterator[tuple[str, Keys]]:
    """TOML reads an unquoted `fit.sd` as a table in a table."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", place) for inner, place in flattened(value, (*keys, name)))
        else:
            yield name, (*keys, name)


def with_value(document: Document, keys: Keys, value: Any) -> Document:
    """A table goes with its last key, since even an empty `[draws]` or `stop` asks for something."""
    document = document.set(keys, value)
    while value is None and len(keys := keys[:-1]) and document.get(keys) == {}:
        if isinstance(keys[-1], int) or keys[-1] in rules.LEVEL_KEYS:
            break
        document = document.set(keys, None)
    return document


class Fields:
    def __init__(self, names: Names, edit: Editing) -> None:
        self.names, self.document, self._edit = names, names.document, edit

    def click(self, edit: Edit) -> Callable[[], None]:
        return lambda: self._edit(edit, None)

    def choice(self, edit: Callable[[Document, str], Document]) -> Handler:
        return lambda value: self._edit(lambda document: edit(document, value), None)

    def table(self, keys: Keys, table: type) -> list[Element]:
        """A key that has no use here is shown only if the file has it."""
        given = self.document.table(keys)
        unused = rules.unused_keys(table, given) - given.keys()
        names = [name for name in fields_of(table) if name not in unused]
        first = [name for name in FIRST_KEYS.get(table.__name__, names) if name in names]
        rest = [name for name in names if name not in first]
        fields = [field for name in first for field in self.field((*keys, name), table)]
        if more := [field for name in rest for field in self.field((*keys, name), table)]:
            more.sort(key=lambda field: field.tag != "label")  # so that none seems to belong to a heading
            folded = element("summary", "More"), element("div.fields", *more)
            fields.append(element("details.more", *folded, open=any(name in given for name in rest), key="more"))
        return fields

    def field(self, keys: Keys, table: type) -> list[Element]:
        """With a heading, unless it is a single control."""
        words = words_for(table, str(keys[-1]))
        parts = self.parts(keys, table)
        if not parts or (parts[0].tag == "label" and not self._is_table(keys, table)):
            return parts
        title = words.label
        if table is Search and (method := METHODS.get(str(self.document.get(("search", "algorithm"))))):
            distance = "Distance, if not that of the fits" if method.scores_single_runs else title
            title = {method.name: "Settings of the method", "objective": distance}.get(str(keys[-1]), title)
        inner = [element("div.fields", *parts)] if self._is_table(keys, table) else parts
        is_bare = len(parts) == 1 and parts[0].tag in ("button", "select")
        name, heading = ("div.group.bare", None) if is_bare else ("div.group", element("h3", title))
        return [element(name, heading, *inner, role="group", aria_label=title, key=key_of(keys))]

    def _is_table(self, keys: Keys, table: type) -> bool:
        return isinstance(alternatives(fields_of(table)[str(keys[-1])].type)[0], inspect.StructType)

    def parts(self, keys: Keys, table: type) -> list[Element]:
        name = str(keys[-1])
        field, words, options = fields_of(table)[name], words_for(table, name), self.names.options(table, name)
        kinds = alternatives(field.type)
        if isinstance(kinds[0], inspect.StructType):
            return self.table(keys, kinds[0].cls)
        if isinstance(kinds[0], inspect.DictType):
            return self._mapping(keys, alternatives(kinds[0].value_type), options or {}, words.item or "value")
        if isinstance(kinds[0], inspect.ListType):
            item = alternatives(kinds[0].item_type)[0]
            if isinstance(item, inspect.StructType):
                return self._items(keys, item.cls, words.item or "entry")
            if options is not None and len(options) <= _MOST_BOXES:
                return self._boxes(keys, options)
            options = None
        default = None if field.default is msgspec.NODEFAULT else field.default
        control = self._control(keys, table, kinds, options, default, words)
        is_wide = name in _WIDE or (table, name) in ((Scenario, "name"), (Objective, "column"), (Precision, "column"))
        look = "whole" if control.tag == "textarea" else "wide" * is_wide
        return [labelled(words.label, control, hint=words.hint, look=look)]

    def _control(
        self, keys: Keys, table: type, kinds: list[Any], options: dict[str, str] | None, default: Any, words: Words
    ) -> Element:
        name, value = str(keys[-1]), self.document.get(keys)
        if all(isinstance(kind, inspect.BoolType) for kind in kinds):

            def switch(is_on: bool) -> None:
                self._edit(lambda document: with_value(document, keys, None if is_on == bool(default) else is_on), None)

            return checkbox(bool(default if value is None else value), key_of(keys), switch)
        if options is None and all(isinstance(kind, inspect.LiteralType) for kind in kinds):
            options = {each: OPTIONS.get(each, each) for kind in kinds for each in kind.values}
        if options is not None:

            def choose(document: Document, text: str) -> Document:
                document = with_value(document, keys, text or None)
                decides = name in _DECIDING_KEYS or table is Distribution
                return rules.settled(document, keys[:-1], table, self.names) if decides and text else document

            may_be_empty = default is None and not (fields_of(table)[name].required and isinstance(keys[-2:][0], int))
            may_be_empty &= name not in ("model", "algorithm") and table is not Distribution
            listed = {"": words.empty, **options} if may_be_empty else options
            if words.empty in options:
                listed, default = options, words.empty
            return menu(
                listed, shown(default if value is None else value), key=key_of(keys), action=self.choice(choose)
            )
        siblings = self.document.table(keys[:-1])
        is_excluded = table is Change and value is None and siblings.keys() & set(rules.EXCLUDED_BY.get(name, ()))
        param = self.names.params.get(str(siblings.get("param"))) if name in ("value", "values") else None
        return self._entry(
            keys,
            kinds,
            param,
            placeholder=words.empty or shown(default),
            disabled=bool(is_excluded),
            list="data-files" if name in _PATH_KEYS else None,
        )

    def _entry(self, keys: Keys, kinds: list[Any], param: Param | None, *, stays: bool = False, **more: Any) -> Element:
        """A key that `stays` is kept while its field is empty."""
        is_long = keys[-1] == "table_text"

        def type_in(text: str) -> None:
            value = (
                (text or None) if is_long else entered(text, kinds, param.options if isinstance(param, Choice) else ())
            )
            value = "" if value is None and stays else value
            self._edit(lambda document: with_value(document, keys, value), key_of(keys))

        more |= {"rows": 4} if is_long else {"type": "text", "autocomplete": "off"}
        value = shown(self.document.get(keys))
        tag = "textarea" if is_long else "input"
        return element(tag, value=value, key=key_of(keys), action=type_in, spellcheck="false", **more)

    def parameter(self, keys: Keys, param: Param, *, is_varied: bool = False, stays: bool = False) -> Element:
        value, default = self.document.get(keys), param.text(param.default)
        hint = param.id
        if isinstance(param, Number) and (param.min, param.max) != param.widest:
            hint += f", from {param.bound_text(param.min)} to {param.bound_text(param.max)}"
        is_varied &= value is None
        if isinstance(param, Listed) and not is_varied:
            options = named(param.options) if stays else {"": f"{default} (default)", **named(param.options)}

            def choose(document: Document, text: str) -> Document:
                return with_value(document, keys, param.typed(param.parse(text)) if text else None)

            control = menu(options, shown(value), key=key_of(keys), action=self.choice(choose))
        else:
            placeholder = "varied" if is_varied else default
            control = self._entry(keys, _VALUE, param, stays=stays, placeholder=placeholder, disabled=is_varied)
        return labelled(param.label, control, hint=hint)

    def entry(self, keys: Keys, label: str) -> Element:
        return labelled(label, self._entry(keys, _VALUE, None))

    def _remover(self, keys: Keys, what: str) -> Element:
        def remove(document: Document) -> Document:
            document = with_value(document, keys, None)
            return with_value(document, keys[:-1], None) if document.get(keys[:-1]) == [] else document

        label = f"Remove {what}"
        return button("\u00d7", f"remove {keys}", self.click(remove), "remove", aria_label=label, title=label)

    def _items(self, keys: Keys, table: type, noun: str) -> list[Element]:
        cards = []
        for number in range(len(self.document.items(keys))):
            own = (*keys, number)
            fields = (
                element("div.fields.factor", *self._factor(own))
                if table is Factor
                else element("div.fields", *self.table(own, table))
            )
            title = f"{noun} {number}"
            remover = self._remover(own, title)
            cards.append(
                element("div.item", fields, remover, role="group", aria_label=sentence(title), key=key_of(own))
            )

        def add(document: Document) -> Document:
            start = rules.starting_table(table, document, keys, self.names)
            if "factors" in fields_of(table):
                start["factors"] = [rules.starting_table(Factor, document, (*keys, len(cards), "factors"), self.names)]
            return document.append(keys, start)

        if table is Action and self.names.schema.id and not self.names.schema.actions and not cards:
            return [element("p.muted", "The model has no actions.")] * (len(keys) == 1)
        article = "an" if noun[0] in "aeiou" else "a"
        return [*cards, button(f"Add {article} {noun}", f"add {keys}", self.click(add), "link")]

    def _factor(self, keys: Keys) -> list[Element]:
        factor, names = self.document.table(keys), self.names
        form = next((key for key in rules.LEVEL_KEYS if key in factor), "values")
        retarget = self.choice(lambda document, column: rules.with_target(document, keys, names, column))
        reform = self.choice(lambda document, form: rules.with_levels(document, keys, names, form))
        column = rules.column_of(factor)
        is_listed = isinstance(names.params.get(column), Listed)
        forms = {key: _LEVEL_WORDS[key] for key in (("values", "levels") if is_listed else rules.LEVEL_KEYS[:-1])}
        fields = [
            labelled(
                "Vary", menu(names.columns, column, key=f"target {keys}", action=retarget), hint=column, look="wide"
            ),
            labelled("Over", menu(forms, form, key=f"form {keys}", action=reform), look="levels"),
        ]
        if form in ("range", "distribution"):
            fields += self.table((*keys, form), Range if form == "range" else Distribution)
        others = [name for name in fields_of(Factor) if name not in (*rules.TARGET_KEYS, *rules.LEVEL_KEYS)]
        return fields + [
            each for name in ["values"] * (form == "values") + others for each in self.field((*keys, name), Factor)
        ]

    def _boxes(self, keys: Keys, options: dict[str, str]) -> list[Element]:
        chosen = list(map(shown, self.document.items(keys)))

        def switch(name: str, is_on: bool) -> None:
            kept = [each for each in chosen if each != name] + [name] * is_on
            self._edit(lambda document: with_value(document, keys, kept or None), None)

        boxes = [
            labelled(words, checkbox(name in chosen, key_of((*keys, name)), functools.partial(switch, name)))
            for name, words in (named(chosen) | options).items()
        ]
        return [element("div.boxes", *boxes)] if boxes else []

    def _mapping(self, keys: Keys, kinds: list[Any], options: dict[str, str], noun: str) -> list[Element]:
        given, rows, holds_values = dict(flattened(self.document.table(keys), keys)), [], len(kinds) > 1
        for name, own in given.items():
            if holds_values and (param := self.names.params.get(name)):
                field = self.parameter(own, param, stays=True)
            else:
                field = labelled(options.get(name, name), self._entry(own, kinds, None, stays=True))
            rows.append(element("div.row", field, self._remover(own, name), key=name))

        def add(document: Document, name: str) -> Document:
            return document.set((*keys, name), self.names.number_of(name) if holds_values else name)

        others = {name: words for name, words in options.items() if name not in given}
        return [*rows, chooser(f"Set a {noun}…", others, f"add {keys}", self.choice(add))]
