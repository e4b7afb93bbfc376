"""What lets Numba work on many points at once: arrays on the stack, and branch-free functions.

Numba calls the C library for exp, acos and sin one number at a time, which is ten times slower.
These polynomials are good to the precision of their argument, float32 or float64.
"""

import gc
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp", "nnan", "afn"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_INNER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
part = njit(inline="always", **OPTIONS)  # inlined, so that its arrays' shapes are constants

TILE = 64
ZERO, HALF, ONE, TWO, THREE = map(np.float32, (0, 0.5, 1, 2, 3))


def build(kernel: Callable[..., None], *arguments: Any) -> Callable[..., None]:
    """Compile a kernel whose last two arguments are a range of its work, or load it from disk."""
    signature, collecting = types.void(*arguments, types.intp, types.intp), gc.isenabled()
    gc.disable()  # collections take a quarter of the compiler's time
    try:
        return njit(signature, cache=True, nogil=True, **OPTIONS)(kernel)
    finally:
        if collecting:
            gc.enable()


def _series(highest_last: Any, single: Any) -> tuple[tuple, tuple]:
    """Coefficients for float32 and float64. ``single`` is the former, or a count of terms."""
    single = highest_last[:single] if isinstance(single, int) else single
    return tuple(map(np.float32, reversed(single))), tuple(map(float, reversed(highest_last)))


# acos(t)/√(1 − t) on [0, 1]. For float32 it is Abramowitz and Stegun's formula 4.4.46.
_ACOS = _series(
    Chebyshev.interpolate(lambda t: np.arccos(t) / np.sqrt(1 - t), 17, (0, 1))
    .convert(kind=Polynomial)
    .coef,
    (
        *(1.5707963050, -0.2145988016, 0.0889789874, -0.0501743046),
        *(0.0308918810, -0.0170881256, 0.0066700901, -0.0012624911),
    ),
)
_EXP2 = _series([math.log(2) ** n / math.factorial(n) for n in range(13)], 7)
_SINC = _series([(-1) ** n / math.factorial(2 * n + 1) for n in range(14)], 9)
_SINC_SLOPE = _series([(-1) ** n * 2 * n / math.factorial(2 * n + 1) for n in range(1, 15)], 9)
_PI, _LOG2_E = ((np.float32(each), each) for each in (math.pi, 1 / math.log(2)))
_LEAST_POWER = np.float32(-40), -40 / math.log(2)


def _on_stack(number: Any) -> Any:
    @intrinsic(prefer_literal=True)
    def unset(_: Any, *shape: Any) -> Any:
        """An array of a constant shape on the stack, which LLVM can keep in registers."""
        kind, size = types.Array(number, len(shape), "C"), number.bitwidth // 8
        sizes = [each.literal_value for each in shape]

        def make(context: Any, builder: Any, *_: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            data = cgutils.alloca_once(builder, context.get_data_type(number), math.prod(sizes))
            strides = [size * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
            word = cgutils.intp_t
            layout = {"shape": list(map(word, sizes)), "strides": list(map(word, strides))}
            context.populate_array(array, data=data, itemsize=word(size), meminfo=None, **layout)
            return array._getvalue()

        return kind(types.StarArgTuple.from_types(shape)), make

    return unset


scratch, wide = _on_stack(types.float32), _on_stack(types.float64)


@intrinsic
def _by_precision(_: Any, x: Any, pair: Any) -> Any:
    """The first of a pair if x is a float32, and otherwise the second."""
    index = int(x != types.float32)
    return pair[index](x, pair), lambda _, builder, __, own: builder.extract_value(own[1], index)


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    """From the bits of its exponent."""
    bias, digits = (127, 23) if whole == types.float32 else (1023, 52)

    def make(context: Any, builder: Any, _: Any, own: Any) -> Any:
        word = context.get_value_type(types.Integer.from_bitwidth(whole.bitwidth))
        exponent = builder.add(builder.fptosi(own[0], word), word(bias))
        return builder.bitcast(builder.shl(exponent, word(digits)), own[0].type)

    return whole(whole), make


@intrinsic
def _polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule written out. LLVM would keep a long one as a loop, and not vectorise it."""

    def make(_: Any, builder: Any, __: Any, own: Any) -> Any:
        terms = cgutils.unpack_tuple(builder, own[1])
        return reduce(lambda total, term: builder.fadd(builder.fmul(total, own[0]), term), terms)

    return x(x, coefficients), make


_for: Any = _by_precision
_two_to: Any = _power_of_two
_horner: Any = _polynomial


@njit(forceinline=True, **_INNER)
def acos(t: Any) -> Any:
    angle = np.sqrt(ONE - abs(t)) * _horner(abs(t), _for(t, _ACOS))
    return angle if t >= 0 else _for(t, _PI) - angle


@njit(forceinline=True, **_INNER)
def exp(x: Any) -> Any:
    """For x ≤ 0. It stops short of zero, because products that underflow are very slow."""
    power, least = x * _for(x, _LOG2_E), _for(x, _LEAST_POWER)
    power = least if power < least else power
    whole = np.rint(power)
    return _horner(power - whole, _for(x, _EXP2)) * _two_to(whole)


@njit(forceinline=True, **_INNER)
def sinc(squared: Any) -> tuple[Any, Any]:
    """sin r / r, and (cos r − sin r / r)/r², from r² ≤ π²."""
    return _horner(squared, _for(squared, _SINC)), _horner(squared, _for(squared, _SINC_SLOPE))
