"""The draws of random and Latin hypercube designs. Their order is fixed, so a design seed means one design."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64

from henad.compiler.exports import run_loop
from henad.compiler.marks import exported
from henad.compiler.structs import Flags, Struct, WordRows, Words
from henad.model.draws import LOW_32, U64, next_bits, next_index
from henad.plan.levels import Continuous, Varied
from henad.plan.seeds import generator_start

UNCHECKED = True
_LARGE = 20_000  # draws


class _Configs(Struct):
    stream: Words
    # For each factor.
    continuous: Flags
    counts: Words
    draws: WordRows


class _Strata(Struct):
    stream: Words
    strata: Words
    units: Words


def random_design(factors: Sequence[Varied], samples: int, seed: int) -> list[np.ndarray]:
    """Each factor's value in each config."""
    continuous = np.array([isinstance(factor.levels, Continuous) for factor in factors], bool)
    counts = np.array([getattr(factor.levels, "count", 0) % 2**64 for factor in factors], uint64)
    draws = np.empty((len(factors), samples), uint64)
    run_loop(
        _draw_configs,
        _Configs(stream=_stream(seed), continuous=continuous, counts=counts, draws=draws),
        samples,
        large=draws.size > _LARGE,
    )
    return [
        factor.levels.between(drawn / 2.0**53) if isinstance(factor.levels, Continuous) else factor.levels.at(drawn)
        for factor, drawn in zip(factors, draws, strict=True)
    ]


def latin_hypercube(factors: Sequence[Varied], samples: int, seed: int) -> list[np.ndarray]:
    """Each factor's value in each config."""
    stream, columns = _stream(seed), []
    for factor in factors:
        strata = np.arange(samples, dtype=uint64)
        units = np.empty(samples if isinstance(factor.levels, Continuous) else 0, uint64)
        run_loop(
            _draw_strata, _Strata(stream=stream, strata=strata, units=units), large=samples * len(factors) > _LARGE
        )
        if isinstance(factor.levels, Continuous):
            columns.append(factor.levels.between((strata + units / 2.0**53) / samples))
        else:
            # stratum * count // samples, in parts that fit 64 bits
            quotient, remainder = divmod(factor.levels.count, samples)
            positions = strata * uint64(quotient % 2**64) + strata * uint64(remainder) // uint64(samples)
            columns.append(factor.levels.at(positions))
    return columns


def _stream(seed: int) -> np.ndarray:
    return np.array([generator_start(seed)], uint64)


@exported
def _draw_configs(configs: _Configs, samples: int) -> None:
    state, continuous, counts, draws = configs.stream[0], configs.continuous, configs.counts, configs.draws
    for config in range(samples):
        for factor in range(len(counts)):
            if continuous[factor]:
                state, drawn = _unit(state)
            elif uint64(0) < counts[factor] <= LOW_32:
                state, index = next_index(state, counts[factor])
                drawn = uint64(index)
            else:
                state, drawn = _wide_index(state, counts[factor])
            draws[factor][config] = drawn


@exported
def _draw_strata(column: _Strata) -> None:
    state, strata, units = column.stream[0], column.strata, column.units
    for last in range(len(strata) - 1, 0, -1):
        state, other = next_index(state, last + 1)
        strata[last], strata[other] = strata[other], strata[last]
    for config in range(len(units)):
        state, units[config] = _unit(state)
    column.stream[0] = state


def _unit(state: U64) -> tuple[U64, U64]:
    """53 random bits."""
    state, high = next_bits(state)
    state, low = next_bits(state)
    return state, (high << uint64(21)) + (low >> uint64(11))


def _wide_index(state: U64, count: U64) -> tuple[U64, U64]:
    """As `next_index`, from 64 bits. A count of 0 stands for 2**64."""
    while True:
        state, high = next_bits(state)
        state, low = next_bits(state)
        wide = (high << uint64(32)) + low
        if count == uint64(0):
            return state, wide
        if wide * count >= (uint64(0) - count) % count:
            return state, _high_product(wide, count)


def _high_product(first: U64, second: U64) -> Any:
    """The upper 64 bits of a 128-bit product."""
    shift = uint64(32)
    first_high, first_low, second_high, second_low = first >> shift, first & LOW_32, second >> shift, second & LOW_32
    middle = first_high * second_low + (first_low * second_low >> shift)
    carry = (middle & LOW_32) + first_low * second_high
    return first_high * second_high + (middle >> shift) + (carry >> shift)
