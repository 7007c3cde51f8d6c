"""The numbers of NumPy's Generator(PCG64(seed)), bit for bit, for many seeds in one call.

NumPy's own generator is slower. Seeding it costs as much as drawing a small dataset, and it makes
a function call for each number.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.random import _constants as ziggurat
from numpy import uint64
from numpy.typing import NDArray

from dgps.seeds import Seed
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel, exact_step

Words = NDArray[np.uint32]
Wide = tuple[uint64, uint64]
"""The high and low halves of 128 bits."""

_MULTIPLIER = uint64(0x2360ED051FC65DA4), uint64(0x4385DF649FCCF645)
_POOL_WORDS = 4
_MIXING, _GENERATING = np.int64(0x931E8875), np.int64(0x58F38DED)
_LOW_32 = 2**32 - 1
_TO_UNIT = 2.0**-53

# Indexed by the ziggurat's layer. The negated widths follow, so that the sign bit needs no branch.
_WIDTHS = np.concatenate([ziggurat.wi_double, -ziggurat.wi_double])
_SURELY_INSIDE = ziggurat.ki_double.astype(np.int64)
_HEIGHTS = ziggurat.fi_double
_TAIL_START, _TAIL_SCALE = ziggurat.ziggurat_nor_r, ziggurat.ziggurat_nor_inv_r


class Streams:
    """A generator for each seed."""

    def __init__(self, seeds: Sequence[Seed]) -> None:
        self._states = np.zeros((len(seeds), 4), uint64)
        whole = [seed if isinstance(seed, int) else 0 for seed in seeds]
        words = max(_POOL_WORDS, math.ceil(max(whole).bit_length() / 32))
        entropy = bytearray().join([seed.to_bytes(4 * words, "little") for seed in whole])
        self._entropy = np.frombuffer(entropy, "<u4").reshape(len(seeds), words)
        for row, seed in enumerate(seeds):
            if not isinstance(seed, int):  # The kernel seeds from whole numbers only.
                seeded = np.random.PCG64(seed).state["state"]
                self._states[row] = *divmod(seeded["state"], 2**64), *divmod(seeded["inc"], 2**64)

    def draw(
        self, *, coins: int = 0, chance: float = 0, normals: int = 0, uniforms: int = 0
    ) -> tuple[Ints, Floats, Floats]:
        """Return three arrays, each with a row for each seed.

        They are drawn in this order: `random(coins) < chance`, `standard_normal(normals)` and
        `random(uniforms)`.
        """
        count = len(self._states)
        heads = np.empty((count, coins), np.int64)
        drawn = heads, np.empty((count, normals)), np.empty((count, uniforms))
        _fill(self._entropy, self._states, float(chance), *drawn)
        return drawn


@exact_kernel
def _fill(
    entropy: Words,
    states: NDArray[uint64],
    chance: float,
    coins: Ints,
    normals: Floats,
    uniforms: Floats,
) -> None:
    for dataset in range(len(states)):
        kept = states[dataset]
        state, increment = (kept[0], kept[1]), (kept[2], kept[3])
        if not increment[1]:  # A seeded generator has an odd increment.
            state, increment = _seeded(entropy[dataset])
        for i in range(coins.shape[1]):
            state = _advance(state, increment)
            coins[dataset, i] = _uniform(state) < chance
        filled = 0
        while filled < normals.shape[1]:
            state = _advance(state, increment)
            bits = _bits(state)
            layer, position = bits & 0xFF, bits >> 9 & 2**52 - 1
            x = position * _WIDTHS[bits & 0x1FF]
            normals[dataset, uint64(filled)] = x
            if position < _SURELY_INSIDE[layer]:
                filled += 1
            elif layer:
                state = _advance(state, increment)
                height = (_HEIGHTS[layer - 1] - _HEIGHTS[layer]) * _uniform(state) + _HEIGHTS[layer]
                filled += height < math.exp(-0.5 * x * x)
            else:
                beyond = depth = 0.0
                while depth + depth <= beyond * beyond:
                    state = _advance(state, increment)
                    beyond = -_TAIL_SCALE * math.log1p(-_uniform(state))
                    state = _advance(state, increment)
                    depth = -math.log1p(-_uniform(state))
                x = _TAIL_START + beyond
                normals[dataset, filled] = -x if position >> 8 & 1 else x
                filled += 1
        for i in range(uniforms.shape[1]):
            state = _advance(state, increment)
            uniforms[dataset, i] = _uniform(state)
        (kept[0], kept[1]), (kept[2], kept[3]) = state, increment


@exact_step
def _seeded(pool: Words) -> tuple[Wide, Wide]:
    """Return the state and the increment that SeedSequence gives. This overwrites `pool`."""
    words = len(pool)
    while words > _POOL_WORDS and not pool[words - 1]:
        words -= 1
    key = np.int64(0x43B0D7E5)
    for i in range(_POOL_WORDS):
        pool[i], key = _hashed(pool[i], key, _MIXING)
    for source in range(words):
        for i in range(_POOL_WORDS):
            if i != source:
                hashed, key = _hashed(pool[source], key, _MIXING)
                mixed = 0xCA01F9DD * np.int64(pool[i]) - 0x4973F715 * hashed & _LOW_32
                pool[i] = mixed ^ mixed >> 16
    key = np.int64(0x8B51F9DD)
    a = b = c = d = uint64(0)
    for i in range(4):
        low, key = _hashed(pool[2 * i % _POOL_WORDS], key, _GENERATING)
        high, key = _hashed(pool[(2 * i + 1) % _POOL_WORDS], key, _GENERATING)
        a, b, c, d = b, c, d, uint64(high << 32 | low)
    one = uint64(1)
    increment = c << one | d >> uint64(63), d << one | one
    start = _multiply_add((a, b), (uint64(0), one), increment)
    return _advance(start, increment), increment


@exact_step
def _hashed(word: np.uint32, key: np.int64, multiplier: np.int64) -> tuple[np.int64, np.int64]:
    next_key = key * multiplier & _LOW_32
    value = (np.int64(word) ^ key) * next_key & _LOW_32
    return value ^ value >> 16, next_key


@exact_step
def _advance(state: Wide, increment: Wide) -> Wide:
    advanced: Wide = _multiply_add(state, _MULTIPLIER, increment)
    return advanced


@exact_step
def _bits(state: Wide) -> np.int64:
    folded, turn = state[0] ^ state[1], state[0] >> uint64(58)
    return np.int64(folded >> turn | folded << (uint64(64) - turn & uint64(63)))


@exact_step
def _uniform(state: Wide) -> np.float64:
    return np.float64(_bits(state) >> 11 & 2**53 - 1) * _TO_UNIT


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(_: object, a: object, b: object, c: object) -> object:
    """a * b + c in 128 bits, which the processor has and numba's integers lack."""
    wide = types.UniTuple(types.uint64, 2)

    def generate(context: Any, builder: Any, _: object, arguments: Any) -> object:
        half = context.get_value_type(types.uint64)
        whole = type(half)(128)

        def joined(pair: object) -> object:
            high, low = (builder.zext(builder.extract_value(pair, i), whole) for i in range(2))
            return builder.or_(builder.shl(high, whole(64)), low)

        x, y, z = map(joined, arguments)
        result = builder.add(builder.mul(x, y), z)
        halves = builder.lshr(result, whole(64)), result
        return context.make_tuple(builder, wide, [builder.trunc(part, half) for part in halves])

    return wide(wide, wide, wide), generate
