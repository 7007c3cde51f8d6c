"""Choosing a rule's strength to maximise gm - imb / 2, for any number of classes."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.blends import Blend
from algorithms.kernels.rules import MAX_PASSES, search_two_classes
from simulation_infrastructure.metrics.recalls import geometric_mean, mean_gap
from simulation_infrastructure.numerics import Floats, Ints


class Strengths(NamedTuple):
    """A search starts at `centre` and stays in [0, limit]. Ties go to the nearest to `neutral`."""

    centre: float
    limit: float
    neutral: float


def objective(blend: Blend, y: Ints, strength: float) -> float:
    labels = blend.scores(strength).argmax(axis=1)
    return float(objective_of(np.bincount(y, weights=labels == y) / np.bincount(y)))


def objective_of(recalls: Floats) -> Floats:
    return geometric_mean(recalls) - mean_gap(recalls) / 2


def best_candidate(candidates: Floats, scores: Floats, neutral: float) -> float:
    tied = candidates[scores == scores.max()]
    return float(tied[np.abs(tied - neutral).argmin()])


def algorithm_1(blend: Blend, y: Ints, strengths: Strengths, compiled: bool = True) -> float:
    """Try 21 values, zoom in tenfold on the best, and stop once a pass gains 0.1% or less."""
    if compiled and blend.start.shape[1] == 2:
        return search_two_classes(blend.ends(), y, *strengths)
    centre, reach, previous = strengths.centre, strengths.centre, math.nan
    for _ in range(MAX_PASSES):
        candidates = np.clip(centre + reach * (np.arange(-10, 11) / 10), 0, strengths.limit)
        scores = np.array([objective(blend, y, candidate) for candidate in candidates])
        centre, reach = best_candidate(candidates, scores, strengths.neutral), reach / 10
        if abs(scores.max() - previous) <= 0.001 * abs(previous):
            break
        previous = scores.max()
    return centre


def exact(blend: Blend, y: Ints, strengths: Strengths, compiled: bool = True) -> float:
    """Try a value between every two at which some row's prediction turns right or wrong."""
    lows, highs = _strengths_where_right(blend, y)
    turns = np.unique(np.clip([*lows, *highs, 0, strengths.limit], 0, strengths.limit))
    candidates = (turns[:-1] + turns[1:]) / 2
    recalls = np.empty((len(candidates), blend.start.shape[1]))
    for label in range(recalls.shape[1]):
        rows = (y == label) & (lows < highs)
        turned_right = np.searchsorted(np.sort(lows[rows]), candidates)
        turned_wrong = np.searchsorted(np.sort(highs[rows]), candidates)
        recalls[:, label] = (turned_right - turned_wrong) / np.count_nonzero(y == label)

    # Scoring the finalists as a prediction would settles exact ties and rounding.
    finalists = np.array(
        [
            best_candidate(candidates, objective_of(recalls), strengths.neutral),
            algorithm_1(blend, y, strengths, compiled),
            min(strengths.neutral, strengths.limit),
        ]
    )
    scores = np.array([objective(blend, y, finalist) for finalist in finalists])
    return best_candidate(finalists, scores, strengths.neutral)


def _strengths_where_right(blend: Blend, y: Ints) -> tuple[Floats, Floats]:
    """Each row's open interval of strengths. Its lead over any class is linear, so there is one."""
    rows = np.arange(len(y))
    lead = blend.start[rows, y][:, None] - blend.start
    slope = blend.target[rows, y][:, None] - blend.target - lead
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        crossing = -lead / slope
    loses_tie = (lead == 0) & (np.arange(lead.shape[1]) < y[:, None])
    never = ((slope == 0) & ((lead < 0) | loses_tie)).any(axis=1)
    lows = np.where(slope > 0, crossing, -np.inf).max(axis=1)
    highs = np.where(slope < 0, crossing, np.inf).min(axis=1)
    return np.where(never, np.inf, lows), highs


TUNERS = {"algorithm1": algorithm_1, "exact": exact}
