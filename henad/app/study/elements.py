"""HTML elements as data. A form of some hundred widgets would take Bokeh seconds to lay out after each edit."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Handler = Callable[[str], None]  # takes the control's value


@dataclass
class Element:
    """A string among `children` is text, never markup. None keeps the place of a child that comes and goes."""

    tag: str
    attributes: dict[str, str]
    children: list["Element | str | None"]
    action: Handler | None = None

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def as_lists(self) -> list[Any]:
        children = [child.as_lists() if isinstance(child, Element) else child for child in self.children]
        return [self.tag, self.attributes, children]


def element(name: str, *children: Element | str | None, action: Handler | None = None, **attributes: Any) -> Element:
    """`name` is a tag and its classes, as in "p.muted". An element with an `action` needs a `key` that no other has."""
    tag, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, "data-acts": action is not None, **attributes}
    texts = {
        ("data-key" if key == "key" else key.replace("_", "-")): "" if value is True else str(value)
        for key, value in given.items()
        if value is not None and value is not False
    }
    return Element(tag, texts, list(children), action)


def button(words: str, key: str, action: Callable[[], None], look: str = "plain", **attributes: Any) -> Element:
    return element(f"button.{look}", words, key=key, action=lambda _: action(), type="button", **attributes)


def menu(options: Mapping[str, str], value: str, **attributes: Any) -> Element:
    """`options` are the words for each value. A value that is none of them is added."""
    listed = {**options, value: options.get(value, value)}
    return element(
        "select", *(element("option", words, value=each) for each, words in listed.items()), value=value, **attributes
    )


def chooser(words: str, options: Mapping[str, str], key: str, action: Handler, **attributes: Any) -> Element:
    """A menu that does something with the choice, and then shows `words` again."""
    label = words.removesuffix("…")
    return menu(
        {"": words, **options},
        "",
        key=key,
        action=lambda value: action(value) if value else None,
        aria_label=label,
        **attributes,
    )


def labelled(label: str, control: Element, *, hint: str = "", look: str = "") -> Element:
    control.attributes["aria-label"] = label
    is_box = control.attributes.get("type") == "checkbox"
    parts = [control, element("span", label)] if is_box else [element("span", label), control]
    name = ".".join(filter(None, ["label", "box" if is_box else "field", look]))
    return element(name, *parts, title=hint or None, key=f"label {control.attributes['data-key']}")


def checkbox(is_on: bool, key: str, action: Callable[[bool], None]) -> Element:
    return element("input", type="checkbox", checked=is_on, key=key, action=lambda value: action(value == "true"))


def named(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}
