"""`itertools`. Where the length of the tuples is a constant, they are fixed ones, and nothing is allocated for them."""

import itertools
import operator
from collections import deque
from collections.abc import Iterator
from typing import Any

from henad.compiler.library import replaces
from henad.compiler.library.builtins import next_of, source_of
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import Exhausted, advance, checkpoint, is_fixed_tuple, map_tuple, resumable
from henad.compiler.marks import expanded

UNCHECKED = True


@replaces(itertools.count)
def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        checkpoint(True)
        yield start
        start = operator.add(start, step)


@replaces(itertools.cycle)
def _cycle(items: Any, /) -> Iterator[Any]:
    seen = []
    for item in items:
        seen.append(item)
        yield item
    while seen:
        checkpoint(True)
        yield from seen


@replaces(itertools.repeat)
def _repeat(object: Any, times: Any = None) -> Iterator[Any]:
    done = 0
    while times is None or done < whole(times, "repeat"):
        checkpoint(True)
        yield object
        done += 1


@replaces(itertools.accumulate)
def _accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = Exhausted if initial is None else initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is Exhausted else (operator.add if func is None else func)(total, item)
        yield total


@replaces(itertools.chain.from_iterable)
def _flattened(iterables: Any, /) -> Iterator[Any]:
    for items in iterables:
        yield from items


@replaces(itertools.chain)
@expanded
def _chain(*iterables: Any) -> Iterator[Any]:
    return _flattened(iterables)


@replaces(itertools.compress)
def _compress(data: Any, selectors: Any) -> Iterator[Any]:
    for item, is_selected in zip(data, selectors):  # noqa: B905
        if is_selected:
            yield item


@replaces(itertools.dropwhile)
def _dropwhile(test: Any, items: Any, /) -> Iterator[Any]:
    is_dropping = True
    for item in items:
        is_dropping = is_dropping and bool(test(item))
        if not is_dropping:
            yield item


@replaces(itertools.takewhile)
def _takewhile(test: Any, items: Any, /) -> Iterator[Any]:
    for item in items:
        if not test(item):
            return
        yield item


@replaces(itertools.filterfalse)
def _filterfalse(test: Any, items: Any, /) -> Iterator[Any]:
    for item in items:
        if not (item if test is None else test(item)):
            yield item


@replaces(itertools.starmap)
def _starmap(function: Any, rows: Any, /) -> Iterator[Any]:
    for row in rows:
        yield function(*row)


@replaces(itertools.pairwise)
def _pairwise(items: Any, /) -> Iterator[Any]:
    previous: Any = Exhausted
    for item in items:
        if previous is not Exhausted:
            yield previous, item
        previous = item


@replaces(itertools.islice)
@expanded
def _islice(items: Any, start: Any, stop: Any = Exhausted, step: Any = None, /) -> Iterator[Any]:
    if stop is Exhausted:
        start, stop = None, start
    first, stride = 0 if start is None else whole(start, "islice"), 1 if step is None else whole(step, "islice")
    if first < 0 or stride < 1 or (stop is not None and whole(stop, "islice") < 0):
        raise ValueError("islice() needs bounds of 0 or more, and a step of 1 or more")
    return _sliced(items, first, stop, stride)


def _sliced(items: Any, start: int, stop: Any, step: int) -> Iterator[Any]:
    """It takes no item that it does not need, since the rest may be used later."""
    taken, needed = 0, -1 if stop is None else max(start, whole(stop))
    if needed:
        for item in items:
            if taken >= start and (taken - start) % step == 0:
                yield item
            taken += 1
            if taken == needed:
                return


if hasattr(itertools, "batched"):

    @replaces(itertools.batched)
    def _batched(iterable: Any, n: Any) -> Iterator[Any]:
        if whole(n, "batched") < 1:
            raise ValueError("n must be at least one")
        source = resumable(iterable)
        while batch := tuple(itertools.islice(source, n)):
            yield batch


@replaces(itertools.zip_longest)
def _zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    sources, index = _mapped(source_of, iterables), 0
    while True:
        checkpoint(True)
        row = _mapped(next_of, sources, index)
        if all(item is Exhausted for item in row):
            return
        yield _mapped(_filled, row, fillvalue)
        index += 1


def _filled(item: Any, fill: Any) -> Any:
    return fill if item is Exhausted else item


@expanded
def _mapped(function: Any, items: Any, *arguments: Any) -> Any:
    """For a tuple of either kind."""
    if is_fixed_tuple(items):
        return map_tuple(lambda item: function(item, *arguments), items)
    return tuple([function(item, *arguments) for item in items])


class _Grouping:
    """What `groupby` and its groups share."""

    source: Any
    ahead: Any  # the key and the item that have been read but not given out, or None
    group: int  # the number of the only group that may still give items

    def peek(self, key: Any) -> Any:
        if self.ahead is None and (item := advance(self.source)) is not Exhausted:
            self.ahead = item if key is None else key(item), item
        return self.ahead

    def members(self, group: int, shared: Any, key: Any) -> Iterator[Any]:
        while self.group == group and (ahead := self.peek(key)) is not None and ahead[0] == shared:
            self.ahead = None
            yield ahead[1]


@replaces(itertools.groupby)
def _groupby(iterable: Any, key: Any = None) -> Iterator[Any]:
    grouping = _Grouping()
    grouping.source, grouping.ahead = resumable(iterable), None
    while (ahead := grouping.peek(key)) is not None:
        checkpoint(True)
        yield ahead[0], grouping.members(grouping.group, ahead[0], key)
        for _ in grouping.members(grouping.group, ahead[0], key):
            pass
        grouping.group += 1


@replaces(itertools.tee)
@expanded
def _tee(items: Any, n: Any = 2, /) -> Any:
    source, queues = resumable(items), _mapped(lambda _: deque(), _blanks(n, "n"))
    return _mapped(lambda own: resumable(_shared_items(own, queues, source)), queues)


def _shared_items(own: Any, queues: Any, source: Any) -> Iterator[Any]:
    while True:
        if not own:
            if (item := advance(source)) is Exhausted:
                return
            for queue in queues:
                queue.append(item)
        yield own.popleft()


@expanded
def _blanks(count: Any, name: str) -> Any:
    """A tuple of that length. It keeps a constant count known wherever it is passed."""
    if whole(count, name) < 0:
        raise ValueError(f"{name} must be non-negative")
    return (None,) * whole(count)


@expanded
def _pool(items: Any) -> Any:
    """The items as they are now."""
    return items if isinstance(items, tuple | range | str) else list(items)


@replaces(itertools.product)
@expanded
def _product(*iterables: Any, repeat: Any = 1) -> Iterator[Any]:
    pools = _mapped(_pool, iterables) * len(_blanks(repeat, "repeat"))
    return _nested_loops(pools) if is_fixed_tuple(pools) else _odometer(pools)


def _nested_loops(pools: Any) -> Iterator[Any]:
    if not pools:
        checkpoint(True)
        yield ()
    elif pools[0]:
        for place in range(len(pools[0])):  # by index, or a tuple would be unrolled
            for rest in _nested_loops(pools[1:]):
                yield (pools[0][place], *rest)


def _odometer(pools: Any) -> Iterator[Any]:
    places, wheel = [0] * len(pools), 0 if all(pools) else -1
    while wheel >= 0:
        checkpoint(True)
        yield tuple([pool[place] for pool, place in zip(pools, places)])  # noqa: B905
        wheel = len(pools) - 1
        while wheel >= 0 and places[wheel] == len(pools[wheel]) - 1:
            places[wheel], wheel = 0, wheel - 1
        if wheel >= 0:
            places[wheel] += 1


def _picked(pool: Any, places: list[int], blanks: Any) -> Any:
    if not is_fixed_tuple(blanks):
        return tuple([pool[places[turn]] for turn in range(len(blanks))])
    return (*_picked(pool, places, blanks[1:]), pool[places[len(blanks) - 1]]) if blanks else ()


@replaces(itertools.combinations)
@expanded
def _combinations(iterable: Any, r: Any) -> Iterator[Any]:
    return _rising_picks(list(iterable), _blanks(r, "r"), 1)


@replaces(itertools.combinations_with_replacement)
@expanded
def _combinations_with_replacement(iterable: Any, r: Any) -> Iterator[Any]:
    return _rising_picks(list(iterable), _blanks(r, "r"), 0)


def _rising_picks(pool: list[Any], blanks: Any, gap: int) -> Iterator[Any]:
    """Each place is at least `gap` after the one before."""
    count = len(blanks)
    places = [gap * turn for turn in range(count)]
    while not count or places[-1] < len(pool):
        checkpoint(True)
        yield _picked(pool, places, blanks)
        turn = count - 1
        while turn >= 0 and places[turn] == len(pool) - 1 - gap * (count - 1 - turn):
            turn -= 1
        if turn < 0:
            return
        places[turn] += 1
        for later in range(turn + 1, count):
            places[later] = places[later - 1] + gap


@replaces(itertools.permutations)
@expanded
def _permutations(iterable: Any, r: Any = None) -> Iterator[Any]:
    pool = list(iterable)
    count = len(iterable if is_fixed_tuple(iterable) else pool) if r is None else r
    return _arrangements(pool, _blanks(count, "r"))


def _arrangements(pool: list[Any], blanks: Any) -> Iterator[Any]:
    places, count = list(range(len(pool))), len(blanks)
    left = [len(pool) - turn for turn in range(count)]  # the choices that each turn still has
    while count <= len(pool):
        checkpoint(True)
        yield _picked(pool, places, blanks)
        turn = count - 1
        while turn >= 0 and left[turn] == 1:
            places.append(places.pop(turn))
            left[turn], turn = len(pool) - turn, turn - 1
        if turn < 0:
            return
        left[turn] -= 1
        places[turn], places[-left[turn]] = places[-left[turn]], places[turn]
