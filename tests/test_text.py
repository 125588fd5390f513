import math
import struct

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from henad.errors import HenadError
from henad.text import f32_text, number_text, parse_double, parse_f32, parse_whole


def bits(value):
    return struct.pack("<d", value)


@given(st.lists(st.floats() | st.integers(-(2**60), 2**60).map(float), min_size=1, max_size=30))
@example([3.0, -0.0, 1e15, 1e16, 1e-7, 5e-324, 1.7e308, 0.1 + 0.2, 100.0, 12345678901.5, 1 + 2**-17])
def test_number_text_reads_back_exactly(values):
    texts = [number_text(value) for value in values]
    for value, text in zip(values, texts, strict=True):
        assert "e" not in text and not text.endswith(".0")
        assert bits(parse_double(text)) == bits(value) if math.isfinite(value) else text == ""


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_f32_text_reads_back_exactly(value):
    assert bits(parse_f32(f32_text(value))) == bits(value)


def test_f32_is_rounded_once():
    assert np.float32(parse_f32("7.038531e-26")).view(np.uint32) == 363742205


def test_a_tie_takes_the_even_digit():
    assert f32_text(183.203125) == "183.20312"


@pytest.mark.parametrize("text", ["5.0", "1e3", "-0", "1_0", " 1", "", "++1", str(2**64), "9" * 5000, "\u0663"])
def test_what_is_not_a_whole_number(text):
    with pytest.raises(HenadError, match="not a whole number"):
        parse_whole(text)
