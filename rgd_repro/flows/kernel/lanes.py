"""What lets Numba work on many points at once: arrays on the stack, and branch-free functions.

Numba calls the C library for exp, acos and sin one number at a time, which is ten times slower.
These polynomials are good to float32's precision.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp", "nnan", "afn"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_INNER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
part = njit(inline="always", **OPTIONS)  # inlined, so that its arrays' shapes are constants

TILE = 64
ZERO, HALF, ONE, TWO, THREE = map(np.float32, (0, 0.5, 1, 2, 3))


def _series(*highest_last: float) -> tuple[np.float32, ...]:
    return tuple(map(np.float32, reversed(highest_last)))


# Abramowitz and Stegun, formula 4.4.46: acos(t)/√(1 − t) on [0, 1].
_ACOS = _series(
    *(1.5707963050, -0.2145988016, 0.0889789874, -0.0501743046),
    *(0.0308918810, -0.0170881256, 0.0066700901, -0.0012624911),
)
_EXP2 = _series(*(math.log(2) ** n / math.factorial(n) for n in range(7)))
_SINC = _series(*((-1) ** n / math.factorial(2 * n + 1) for n in range(9)))
_SINC_SLOPE = _series(*((-1) ** n * 2 * n / math.factorial(2 * n + 1) for n in range(1, 10)))


@intrinsic(prefer_literal=True)
def _scratch(_: Any, *shape: Any) -> Any:
    """An unset float32 array of a constant shape on the stack, which LLVM can keep in registers."""
    kind = types.Array(types.float32, len(shape), "C")
    sizes = [size.literal_value for size in shape]

    def build(context: Any, builder: Any, *_: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), math.prod(sizes))
        strides = [4 * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        word = cgutils.intp_t
        layout = {"shape": list(map(word, sizes)), "strides": list(map(word, strides))}
        context.populate_array(array, data=data, itemsize=word(4), meminfo=None, **layout)
        return array._getvalue()

    return kind(types.StarArgTuple.from_types(shape)), build


scratch: Any = _scratch


@njit(forceinline=True, **_INNER)
def _horner(x: Any, coefficients: tuple) -> Any:
    total = np.float32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@njit(forceinline=True, **_INNER)
def acos(t: Any) -> Any:
    angle = np.sqrt(ONE - abs(t)) * _horner(abs(t), _ACOS)
    return angle if t >= 0 else np.float32(math.pi) - angle


@njit(forceinline=True, **_INNER)
def exp(x: Any) -> Any:
    """For x ≤ 0. It stops at 2⁻⁴⁰, because products that underflow are very slow."""
    power = x * np.float32(1 / math.log(2))
    power = np.float32(-40) if power < np.float32(-40) else power
    whole = np.rint(power)
    bits = np.int32((np.int32(whole) + 127) << 23)
    return _horner(power - whole, _EXP2) * bits.view(np.float32)


@njit(forceinline=True, **_INNER)
def sinc(squared: Any) -> tuple[Any, Any]:
    """sin r / r, and (cos r − sin r / r)/r², from r² ≤ π²."""
    return _horner(squared, _SINC), _horner(squared, _SINC_SLOPE)
