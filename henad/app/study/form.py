"""The form for a whole spec: its sections, with the common ones first."""

from henad.app.study import rules
from henad.app.study.document import Document
from henad.app.study.elements import Element, button, chooser, element, labelled, menu, named
from henad.app.study.fields import Fields, fields_of, flattened, with_value
from henad.app.study.wording import words_for
from henad.plan.spec import Spec
from henad.plan.spec_tables import Search

_OWN_SECTIONS = ("model", "models", "set", "block", "search")
_FIRST = ("run", "measure", "action", "change", "scenario", "draws", "seeds")
_ALWAYS_OPEN = ("run",)


def form(fields: Fields) -> list[Element]:
    sections = [
        _section("Model", _model(fields), is_open=True),
        _section("What varies", _variation(fields), is_open=True),
        _section("Parameters", _parameters(fields), words_for(Spec, "set").hint, is_open=True),
    ]
    for name in dict.fromkeys([*_FIRST, *fields_of(Spec)]):
        if name not in _OWN_SECTIONS:
            words, is_open = words_for(Spec, name), name in _ALWAYS_OPEN or name in fields.document.tables
            count = len(fields.document.items((name,)))
            sections.append(_section(words.label, fields.parts((name,), Spec), words.hint, is_open, count))
    files = (element("option", value=name) for name in fields.names.data_files)
    return [*sections, element("datalist", *files, id="data-files")]


def _section(title: str, parts: list[Element], hint: str = "", is_open: bool = False, count: int = 0) -> Element:
    summary = element("summary", element("span", f"{title} ({count})" if count else title), element("span.muted", hint))
    return element("details.section", summary, element("div.fields", *parts), open=is_open, key=title, aria_label=title)


def _model(fields: Fields) -> list[Element]:
    files = [str(name) for name in fields.document.items(("models",))]

    def drop(name: str) -> Element:
        edit = fields.click(lambda document: with_value(document, ("models",), [f for f in files if f != name] or None))
        remover = button("\u00d7", f"remove file {name}", edit, "remove", aria_label=f"Remove {name}")
        return element("div.box", element("span", name), remover, key=f"file {name}")

    others = named(name for name in fields.names.model_files if name not in files)
    add = fields.choice(lambda document, name: document.append(("models",), name))
    adder = labelled(words_for(Spec, "models").label, chooser("Add a file…", others, "add file", add), look="wide")
    [model] = fields.parts(("model",), Spec)
    model.attributes["class"] += " wide"
    return [model, *[adder] * bool(others), *map(drop, files)]


def _variation(fields: Fields) -> list[Element]:
    tables, names = fields.document.tables, fields.names

    def switch(document: Document, kind: str) -> Document:
        return rules.as_search(document, names) if kind == "search" else rules.as_sweep(document)

    kinds = {"sweep": "Sweep: run a planned set of configs", "search": "Search: let results pick the next"}
    kind = "search" if "search" in tables else "sweep"
    parts = [labelled("Kind of study", menu(kinds, kind, key="kind", action=fields.choice(switch)), look="wide")]
    if "search" in tables:
        parts += fields.table(("search",), Search)
    elif not any(map(tables.get, ("block", "scenario", "draws"))):
        parts.append(element("p.muted", "A block varies some values by a design. Without one, there is one config."))
    if "search" not in tables or "block" in tables:
        parts += fields.parts(("block",), Spec)
    return parts


def _parameters(fields: Fields) -> list[Element]:
    document, params = fields.document, fields.names.params
    given = dict(flattened(document.table(("set",)), ("set",)))
    blocks = (document.items(("block", number, "factors")) for number in range(len(document.items(("block",)))))
    varied = {
        rules.column_of(factor) for factors in (*blocks, document.items(("search", "space"))) for factor in factors
    }
    known = [
        fields.parameter(given.get(id, ("set", id)), param, is_varied=id in varied) for id, param in params.items()
    ]
    return [*known, *(fields.entry(keys, name) for name, keys in given.items() if name not in params)]
