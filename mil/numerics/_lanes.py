"""Eight numbers in one variable, for compiled loops too short for the compiler to vectorise well.

LLVM maps them onto whatever vector registers the processor has. They add, subtract and multiply
with each other and with plain numbers. Nothing checks an index, so pad rows with `padded`.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

WIDTH = 8
_intrinsic: Any = intrinsic  # callers leave out the first argument, which type checkers cannot see
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)


class _Lanes(types.Type):
    """The Numba type."""


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@register_jitable
def padded(n: int) -> int:
    """The first multiple of `WIDTH` from `n` on."""
    return (n + WIDTH - 1) // WIDTH * WIDTH


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@_intrinsic
def zeros(typing: Any) -> Any:
    """Lanes that all hold 0."""
    return _LANES(), lambda *_: _VECTOR(None)


@_intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """`array.flat[at : at + WIDTH]`, of a C-ordered float64 array."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=8)

    return _LANES(types.Array(types.float64, array.ndim, "C"), types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write where `load` reads."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(types.Array(types.float64, array.ndim, "C"), types.intp, _LANES), generate


@_intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,), width = arguments, WIDTH
        while width := width // 2:  # the upper half is added to the lower
            upper = ir.VectorType(_INDEX, WIDTH)([k ^ width for k in range(WIDTH)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, upper))
        return builder.extract_element(value, _INDEX(0))

    return types.float64(_LANES), generate


def _define(function: Any, instruction: str) -> None:
    pairs = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]
    type_callable(function)(lambda _: lambda a, b: _LANES if (a, b) in pairs else None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (_spread(builder, value) for value in arguments)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    for pair in pairs:
        lower_builtin(function, *pair)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
