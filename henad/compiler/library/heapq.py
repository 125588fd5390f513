"""`heapq`. Items that tie end up where Python's put them, since a heap's list can be read directly."""

import heapq
from collections.abc import Iterator
from typing import Any

from henad.compiler.library import replaces
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import Exhausted, advance, mismatch, resumable, type_name, will_change
from henad.compiler.marks import expanded, outlined

UNCHECKED = True


@expanded
def _list(heap: Any) -> Any:
    if not isinstance(heap, list):
        mismatch(f"a heap has to be a list, not {type_name(heap)}")
    return heap


@outlined
def _rise(heap: Any, top: int, place: int) -> None:
    items = heap._items
    item = items[place]
    while place > top and item < items[(place - 1) >> 1]:
        items[place] = items[(place - 1) >> 1]
        place = (place - 1) >> 1
    items[place] = item


@outlined
def _sink(heap: Any, top: int) -> None:
    """The smaller child moves up all the way to a leaf, and the item then rises from there."""
    will_change(heap)
    items, place = heap._items, top
    item = items[top]
    while (child := 2 * place + 1) < len(heap):
        if child + 1 < len(heap) and not items[child] < items[child + 1]:
            child += 1
        items[place], place = items[child], child
    items[place] = item
    _rise(heap, top, place)


@replaces(heapq.heappush)
def _heappush(heap: Any, item: Any, /) -> None:
    _list(heap).append(item)
    _rise(heap, 0, len(heap) - 1)


@replaces(heapq.heappop)
def _heappop(heap: Any, /) -> Any:
    if not _list(heap):
        raise IndexError("index out of range")
    last = heap.pop()
    return _heapreplace(heap, last) if heap else last


@replaces(heapq.heapreplace)
def _heapreplace(heap: Any, item: Any, /) -> Any:
    smallest, heap[0] = _list(heap)[0], item
    _sink(heap, 0)
    return smallest


@replaces(heapq.heappushpop)
def _heappushpop(heap: Any, item: Any, /) -> Any:
    return _heapreplace(heap, item) if _list(heap) and heap[0] < item else item


@replaces(heapq.heapify)
def _heapify(heap: Any, /) -> None:
    for top in range(len(_list(heap)) // 2 - 1, -1, -1):
        _sink(heap, top)


@replaces(heapq.merge)
def _merge(*iterables: Any, key: Any = None, reverse: bool = False) -> Iterator[Any]:
    fronts = [front for items in iterables if (front := _front(resumable(items), key))]
    while fronts:
        place = (max if reverse else min)(range(len(fronts)), key=lambda place: fronts[place][0])
        yield fronts[place][1]
        if front := _front(fronts[place][2], key):
            fronts[place] = front
        else:
            del fronts[place]


def _front(source: Any, key: Any) -> Any:
    item = advance(source)
    return None if item is Exhausted else (item if key is None else key(item), item, source)


@replaces(heapq.nsmallest)
@expanded
def _nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(0, whole(n, "nsmallest"))]


@replaces(heapq.nlargest)
@expanded
def _nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(0, whole(n, "nlargest"))]
