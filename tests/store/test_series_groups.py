import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from henad.store import reader, series_groups

COLUMNS = [("run_id", "int64"), ("tick", "int64"), ("Infected", "double")]
rows = st.tuples(st.sampled_from([0, 1, 2**40]), st.sampled_from([0, 5, 10, 2**62]), st.sampled_from(["", "0.5"]))


@given(
    rows=st.lists(rows, max_size=30),
    form=st.sampled_from(["{},{},{}\n", '"{}","{}",{}\n', "{},{},{}\r\n"]),
    chunk_bytes=st.sampled_from([50, 1 << 21]),
    is_undamaged=st.booleans(),
)
def test_a_group_ends_where_the_run_changes_or_its_ticks_start_again(
    tmp_path_factory, monkeypatch, rows, form, chunk_bytes, is_undamaged
):
    monkeypatch.setattr(reader, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(series_groups, "_GROUPS_AT_ONCE", 3)
    lines = ["run_id,tick,Infected\n", *itertools.starmap(form.format, rows)]
    (path := tmp_path_factory.mktemp("series") / "series.csv").write_bytes("".join(lines).encode())
    expected = []
    for (run_id, tick, _), (start, end) in zip(rows, itertools.pairwise(np.cumsum([*map(len, lines)])), strict=True):
        if not expected or run_id != expected[-1][0] or tick <= expected[-1][4]:
            expected.append((run_id, start, end, 1, tick))
        else:
            expected[-1] = (run_id, expected[-1][1], end, expected[-1][3] + 1, tick)
    found = np.concatenate(list(series_groups.series_groups(path, COLUMNS, 0, is_undamaged=is_undamaged)))
    assert found[["run_id", "start", "end", "rows", "last_tick"]].tolist() == expected


def test_records_of_any_length_are_parsed_whole(tmp_path):
    notes = ["short"] * 30_000 + ["long, " * 100_000, "two\nlines"] + ["short"] * 30_000
    content = "".join(f'{number},"{note}"\n' for number, note in enumerate(notes)).encode()
    chunk = reader.parse_records(content, [("run_id", "int64"), ("note", "string")], tmp_path)
    assert (chunk.numbers("run_id").tolist(), chunk.texts("note")) == (list(range(len(notes))), notes)
