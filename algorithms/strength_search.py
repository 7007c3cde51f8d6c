"""Choosing a rule's strength to maximise an objective, for any number of classes."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.blends import Blend
from algorithms.kernels.two_class_rules import MAX_PASSES, search_two_classes
from algorithms.objectives import Objective, best_candidate
from simulation_infrastructure.numerics import Floats, Ints

# A cost can put the best strength so near 0 that the first two passes gain nothing.
_FEWEST_PASSES = 5


class Strengths(NamedTuple):
    """A search starts at `centre` and stays in [0, limit]. Ties go to the nearest to `neutral`."""

    centre: float
    limit: float
    neutral: float


def algorithm_1(
    blend: Blend, objective: Objective, strengths: Strengths, compiled: bool = True
) -> float:
    """Try 21 values, zoom in tenfold on the best, and stop once a pass gains 0.1% or less."""
    is_usual = objective.metric is None and objective.weights is None
    if compiled and is_usual and blend.start.shape[1] == 2:
        return search_two_classes(blend.ends(), objective.y, *strengths)
    centre, reach, previous = strengths.centre, strengths.centre, math.nan
    fewest = 1 if objective.metric is None else _FEWEST_PASSES
    for passes in range(1, MAX_PASSES + 1):
        candidates = np.clip(centre + reach * (np.arange(-10, 11) / 10), 0, strengths.limit)
        scores = np.array([objective.merit(blend.labels(candidate)) for candidate in candidates])
        centre, reach = best_candidate(candidates, scores, strengths.neutral), reach / 10
        if passes >= fewest and abs(float(scores.max()) - previous) <= 0.001 * abs(previous):
            break
        previous = float(scores.max())
    return centre


def exact(blend: Blend, objective: Objective, strengths: Strengths, compiled: bool = True) -> float:
    """Find the strengths at which a row turns right or wrong, and try each gap between them."""
    y = objective.y
    lows, highs = _strengths_where_right(blend, y)
    turns = np.unique(np.clip([*lows, *highs, 0, strengths.limit], 0, strengths.limit))
    candidates = (turns[:-1] + turns[1:]) / 2
    hits = np.empty((len(candidates), blend.start.shape[1]))
    for label in range(hits.shape[1]):
        rows = (y == label) & (lows < highs)
        turned_right = objective.weight_below(lows, rows, candidates, "left")
        turned_wrong = objective.weight_below(highs, rows, candidates, "left")
        hits[:, label] = turned_right - turned_wrong

    # The counts above can be off through rounding or ties, so score the finalists' real labels.
    finalists = np.array(
        [
            objective.best(candidates, hits, blend.labels, strengths.neutral),
            algorithm_1(blend, objective, strengths, compiled),
            min(strengths.neutral, strengths.limit),
        ]
    )
    scores = np.array([objective.merit(blend.labels(finalist)) for finalist in finalists])
    return best_candidate(finalists, scores, strengths.neutral)


def _strengths_where_right(blend: Blend, y: Ints) -> tuple[Floats, Floats]:
    """The open interval of strengths in which each row is predicted correctly.

    The true class's lead over any other class is linear in the strength, so there is one interval.
    """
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
