"""A few floats that compiled code handles as one value: all of unmix's LLVM code.

Numba does not vectorise loops as short as four or eight, so these primitives say it outright. They
use LLVM's generic vectors, which it lowers to whatever the processor has, scalars included, and
they ask for no more alignment than one float's. Arrays must be flat, contiguous float64, and
bounds are not checked. Numba's cache does not see edits here: clear it after making one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model

_VECTOR, _MASK = ir.VectorType(ir.DoubleType(), 8), ir.VectorType(ir.IntType(1), 4)


class Lanes(types.Type):
    """The type of such a value."""

    def __init__(self) -> None:
        super().__init__("unmix.Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any = _VECTOR) -> Any:
    """Point at a vector in the array ``args[0]``, from position ``args[1]`` on."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


def _pack(builder: Any, *items: Any) -> Any:
    packed = ir.VectorType(ir.DoubleType(), len(items))(ir.Undefined)
    for place, item in enumerate(items):
        packed = builder.insert_element(packed, item, ir.IntType(32)(place))
    return packed


def _interpreted_as(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Make a primitive, and say what it means where a loop is not compiled."""

    def decorate(typer: Any) -> Any:
        primitive = intrinsic(typer)
        primitive.py_func = function
        return primitive

    return decorate


@_interpreted_as(lambda: np.zeros(8))
def zeros(typing: Any) -> Any:
    """Return eight zeros."""
    return Lanes()(), lambda *_: ir.Constant(_VECTOR, [0.0] * 8)


@_interpreted_as(lambda values, which: values[which])
def lane(typing: Any, values: Any, which: Any) -> Any:
    """Return one of the eight."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(Lanes(), types.intp), emit


@_interpreted_as(lambda array, at: array[at : at + 8].copy())
def load(typing: Any, array: Any, at: Any) -> Any:
    """Return ``array[at : at + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return Lanes()(array, types.intp), emit


@_interpreted_as(lambda array, at, values: np.copyto(array[at : at + 8], values))
def store(typing: Any, array: Any, at: Any, values: Any) -> Any:
    """Set ``array[at : at + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.none(array, types.intp, Lanes()), emit


@_interpreted_as(lambda values, factor, addend: values * factor + addend)
def fma(typing: Any, values: Any, factor: Any, addend: Any) -> Any:
    """Return ``values * factor + addend``, for one number `factor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], _pack(builder, *[args[1]] * 8), flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return Lanes()(Lanes(), types.float64, Lanes()), emit


def _add_powers(table: Any, cell: int, offset: float, weight: float) -> None:
    for power in range(4):
        table[4 * cell + power] += weight * offset**power


@_interpreted_as(_add_powers)
def add_powers(typing: Any, table: Any, cell: Any, offset: Any, weight: Any) -> Any:
    """Add ``weight * offset**[0, 1, 2, 3]`` to the four floats of a cell, as one addition."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array, row, u, w = args
        offsets, weights = _pack(builder, *[u] * 4), _pack(builder, *[w] * 4)
        odd, upper = (
            builder.select(ir.Constant(_MASK, chosen), offsets, ir.Constant(offsets.type, 1.0))
            for chosen in ([0, 1, 0, 1], [0, 0, 1, 1])
        )
        start = builder.shl(row, row.type(2))
        target = _address(context, builder, signature, (array, start), offsets.type)
        term = builder.fmul(
            builder.fmul(odd, weights), builder.fmul(upper, upper), flags=["contract"]
        )
        total = builder.fadd(builder.load(target, align=8), term, flags=["contract"])
        builder.store(total, target, align=8)

    return types.void(table, types.int64, types.float64, types.float64), emit
