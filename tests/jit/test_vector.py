import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

import henad.jit.lowering.vector  # noqa: F401 (it registers its operations)
from henad.jit import vector as v

LANES = 8
njit = numba.njit(error_model="numpy")


@njit
def float_results(first, second, out):
    a, b = v.load(first, 0, LANES), v.load(second, 0, LANES)
    running = v.splat(np.float32(1), LANES)
    running += a
    rows = (
        a * b + 0.1,
        2 - a / b,
        abs(a),
        v.select((a < b) | ~(a != 0), -a, 3),
        running,
        v.convert(a >= b, np.float32),
        v.convert(v.lane_numbers(np.int32, LANES) - 3, np.float32),
    )
    for row in range(len(rows)):
        v.store(out, row * LANES, rows[row])
    return v.mask_bits(a != b)


@given(arrays(np.float32, LANES), arrays(np.float32, LANES))
def test_floats_round_as_numpy_does(a, b):
    out = np.zeros((7, LANES), np.float32)
    differing = float_results(a, b, out)
    with np.errstate(all="ignore"):
        chosen = np.where((a < b) | (a == 0), -a, 3)
        expected = [a * b + 0.1, 2 - a / b, abs(a), chosen, 1 + a, a >= b, np.arange(LANES) - 3]
    np.testing.assert_array_equal(out, np.array(expected, np.float32))
    assert differing == np.packbits(a != b, bitorder="little")[0]


@njit
def integer_results(first, second, out):
    a, b = v.load(first, 0, LANES), v.load(second, 0, LANES)
    rows = (a * b - 1, (a >> 3) ^ (b << 5), v.select(a > b, a, ~b), v.popcount(a), v.trailing_zeros(a))
    for row in range(len(rows)):
        v.store(out, row * LANES, rows[row])
    return v.lane(v.convert(b, np.int64), 2)


@pytest.mark.parametrize("dtype", [np.uint64, np.int32])
def test_integers_wrap_and_keep_their_sign(dtype):
    @given(arrays(dtype, LANES), arrays(dtype, LANES))
    def check(a, b):
        out = np.zeros((5, LANES), dtype)
        third = integer_results(a, b, out)
        ones, zeros = (np.bitwise_count(bits.view(f"u{a.itemsize}")) for bits in (a, ~a & (a - 1)))
        expected = [a * b - 1, (a >> 3) ^ (b << 5), np.where(a > b, a, ~b), ones, zeros]
        np.testing.assert_array_equal(out, np.array(expected, dtype))
        assert third == b.astype(np.int64)[2]

    check()


@njit
def rearranged(first, second, chosen, out):
    a, b = v.load(first, 0, LANES), v.load(second, 0, LANES)
    kept = v.scratch(LANES, np.uint64)
    v.store(kept, 0, v.compress(a, v.bits_mask(np.uint8(chosen))))
    out[0] = kept
    v.store(out, LANES, v.slide(a, b, 3))
    v.store(out, 2 * LANES, v.convert(v.high_halves(a), np.uint64))


@given(arrays(np.uint64, LANES), arrays(np.uint64, LANES), arrays(np.bool_, LANES))
def test_lanes_move_as_described(a, b, mask):
    out = np.zeros((3, LANES), np.uint64)
    rearranged(a, b, np.packbits(mask, bitorder="little")[0], out)
    assert out.tolist() == [[*a[mask], *[0] * sum(~mask)], [*a[-3:], *b[:-3]], [*(a >> 32)]]


def test_vectors_of_different_types_do_not_mix():
    with pytest.raises(numba.TypingError):
        njit(lambda: v.lane(v.splat(np.int32(1), LANES) + v.splat(np.int64(1), LANES), 0))()
