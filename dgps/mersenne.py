"""The numbers of NumPy's RandomState(seed), bit for bit, for use inside kernels.

Random 32-bit words are made in batches, so that the loops vectorise. A function that rejects some
words asks for no more than it is sure to use, and then asks again.
"""

import math

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_step

Words = NDArray[np.uint32]
Stream = tuple[Words, Words]
"""The generator's state, and its latest batch of words.

The first array holds two copies of MT19937's state, and then the number of words used from it.
"""

MOST_SEED = 2**32 - 1
BATCH = 1024
_SIZE, _LAG = 624, 397
_USED = 2 * _SIZE


def new_stream() -> Stream:
    return np.empty(_USED + 1, uint32), np.empty(BATCH, uint32)


@exact_step
def seed(stream: Stream, value: int) -> None:
    state = stream[0]
    for i in range(_SIZE):
        state[i] = value
        value = 1812433253 * (value ^ value >> 30) + i + 1 & MOST_SEED
    state[_USED] = _SIZE


@exact_step
def make_words(stream: Stream, count: int | np.int64) -> None:
    """Put the next `count` words at the start of the batch. `count` is at most BATCH."""
    state, words = stream
    used, filled = np.int64(state[_USED]), np.int64(0)
    while filled < count:
        if used == _SIZE:
            # With a second copy of the state, the indices need not wrap round.
            for i in range(_SIZE):
                joined = uint32(state[i] & 0x80000000 | state[i + 1] & 0x7FFFFFFF)
                twisted = state[i + _LAG] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
                state[i] = state[i + _SIZE] = twisted
            used = np.int64(0)
        run = count - filled if count - filled < _SIZE - used else _SIZE - used
        # A signed index is tested for being negative, and that test stops a loop vectorising.
        for i in range(run):
            word = state[uint64(used + i)]
            word = uint32(word ^ word >> 11)
            word = uint32(word ^ word << 7 & 0x9D2C5680)
            word = uint32(word ^ word << 15 & 0xEFC60000)
            words[uint64(filled + i)] = word ^ word >> 18
        used, filled = used + run, filled + run
    state[_USED] = used


@exact_step
def fill_uniforms(stream: Stream, values: Floats) -> None:
    """Fill `values` as `RandomState.random_sample` would."""
    words = stream[1]
    for first in range(0, len(values), BATCH // 2):
        count = len(values) - first if len(values) - first < BATCH // 2 else BATCH // 2
        make_words(stream, 2 * count)
        for i in range(count):
            high, low = np.int32(words[2 * i] >> 5), np.int32(words[2 * i + 1] >> 6)
            values[uint64(first + i)] = (high * 2.0**26 + low) * 2.0**-53


@exact_step
def fill_normals(stream: Stream, values: Floats) -> None:
    """Fill `values` as `RandomState.standard_normal` would.

    The length must be even, because after an odd count NumPy keeps a normal for its next call.
    """
    filled = np.int64(0)
    while filled < len(values):
        fill_uniforms(stream, values[filled:])
        for i in range(filled, len(values), 2):
            a, b = 2 * values[uint64(i)] - 1, 2 * values[uint64(i + 1)] - 1
            values[uint64(filled)], values[uint64(filled + 1)] = b, a
            square = a * a + b * b
            filled += 2 * ((square < 1) & (square != 0))
    for i in range(len(values) // 2):
        b, a = values[2 * i], values[2 * i + 1]
        square = a * a + b * b
        factor = math.sqrt(-2 * math.log(square) / square)
        values[2 * i], values[2 * i + 1] = factor * b, factor * a


@exact_step
def shuffle(stream: Stream, values: Ints) -> None:
    words, last, mask = stream[1], len(values) - 1, MOST_SEED
    while last > 0:
        while mask >> 1 >= last:
            mask >>= 1
        count = min(last - (mask >> 1), BATCH)
        make_words(stream, count)
        for i in range(count):
            # A rejected word swaps the last value with itself. A branch would be slower.
            drawn = words[i] & mask
            here, there = uint64(last), uint64(min(drawn, last))
            values[here], values[there] = values[there], values[here]
            last -= drawn <= last
