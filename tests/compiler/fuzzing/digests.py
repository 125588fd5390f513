"""`note` as compiled code, which sums up what it is given in one word. This code is only ever compiled."""

import enum
from collections import deque

import numpy as np

from henad.compiler.gpu.words import FIRST_MAIL
from henad.compiler.library.hashing import hash_of
from henad.compiler.library.primitives import (
    c_function,
    cast,
    each_type,
    for_gpu,
    is_authors_object,
    is_fixed_tuple,
    is_wide,
    machine,
    map_tuple,
    names_of,
    operation,
    peek,
    poke,
    reinterpret,
    select,
)
from henad.compiler.marks import expanded, outlined, static
from henad.compiler.runtime import layout as at

# A call's words, after its three arguments. The CPU has them in its state, and a GPU in the run's mailbox.
DIGEST, WORDS = 3, 4


@expanded
def word(number):
    return c_function("mail", int, FIRST_MAIL + number) if for_gpu() else peek(machine("state"), at.COLUMNS + number)


def _add(number):
    product = operation("mul", operation("add", word(DIGEST), 1) ^ number, 0x2545F4914F6CDD1D)
    mixed = product ^ operation("lshr", product, 29)
    if for_gpu():
        c_function("set_mail", None, FIRST_MAIL + DIGEST, mixed)
    else:
        poke(machine("state"), at.COLUMNS + DIGEST, mixed)


@static
def _code_of(cls):
    return hash_of(cls.__name__)


def note(*values):
    _digest(values)


def _digest(value):
    each_type(_digest_of_one, value)


def _digest_of_one(value):
    _add(_code_of(type(value)))
    if isinstance(value, enum.Enum | str):
        _add(hash_of(value))
    elif isinstance(value, float | np.floating):  # the bits of a NaN are the hardware's
        _add(select(value == value, reinterpret(float(value), int), -1))
    elif isinstance(value, int | np.integer | np.bool_):
        _add(cast(value, int))
        if is_wide(value):
            _add(cast(value >> 64, int))
    elif isinstance(value, complex):
        _digest((value.real, value.imag))
    elif isinstance(value, range):
        _digest((value.start, value.stop, value.step))
    elif is_fixed_tuple(value):
        map_tuple(_digest, value)
    elif isinstance(value, dict | list | tuple | deque | set | frozenset | np.ndarray):
        _digest_of_items(value)
    elif is_authors_object(value):
        map_tuple(_digest_of_field, names_of(value), map_tuple(lambda _: value, names_of(value)))


@outlined
def _digest_of_items(items):
    for item in items.items() if isinstance(items, dict) else items:
        _digest(item)
    _add(len(items))


@expanded
def _digest_of_field(name, owner):
    _digest(getattr(owner, name, None))
