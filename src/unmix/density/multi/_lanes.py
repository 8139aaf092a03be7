"""Eight floats that compiled code handles as one value.

Numba does not vectorise loops as short as eight, so these primitives say it outright. LLVM lowers
them to whatever the processor has. They check no bounds.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model

_VECTOR = ir.VectorType(ir.DoubleType(), 8)


class Lanes(types.Type):
    """The type of such a value."""

    def __init__(self) -> None:
        super().__init__("unmix.Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def zeros(typing: Any) -> Any:
    """Return eight zeros."""
    return Lanes()(), lambda *_: ir.Constant(_VECTOR, [0.0] * 8)


@intrinsic
def lane(typing: Any, values: Any, which: Any) -> Any:
    """Return one of the eight."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(Lanes(), types.intp), emit


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """Return ``array[at : at + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return Lanes()(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, values: Any) -> Any:
    """Set ``array[at : at + 8]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.none(array, types.intp, Lanes()), emit


@intrinsic
def fma(typing: Any, values: Any, factor: Any, addend: Any) -> Any:
    """Return ``values * factor + addend``, for one number `factor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factors = ir.Constant(_VECTOR, ir.Undefined)
        for which in range(8):
            factors = builder.insert_element(factors, args[1], ir.IntType(32)(which))
        product = builder.fmul(args[0], factors, flags=["contract"])
        return builder.fadd(product, args[2], flags=["contract"])

    return Lanes()(Lanes(), types.float64, Lanes()), emit
