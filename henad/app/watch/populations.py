"""Finds the agents and the cells of a model that declares none: among its arrays, or its Python objects."""

import dataclasses
import itertools
import numbers
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.kernels.inspection import Fields, FieldValues, array_values, object_values

KIND = "kind"
_POSITIONS = ("pos", "position", "positions", "xy")
_PLAIN = (str, bytes, numbers.Number, np.generic, np.ndarray, type(None))
_OBJECTS_LOOKED_AT = 50


@dataclass(frozen=True)
class Population:
    """`ids` tell an agent from tick to tick. `edges` is `[edge, (source, target, colour)]`, by place in `ids`."""

    fields: Fields
    ids: np.ndarray
    points: np.ndarray | None = None
    edges: np.ndarray | None = None
    has_own_ids: bool = False
    is_directed: bool = False


class ArrayFields(Fields):
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._arrays = arrays

    def names(self) -> dict[str, bool]:
        return {name: array.dtype.kind in "US" for name, array in self._arrays.items()}

    def values(self, name: str) -> FieldValues:
        return array_values(self._arrays[name].ravel())

    def row(self, index: int) -> dict[str, Any]:
        return {name: array.item(index) for name, array in self._arrays.items()}


class ObjectFields(Fields):
    def __init__(self, objects: list[Any]) -> None:
        self._objects = objects

    def names(self) -> dict[str, bool]:
        some = self._objects[:: max(1, len(self._objects) // _OBJECTS_LOOKED_AT)]
        found = {name: value for each in some for name, value in _attributes(each).items()}
        names = {name: isinstance(value, str) or hasattr(value, "_value_") for name, value in found.items()}
        return ({KIND: True} if len(set(map(type, some))) > 1 else {}) | names

    def values(self, name: str) -> FieldValues:
        if name == KIND and KIND not in _attributes(self._objects[0]):
            return object_values([type(each).__name__ for each in self._objects])
        return object_values([_attribute(each, name) for each in self._objects])

    def row(self, index: int) -> dict[str, Any]:
        own = self._objects[index]
        return ({} if isinstance(own, dict) else {KIND: type(own).__name__}) | _attributes(own)


def cells_among(held: Mapping[str, Any], shape: tuple[int, ...] | None) -> tuple[Fields, tuple[int, ...]] | None:
    """The arrays of this shape, by default that of the largest with rows and columns."""
    found = _arrays(held, 2) or _arrays({name: _as_rows(each) for name, each in held.items()}, 2)
    arrays = {name: each for name, each in found.items() if each.shape == shape or min(each.shape) > 3}
    shape = shape or max((each.shape for each in arrays.values()), key=np.prod, default=None)
    chosen = {name: each for name, each in arrays.items() if each.shape == shape}
    if not (chosen and shape):
        return None
    for array in chosen.values():
        if array.dtype == object and _objects_in([each for each in array.flat if each is not None][:1]):
            return ObjectFields(array.ravel().tolist()), shape
    return ArrayFields(chosen), shape


def _as_rows(value: Any) -> np.ndarray | None:
    """Of a list of lists."""
    if not (isinstance(value, list) and value and all(isinstance(row, list) and row for row in value)):
        return None
    try:
        return np.array(value)
    except ValueError:  # its rows differ in length
        return None


def agents_among(held: Mapping[str, Any]) -> Population | None:
    """The nodes of a networkx graph, or collections of objects, or the arrays of the commonest length."""
    reached = list(_with_their_attributes(held))
    graph = next((each for each in reached if hasattr(type(each), "nodes") and hasattr(type(each), "edges")), None)
    objects = _agents_in([found for each in reached if each is not graph and (found := _objects_in(each))])
    if objects and _is_record(objects[0]) and _arrays(held, 1):
        objects = []
    is_directed = hasattr(type(graph), "successors")
    if objects and (
        graph is None or (len(objects) == len(graph) and not any(data for _, data in graph.nodes(data=True)))
    ):
        ids = np.fromiter(map(_identity, objects), np.int64, len(objects))
        points, edges = (_places_of(objects), None) if graph is None else (None, _edges_of(graph, objects))
        return Population(ObjectFields(objects), ids, points, edges, is_directed=is_directed)
    arrays = _agents_in_arrays(held)
    if graph is None:
        return arrays
    ids = np.fromiter(map(hash, graph), np.int64, len(graph))
    nodes = [{"node": node, **data} for node, data in graph.nodes(data=True)]
    fields = arrays.fields if arrays and len(arrays.ids) == len(graph) else ObjectFields(nodes)
    return Population(fields, ids, None, _edges_of(graph, None), is_directed=is_directed)


def _agents_in(collections: list[Collection[Any]]) -> list[Any]:
    """Those of all that have places, such as sheep and wolves, or else those of the largest."""
    firsts = [(each, next(iter(each))) for each in sorted(collections, key=len, reverse=True)]
    if placed := [each for each, first in firsts if _place(first) is not None]:
        return list({id(agent): agent for each in placed for agent in each}.values())
    return list(min(firsts, key=lambda pair: _is_record(pair[1]))[0]) if firsts else []


def _is_record(own: Any) -> bool:
    """Such as a row of a history, which outgrows any population."""
    return isinstance(own, dict) and _place(own) is None


def _arrays(held: Mapping[str, Any], dimensions: int) -> dict[str, np.ndarray]:
    """Without the kind's name, where a view has put that in front."""
    arrays = ((name, each) for name, each in held.items() if isinstance(each, np.ndarray) and name[0] != "_")
    return {name.rpartition(".")[2]: each for name, each in arrays if each.ndim == dimensions and each.size}


def _agents_in_arrays(held: Mapping[str, Any]) -> Population | None:
    lists = (name for name, each in held.items() if isinstance(each, list) and each and isinstance(each[0], _PLAIN[:4]))
    arrays = _arrays(held, 1) or {name: np.array(held[name], object) for name in lists if name[0] != "_"}
    pairs = next((each for name, each in _arrays(held, 2).items() if name in _POSITIONS and each.shape[1] == 2), None)
    lengths = Counter(map(len, arrays.values()))
    count = len(pairs) if pairs is not None else max(lengths, key=lambda length: (lengths[length], length), default=0)
    if not count:
        return None
    own = {name: each for name, each in arrays.items() if each.shape == (count,)}
    if pairs is None and "x" in own and "y" in own:
        pairs = np.column_stack([own["x"], own["y"]])
    return Population(ArrayFields(own), np.arange(count), _as_points(pairs))


def _with_their_attributes(held: Mapping[str, Any]) -> Iterator[Any]:
    """A wrapped model keeps its agents one step further in. Mesa's has them in a property."""
    for each in held.values():
        yield each
        if not isinstance(each, (*_PLAIN, Collection)):
            yield from _attributes(each).values()
            yield getattr(each, "agents", None)


def _objects_in(value: Any) -> Collection[Any] | None:
    items = value.values() if isinstance(value, Mapping) else value
    if not isinstance(items, Collection) or isinstance(items, (*_PLAIN, type)):
        return None
    first = next(iter(items), None)
    return items if not isinstance(first, _PLAIN) and not hasattr(first, "_value_") and _attributes(first) else None


def _attributes(own: Any) -> dict[str, Any]:
    if isinstance(own, dict):
        found = own
    elif dataclasses.is_dataclass(own) or hasattr(own, "_fields") or not hasattr(own, "__dict__"):
        names = getattr(own, "__dataclass_fields__", None) or getattr(own, "_fields", getattr(own, "__slots__", ()))
        found = {name: getattr(own, name, None) for name in names}
    else:
        found = vars(own)
    return {
        name: value for name, value in found.items() if isinstance(name, str) and name[:1] != "_" and name != "model"
    }


def _attribute(own: Any, name: str) -> Any:
    return own.get(name) if isinstance(own, dict) else getattr(own, name, None)


def _identity(own: Any) -> int:
    named = (_attribute(own, name) for name in ("unique_id", "id"))
    return next((hash((type(own), each)) for each in named if isinstance(each, int | str)), id(own))


def _place(own: Any) -> Any:
    if (x := _attribute(own, "x")) is not None:
        return x, _attribute(own, "y")
    places = itertools.chain(
        [getattr(_attribute(own, "cell"), "coordinate", None)], (_attribute(own, name) for name in _POSITIONS)
    )
    return next((each for each in places if each is not None), None)


def _places_of(objects: list[Any]) -> np.ndarray | None:
    places = list(map(_place, objects))
    if all(each is None for each in places):
        return None
    return _as_points([(np.nan, np.nan) if each is None else each for each in places])


def _as_points(places: Any) -> np.ndarray | None:
    """Whole numbers stay so, since they name cells."""
    try:
        points = np.array(places)
    except ValueError:
        return None
    return points if points.ndim == 2 and points.shape[1] == 2 and points.dtype.kind in "iuf" else None


def _edges_of(graph: Any, objects: list[Any] | None) -> np.ndarray:
    """Objects are the nodes themselves, or stand in their order."""
    are_nodes = objects is not None and type(objects[0]) is type(next(iter(graph)))
    places = {node: place for place, node in enumerate(objects if are_nodes and objects else graph)}
    ends = [(places[source], places[target], 0) for source, target in graph.edges()]
    return np.array(ends, np.int64).reshape(-1, 3)
