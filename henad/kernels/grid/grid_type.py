"""`Grid` in compiled code: a pointer and a size, with loads and stores that LLVM can vectorise."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import make_attribute_wrapper, models, overload, register_model
from numba.np.numpy_support import from_dtype

from henad.errors import unknown
from henad.jit.linked import INLINED, LINKED, make_callable
from henad.kernels.grid import cells
from henad.kernels.grid.cells import CellFormat, Grid
from henad.kernels.rules.objects import Emit, ObjectType, primitive, refusal
from henad.kernels.rules.pipeline import callee
from henad.kernels.rules.tuples import wide_type

_WORD = ir.IntType(64)
_WIDE_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}
_SIZES = ("height", "width", "size")
_count = callee(Grid.count, inline=False)


class GridType(ObjectType):
    def __init__(self, format: CellFormat, key: str, writable: bool) -> None:
        self.format, self.writable = format, writable
        self.wide = [_WIDE_TYPES[wide_type(dtype)] for _, dtype in format.fields]
        self.cell = types.BaseTuple.from_types(self.wide, format.named) if format.named else self.wide[0]
        super().__init__(f"{'writable_' if writable else ''}grid_{key}")

    def method(self, name: str) -> Any:
        return _count if name == "count" else None

    def attribute_type(self, context: Any, name: str) -> Any:
        return types.int64 if name in _SIZES else None

    def missing(self, name: str) -> str:
        return str(unknown("attribute of the grid", name, (*_SIZES, "count")))


@register_model(GridType)
class _GridModel(models.StructModel):
    def __init__(self, manager: Any, kind: GridType) -> None:
        super().__init__(manager, kind, [("data", types.voidptr), *((name, types.int64) for name in _SIZES)])


for _name in _SIZES:
    make_attribute_wrapper(GridType, _name, _name)


@primitive(cells.as_grid)
def _as_grid(kind: Any, padded: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        array = context.make_array(padded)(context, builder, values[1])
        grid = context.make_helper(builder, kind.instance_type)
        grid.data = builder.bitcast(array.data, cgutils.voidptr_t)
        grid.height, grid.width = (builder.sub(side, _WORD(2)) for side in cgutils.unpack_tuple(builder, array.shape))
        grid.size = builder.mul(grid.height, grid.width)
        return grid._getvalue()

    return kind.instance_type, emit


def _pointers(context: Any, builder: Any, kind: GridType, values: Any) -> list[Any]:
    """A pointer to each field of the cell that `values`, a grid, y and x, name."""
    grid, dtype = context.make_helper(builder, kind, values[0]), kind.format.dtype
    row = builder.mul(builder.add(values[1], _WORD(1)), builder.add(grid.width, _WORD(2)))
    start = builder.mul(builder.add(row, builder.add(values[2], _WORD(1))), _WORD(dtype.itemsize))
    pointers = []
    for name, field in kind.format.fields:
        offset = builder.add(start, _WORD(dtype.fields[name][1] if dtype.fields else 0))
        stored = context.get_data_type(from_dtype(field))
        pointers.append(builder.bitcast(builder.gep(grid.data, [offset], inbounds=True), stored.as_pointer()))
    return pointers


def _load_fields(context: Any, builder: Any, kind: GridType, values: Any) -> list[Any]:
    stored = [from_dtype(dtype) for _, dtype in kind.format.fields]
    return [
        context.cast(builder, context.unpack_value(builder, narrow, pointer), narrow, wide)
        for pointer, narrow, wide in zip(_pointers(context, builder, kind, values), stored, kind.wide, strict=True)
    ]


@primitive(cells.load)
def _load(grid: GridType, y: Any, x: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        fields = _load_fields(context, builder, grid, values)
        return context.make_tuple(builder, grid.cell, fields) if grid.format.named else fields[0]

    return grid.cell, emit


@primitive(cells.load_state)
def _load_state(grid: GridType, y: Any, x: Any) -> tuple[Any, Emit]:
    return grid.wide[0], lambda context, builder, values: _load_fields(context, builder, grid, values)[0]


@primitive(cells.store)
def _store(grid: GridType, y: Any, x: Any, given: Any) -> tuple[Any, Emit]:
    kind = given.type if isinstance(given, types.Optional) else given
    if not grid.writable:
        raise refusal(cells.READ_ONLY)
    if grid.format.named and getattr(kind, "instance_class", None) is not grid.format.named:
        raise refusal(f"a cell is a {grid.format.named.__name__}, but this gives {kind}")
    if not grid.format.named and not isinstance(kind, types.Integer | types.Float | types.Boolean):
        raise refusal(f"a cell holds a number, but this gives {kind}")

    def emit(context: Any, builder: Any, values: Any) -> Any:
        value, fits = values[3], cgutils.true_bit
        if kind is not given:
            optional = context.make_helper(builder, given, value)
            value, fits = optional.data, cgutils.as_bool_bit(builder, optional.valid)
        items = cgutils.unpack_tuple(builder, value, len(kind)) if grid.format.named else [value]
        kinds = list(kind) if grid.format.named else [kind]
        pointers = _pointers(context, builder, grid, values)
        for item, item_kind, (_, dtype), pointer in zip(items, kinds, grid.format.fields, pointers, strict=True):
            narrow, item_fits = _narrowed(context, builder, item, item_kind, dtype)
            context.pack_value(builder, from_dtype(dtype), narrow, pointer)
            fits = builder.and_(fits, item_fits)
        return fits

    return types.boolean, emit


def _narrowed(context: Any, builder: Any, value: Any, kind: Any, dtype: np.dtype) -> tuple[Any, Any]:
    """`value` as `dtype`, and whether it fits."""
    stored, fits = from_dtype(dtype), cgutils.true_bit
    if dtype.kind == "f" or isinstance(kind, types.Float):
        value, kind = context.cast(builder, value, kind, types.float64), types.float64
        size = builder.call(builder.module.declare_intrinsic("llvm.fabs", [value.type]), [value])
        if dtype.kind == "f":
            too_large = builder.fcmp_ordered(">", size, size.type(float(np.finfo(dtype).max)))
            fits = builder.not_(builder.and_(too_large, builder.fcmp_ordered("<", size, size.type(np.inf))))
            return context.cast(builder, value, kind, stored), fits
        convertible = builder.fcmp_ordered("<", size, size.type(2.0**63))
        whole = builder.fptosi(builder.select(convertible, value, size.type(0)), _WORD)
        fits = builder.fcmp_ordered("==", builder.sitofp(whole, value.type), value)
    else:
        whole = context.cast(builder, value, kind, types.int64)
    narrow = context.cast(builder, whole, types.int64, stored)
    unchanged = builder.icmp_signed("==", context.cast(builder, narrow, stored, types.int64), whole)
    return narrow, builder.and_(fits, unchanged)


for _helper in (cells.inside, cells.slice_span, cells.index_span, cells.array_element):
    make_callable(_helper)


@overload(cells.span, strict=False, jit_options=LINKED)
def _span(index: Any, size: Any) -> Any:
    return cells.slice_span if isinstance(index, types.SliceType) else cells.index_span


@overload(cells.element, strict=False, jit_options=LINKED)
def _element(value: Any, row: Any, column: Any, rows: Any, columns: Any) -> Any:
    return cells.array_element if isinstance(value, types.Array) else lambda value, row, column, rows, columns: value


@overload(cells.accepted, strict=False, jit_options=LINKED)
def _accepted(result: Any) -> Any:
    if not isinstance(result.type if isinstance(result, types.Optional) else result, types.NoneType | types.Boolean):
        raise refusal(cells.RETURNS_NO_CELL)
    return lambda result: result is None or bool(result)


def _check_place(place: Any, allowed: Any) -> None:
    if not (isinstance(place, types.BaseTuple) and len(place) == 2 and all(isinstance(i, allowed) for i in place)):
        raise refusal("index the grid with two whole numbers, as in grid[y, x]")


@overload(operator.getitem, strict=False, jit_options=INLINED)
def _getitem(self: Any, place: Any) -> Any:
    if not isinstance(self, GridType):
        return None
    _check_place(place, types.Integer)
    return Grid.__getitem__


@overload(operator.setitem, strict=False, jit_options=LINKED)
def _setitem(self: Any, place: Any, value: Any) -> Any:
    if not isinstance(self, GridType):
        return None
    _check_place(place, types.Integer | types.SliceType)
    return Grid.__setitem__
