import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henad.plan.series import Piece, Series, SpillFile


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1), st.integers(0, 30), st.integers(0, 30))
def test_a_series_is_the_same_in_memory_and_on_disk(sizes, first, stop):
    ticks = np.arange(sum(size for size, _ in sizes))
    everything, file, pieces, done = Piece(ticks, ticks[:, None] * [0.5, -1.0]), SpillFile(None, 2), [], 0
    for size, spills in sizes:
        piece, done = everything[done : done + size], done + size
        pieces.append(file.add(piece) if spills else piece)
    part = Series(pieces)[first:stop]
    for found in (part.whole(), Piece.join(list(part.pieces()))):
        np.testing.assert_array_equal(found.ticks, ticks[first:stop])
        np.testing.assert_array_equal(found.values, everything.values[first:stop])
    assert part.cells == 3 * len(ticks[first:stop])


def test_the_file_has_no_name_and_goes_with_its_last_piece(tmp_path):
    before = psutil.Process().num_fds()
    piece = SpillFile(tmp_path, 1).add(Piece(np.arange(2), np.ones((2, 1))))
    assert (list(tmp_path.iterdir()), psutil.Process().num_fds()) == ([], before + 1)
    del piece
    assert psutil.Process().num_fds() == before


def test_a_failed_write_names_the_folder(tmp_path):
    with pytest.raises(OSError, match=r"gone'$"):
        SpillFile(tmp_path / "gone", 1).add(Piece(np.arange(2), np.ones((2, 1))))
