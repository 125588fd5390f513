"""Goes through the items of several arrays at once, and stretches each axis of length 1 to fit the others."""

from typing import Any

from henad.compiler.library.arrays.array import Array, copied, filled_in, indices, is_short, zeros_of
from henad.compiler.library.arrays.conversion import as_array
from henad.compiler.library.arrays.dtypes import is_number, number_class, recast, stored
from henad.compiler.library.primitives import address_of, map_tuple, rarely, select, will_change
from henad.compiler.marks import expanded, outlined

UNCHECKED = True


@expanded
def as_operand(value: Any) -> Any:
    """A number, or an array."""
    return value if is_number(value) else as_array(value)


@expanded
def operands_of(*values: Any) -> Any:
    return map_tuple(as_operand, values)


@expanded
def class_of(operand: Any) -> Any:
    return operand._class if isinstance(operand, Array) else number_class(operand)


@expanded
def common_shape(operands: Any) -> Any:
    if not operands:
        return ()
    rest = common_shape(operands[1:])
    if not isinstance(operands[0], Array):
        return rest
    own = operands[0].shape
    shape = _broadcast(own, rest) if rest else own
    # The other fits a short one, or there was an error.
    return shape if len(shape) != 1 else own if is_short(own) else rest if is_short(rest) else shape


def _broadcast(one: Any, other: Any) -> Any:
    mine, theirs = (*(1,) * max(0, len(other) - len(one)), *one), (*(1,) * max(0, len(one) - len(other)), *other)
    if rarely(any(map_tuple(_clash, mine, theirs))):
        raise ValueError(f"operands could not be broadcast together with shapes {one} {other}")
    return map_tuple(_longer, mine, theirs)


def _clash(one: int, other: int) -> bool:
    return (one != other) & (one != 1) & (other != 1)


def _longer(one: int, other: int) -> Any:
    return select(one == 1, other, one)


@expanded
def stretched(operand: Any, shape: Any) -> Any:
    """A view of that shape, which it is known to fit."""
    if not isinstance(operand, Array):
        return operand
    strides = (
        *(0,) * (len(shape) - len(operand.shape)),
        *map_tuple(_stretched_stride, operand.shape, operand._strides),
    )
    return Array(operand._data, operand._offset, shape, strides)


def _stretched_stride(side: int, stride: int) -> Any:
    return select(side == 1, 0, stride)


def fitted(operand: Any, shape: Any) -> Any:
    """`stretched`, for what is assigned to an array of that shape."""
    if not isinstance(operand, Array):
        return operand
    if len(operand.shape) > len(shape):
        if rarely(operand.shape[0] != 1):
            raise ValueError(f"could not broadcast input array from shape {operand.shape} into shape {shape}")
        return fitted(Array(operand._data, operand._offset, operand.shape[1:], operand._strides[1:]), shape)
    if rarely(_broadcast(operand.shape, shape) != shape):
        raise ValueError(f"could not broadcast input array from shape {operand.shape} into shape {shape}")
    return stretched(operand, shape)


@expanded
def shares_buffer(operand: Any, array: Any) -> bool:
    return isinstance(operand, Array) and address_of(operand._data) == address_of(array._data)


@expanded
def apart_from(operand: Any, target: Any) -> Any:
    """A copy, if changing the target's items in order could change some of the operand's before they are read."""
    if shares_buffer(operand, target) and operand is not target:
        return copied(operand, operand._class)
    return operand


@expanded
def item_of(operand: Any, index: Any) -> Any:
    return operand._at(index) if isinstance(operand, Array) else operand


@expanded
def _checked(operand: Any, cls: Any) -> Any:
    """One of Python's ints has to fit the array that it meets."""
    return stored(operand, cls) if isinstance(operand, int) and cls is not int else operand


@expanded
def _result_at(kernel: Any, operands: Any, classes: Any, index: Any) -> Any:
    items = map_tuple(item_of, operands, (index,) * len(operands))
    return recast(kernel(*map_tuple(recast, items, classes[:-1])), classes[-1])


@expanded
def mapped(kernel: Any, operands: Any, classes: Any) -> Any:
    """`kernel` of each index's items. `classes` has the type that it takes for each operand, and then the result's."""
    checked = map_tuple(_checked, operands, classes[:-1])
    return _mapped(kernel, checked, classes) if _have_axes(operands) else _result_at(kernel, checked, classes, ())


@expanded
def _have_axes(operands: Any) -> bool:
    return bool(operands) and ((isinstance(operands[0], Array) and bool(operands[0].shape)) or _have_axes(operands[1:]))


@outlined
def _mapped(kernel: Any, operands: Any, classes: Any) -> Any:
    made = zeros_of(common_shape(operands), classes[-1])
    _fill(made, kernel, map_tuple(stretched, operands, (made.shape,) * len(operands)), classes)
    return made


@outlined
def map_into(target: Any, kernel: Any, operands: Any, classes: Any) -> None:
    will_change(target._data)
    sources, made = map_tuple(_checked, operands, classes[:-1]), target
    if is_short(target.shape):  # its items wait in registers, so the operands may overlap it
        made = zeros_of(target.shape, target._class)
    else:
        sources = map_tuple(apart_from, sources, (target,) * len(operands))
    _fill(made, kernel, map_tuple(fitted, sources, (target.shape,) * len(operands)), classes)
    if is_short(target.shape):
        filled_in(target, made._items())


@expanded
def _fill(target: Any, kernel: Any, operands: Any, classes: Any) -> None:
    for index in indices(target.shape):
        target._data[target._place(index)] = recast(_result_at(kernel, operands, classes, index), target._class)
