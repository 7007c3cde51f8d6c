"""exp and log without library calls or branches, so that loops over them vectorise."""

import math
from collections.abc import Sequence
from typing import Any

from numba import types
from numba.extending import intrinsic, register_jitable

_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_MANTISSA = (1 << 52) - 1
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_TWO_TO_52_BITS = 0x4330000000000000
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(1 / odd for odd in range(19, 0, -2))


def _bit_cast(source: types.Type, target: types.Type) -> Any:
    def emit(context: Any, builder: Any, _: object, values: Sequence[object]) -> object:
        return builder.bitcast(values[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), emit))


bits_of = _bit_cast(types.float64, types.int64)
from_bits = _bit_cast(types.int64, types.float64)


def exp_of_negative(x: float) -> float:
    """exp(-x) for x >= 0. Past 700 it stays at 1e-304."""
    x = -x if x < 700.0 else -700.0
    power = math.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    scale: float = from_bits((power + 1023) << 52)
    return series * scale


def log(x: float) -> float:
    """log(x) for finite x >= 0. It is about -709 at 0, so that x * log(x) is 0 there."""
    shifted = bits_of(x) + ((1023 << 52) - _ROOT_HALF_BITS)
    power: float = from_bits((shifted >> 52) | _TWO_TO_52_BITS) - (2.0**52 + 1023)
    mantissa: float = from_bits((shifted & _MANTISSA) + _ROOT_HALF_BITS)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return 2 * ratio * series + power * math.log(2)


def complement(p: float) -> float:
    """1 - p, rounded here: a kernel could add the 1 last, and lose a small sum's digits."""
    return 1 - p


def logistic_terms(margin: float) -> tuple[float, float, float]:
    """log(1 + exp(-margin)), minus its derivative, and its second derivative."""
    tail = exp_of_negative(abs(margin))
    likelier = 1 / (1 + tail)
    softplus = tail * (1 - 0.5 * tail) if tail < 1e-5 else log(1 + tail)
    loss = softplus if margin > 0 else softplus - margin
    miss = tail * likelier if margin > 0 else likelier
    return loss, miss, tail * likelier * likelier


for _function in (exp_of_negative, log, complement, logistic_terms):
    register_jitable(fastmath={"contract"}, error_model="numpy", forceinline=True)(_function)
