"""The links of the virus's network: a list of edges, and a row for each node.

Every row has the same room, so that reaching a node's neighbours costs one cache miss. A row holds its length, then
`2 * neighbour + 1` for each link that points here and `2 * neighbour` for each that points away, in no order.
"""

import numpy as np

from henad.builtin.parts import Whole
from henad.jit.helpers import helper, inlined
from henad.jit.state import Growable, Record, resize

_WIDENING = 4


def new_links() -> Record:
    return Record(nodes=0, count=0, row_size=0, rows=Growable(np.int32), ends=Growable(np.int32))


@helper
def clear_links(links: Record, nodes: int, mean_degree: int) -> None:
    links.nodes, links.count = nodes, 0
    links.row_size = mean_degree + int(5 * np.sqrt(mean_degree)) + _WIDENING
    resize(links, "rows", nodes * links.row_size)
    resize(links, "ends", nodes * mean_degree + 2)
    for node in range(nodes):
        links.rows[node * links.row_size] = 0


@inlined
def row_of(links: Record, node: Whole) -> np.ndarray:
    start = node * links.row_size
    return links.rows[start + 1 : start + 1 + links.rows[start]]


@inlined
def joined(links: Record, one: int, other: int) -> bool:
    found = False
    for entry in row_of(links, one):
        found |= entry >> 1 == other
    return found


@helper
def add_link(links: Record, source: int, target: int) -> None:
    if 2 * links.count + 2 > len(links.ends):
        resize(links, "ends", 2 * (links.count + links.count // 8 + 1))
    links.ends[2 * links.count], links.ends[2 * links.count + 1] = source, target
    links.count += 1
    for node, entry in ((source, 2 * target), (target, 2 * source + 1)):
        if links.rows[node * links.row_size] + 1 == links.row_size:
            _widen_rows(links)
        start = node * links.row_size
        links.rows[start] += 1
        links.rows[start + links.rows[start]] = entry


@inlined
def _widen_rows(links: Record) -> None:
    narrow, wide = links.row_size, links.row_size + _WIDENING
    resize(links, "rows", links.nodes * wide)
    for node in range(links.nodes - 1, -1, -1):
        for item in range(narrow - 1, -1, -1):
            links.rows[node * wide + item] = links.rows[node * narrow + item]
    links.row_size = wide


@inlined
def remove_link(links: Record, number: int) -> tuple[np.int64, np.int64]:
    """The last link takes its number. Returns its source and target."""
    ends = links.ends
    source, target = np.int64(ends[2 * number]), np.int64(ends[2 * number + 1])
    links.count -= 1
    ends[2 * number], ends[2 * number + 1] = ends[2 * links.count], ends[2 * links.count + 1]
    for node, other in ((source, target), (target, source)):
        row = row_of(links, node)
        for item in range(len(row)):
            if row[item] >> 1 == other:
                row[item] = row[-1]
        links.rows[node * links.row_size] -= 1
    return source, target
