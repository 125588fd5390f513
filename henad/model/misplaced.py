"""Finds settings of the space that are written as for another kind of model, where they would do nothing."""

import ast
import contextlib
import linecache
import weakref
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from henad.model.authors import authors_members, is_authors
from henad.model.mistakes import Mistakes
from henad.model.places import class_place
from henad.model.source_files import source_files_of

_SIDES = (("width", "grid_width", "world_width"), ("height", "grid_height", "world_height"))

# For each name, the value that the space really has, and how to give it another.
Advice = dict[str, tuple[Any, str]]

_is_tolerant = ContextVar("is_tolerant", default=False)
_tolerated: weakref.WeakSet[type] = weakref.WeakSet()


@contextlib.contextmanager
def tolerating_misplaced() -> Iterator[None]:
    """Models that are loaded inside keep such settings for good. One that has given results must stay as it was."""
    token = _is_tolerant.set(True)
    try:
        yield
    finally:
        _is_tolerant.reset(token)


def note_misplaced_in_grid_model(model: Any, noted: Mistakes) -> None:
    edges = "a grid model is a torus unless it has `outside`, the value that cells see beyond its edges"
    advice = _about_sides(model, ("grid_width", "grid_height")) | {"torus": (model.outside is None, edges)}
    _note_unread(model, [], advice, noted)


def note_misplaced_in_gpu_grid_model(model: Any, noted: Mistakes) -> None:
    edges = "on a GPU the grid is a torus, so test cell_x and cell_y for its edges"
    advice = _about_sides(model, ("grid_width", "grid_height")) | {"torus": (True, edges)}
    _note_unread(model, [], advice, noted)


def note_misplaced_in_agent_model(model: Any, classes: Iterable[type], noted: Mistakes) -> None:
    from henad.model.agents import Grid, Plane  # which loads numpy

    space: Grid | Plane | None = model.space
    if space is None:
        return
    call = f"write space = henad.{type(space).__name__}(..., "
    advice = _about_sides(model, space.size)
    advice["torus"] = (space.torus, f"{call}torus={not space.torus})")
    advice["outside"] = (None, f"for edges, {call}torus=False)")
    if isinstance(space, Grid):
        for name in ("neighbourhood", "neighborhood"):
            advice[name] = (space.neighbourhood, f"{call}neighbourhood={getattr(model, name, None)!r})")
    _note_unread(model, classes, advice, noted)


def _about_sides(model: Any, sides: tuple[str, str]) -> Advice:
    return {
        name: (getattr(getattr(model, side, None), "default", None), f"set the size with {side}")
        for side, names in zip(sides, _SIDES, strict=True)
        for name in names
        if name not in sides
    }


def _note_unread(model: type, classes: Iterable[type], advice: Advice, noted: Mistakes) -> None:
    """These names are free for an author's constants. One that contradicts the space and is never read is a slip."""
    if _is_tolerant.get():
        _tolerated.add(model)
    if model in _tolerated:
        return
    members = authors_members(model)
    contradicting = [
        name
        for name, (actual, _) in advice.items()
        if isinstance(members.get(name), int | float | str) and members[name] != actual
    ]
    if contradicting and (read := _names_read([model, *classes])):
        for name in contradicting:
            if name not in read:
                noted.note(f"'{name}' has no effect here; {advice[name][1]}", model, name)


def _names_read(classes: list[type]) -> set[Any]:
    """Whatever the classes' source may read by name. It is empty if a class has no source."""
    texts: set[str | bytes] = set()
    for cls in {base for each in classes for base in each.__mro__ if is_authors(base)}:
        source = source_files_of(cls.__module__)
        texts.update(source.files.values() if source else ["".join(linecache.getlines(class_place(cls).file))])
    if "" in texts:
        return set()
    try:
        nodes = [node for text in texts for node in ast.walk(ast.parse(text))]
    except SyntaxError:  # a notebook's magic, or a file edited since it was run
        return set()
    return (
        {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        | {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        | {node.value for node in nodes if isinstance(node, ast.Constant)}
    )
