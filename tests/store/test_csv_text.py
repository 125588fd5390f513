import itertools
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.store.ahead import mapped_ahead
from henad.store.csv_text import Hex, Texts, csv_lines, joined
from henad.text import csv_line, f32_text, hex_text, number_text

# By kind: its values, its column, and the text of one value.
KINDS = {
    "double": (st.floats() | st.integers(-(2**60), 2**60).map(float), np.array, number_text),
    "single": (st.floats(width=32), np.float32, f32_text),
    "signed": (st.integers(-(2**63), 2**63 - 1), np.int64, str),
    "unsigned": (st.integers(0, 2**64 - 1), np.uint64, str),
    "hex": (st.integers(0, 2**64 - 1), lambda values: Hex(np.uint64(values)), hex_text),
    "text": (st.text('a,"\r\né'), Texts.quoted, str),
}


@given(st.lists(st.sampled_from(list(KINDS.values())), min_size=1, max_size=6), st.integers(0, 12), st.data())
def test_lines_are_those_of_each_value_written_alone(kinds, rows, data):
    columns, texts = [], []
    for values, column, text in kinds:
        few = data.draw(st.lists(values, min_size=1, max_size=4))  # so that some cells repeat the one above
        chosen = data.draw(st.lists(st.sampled_from(few), min_size=rows, max_size=rows))
        columns.append(column(chosen))
        texts.append(map(text, chosen))
    expected = [csv_line(cells).encode() for cells in zip(*texts, strict=True)]
    assert csv_lines(*columns) == b"".join(expected)
    assert joined(*columns).cells() == [line[:-1] for line in expected]


@pytest.mark.parametrize(
    ("kind", "bits", "text"), [(np.float64, np.uint64, number_text), (np.float32, np.uint32, f32_text)]
)
def test_floats_of_every_size_get_their_shortest_digits(kind, bits, text):
    random, limits = np.random.default_rng(0), np.finfo(kind)
    twos = 2.0 ** np.arange(limits.minexp - limits.nmant, limits.maxexp)
    tens = [float(f"1e{power}") for power in range(-323, int(np.log10(limits.max)) + 1)]
    edges = np.array([*twos, *tens], kind).view(bits)
    ties = (random.integers(0, 2**24, 5000) / 2.0 ** random.integers(0, 40, 5000)).astype(kind).view(bits)
    others = random.integers(0, np.iinfo(bits).max, 10_000, bits)
    values = np.concatenate([edges - 1, edges, edges + 1, ties, others, np.arange(500, dtype=bits)]).view(kind)
    assert csv_lines(values).decode().splitlines() == list(map(text, values.tolist()))


def test_an_array_of_two_dimensions_is_its_columns():
    assert csv_lines(np.arange(2), np.array([[0.5, np.nan], [-0.0, 3]]), np.zeros((2, 0))) == b"0,0.5,\n1,-0,3\n"


@given(st.lists(st.sampled_from([b"", b"a\n", b"b\n", b"ab\nb\n"]), min_size=1), st.data())
def test_texts_are_gathered_and_compared(cells, data):
    rows = data.draw(st.lists(st.integers(0, len(cells) - 1), min_size=1))
    chosen, expected = Texts.of(cells).at(np.array(rows)), [cells[row] for row in rows]
    assert (bytes(chosen.gathered().content), chosen.gathered().cells()) == (b"".join(expected), expected)
    assert [expected[row] for row in chosen.changes()] == [cell for cell, _ in itertools.groupby(expected)]


def test_work_that_is_done_ahead_comes_in_order_and_so_does_an_error(monkeypatch):
    monkeypatch.setattr("henad.store.ahead.usable_cpus", lambda: 3)

    def items():
        yield from range(20)
        raise OSError("unreadable")

    found = []
    with pytest.raises(OSError, match="unreadable"):
        found.extend(mapped_ahead(lambda item: (item, threading.get_ident()), items()))
    assert [item for item, _ in found] == list(range(20))
    assert len({thread for _, thread in found}) > 1


def test_work_that_is_done_ahead_may_itself_work_ahead(monkeypatch):
    monkeypatch.setattr("henad.store.ahead.usable_cpus", lambda: 2)
    sums = mapped_ahead(lambda count: sum(mapped_ahead(abs, range(count))), range(3, 9))
    assert list(sums) == [3, 6, 10, 15, 21, 28]
