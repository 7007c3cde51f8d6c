"""Every seed, as a pure function of the study seed, the replicate and a specification."""

import hashlib

MOST_REPLICATES = 1_000_000_000
_MASK = 2**64 - 1


def dataset_seed(study_seed: int | None, replicate: int) -> int:
    """The seed of a replicate's dataset: its number, plus an offset if the study has a seed.

    Seeds must fit scikit-learn's 32 bits. Multiples of the golden ratio keep the offsets of
    different study seeds far apart.
    """
    if study_seed is None:
        return replicate
    offset = ((study_seed + 1) * 0x9E3779B97F4A7C15 & _MASK) >> 32
    return (offset + replicate) % 2**32


def stream_of(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def fit_key(study_seed: int | None, replicate: int, fold: int) -> int:
    return _mix(_mix(_mix(0 if study_seed is None else study_seed + 1) + replicate) + fold)


def algorithm_seed(key: int, stream: int) -> int:
    """The seed of one fit. It has 31 bits, which every library accepts."""
    return _mix(key ^ stream) >> 33


def _mix(value: int) -> int:
    """Scramble a 64-bit number, as the generator SplitMix64 does."""
    value = (value + 0x9E3779B97F4A7C15) & _MASK
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & _MASK
    return value ^ value >> 31
