"""Choosing a rule's strength to maximise an objective, for any number of classes."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.blends import Blend
from algorithms.kernels.many_class_rules import search_many_classes
from algorithms.kernels.two_class_rules import MAX_PASSES, search_two_classes
from algorithms.objectives import Objective, best_candidate
from simulation_infrastructure.numerics import Floats, Ints

# A cost can put the best strength so near 0 that the first two passes gain nothing.
_FEWEST_PASSES = 5
_CELLS_AT_ONCE = 2**20


class Strengths(NamedTuple):
    """The range of a search, which starts at `centre` and stays in [0, limit].

    A tie goes to the strength that is nearest to `neutral`.
    """

    centre: float
    limit: float
    neutral: float


def algorithm_1(
    blend: Blend, objective: Objective, strengths: Strengths, compiled: bool = True
) -> float:
    """Try 21 values, zoom in tenfold on the best, and stop once a pass gains 0.1% or less."""
    is_usual = objective.metric is None and objective.weights is None
    n_classes = blend.start.shape[1]
    if compiled and is_usual and n_classes == 2:
        return search_two_classes(blend.ends(), objective.y, *strengths)
    if compiled and is_usual and np.bincount(objective.y, minlength=n_classes).all():
        return search_many_classes(np.array(blend, order="C"), objective.y, *strengths)
    centre, reach, previous = strengths.centre, strengths.centre, math.nan
    fewest = 1 if objective.metric is None else _FEWEST_PASSES
    for passes in range(1, MAX_PASSES + 1):
        candidates = np.clip(centre + reach * (np.arange(-10, 11) / 10), 0, strengths.limit)
        scores = objective.merits(map(blend.labels, candidates))
        centre, reach = best_candidate(candidates, scores, strengths.neutral), reach / 10
        if passes >= fewest and abs(float(scores.max()) - previous) <= 0.001 * abs(previous):
            break
        previous = float(scores.max())
    return centre


def exact(blend: Blend, objective: Objective, strengths: Strengths, compiled: bool = True) -> float:
    """Find the strengths at which some row's label changes, and try each gap between them."""
    sweep = _best_by_confusion if objective.tells_errors_apart else _best_by_hits
    # Rounding or ties can make a sweep's counts wrong, so score each finalist's real labels.
    finalists = np.array(
        [
            sweep(blend, objective, strengths),
            algorithm_1(blend, objective, strengths, compiled),
            min(strengths.neutral, strengths.limit),
        ]
    )
    scores = objective.merits(map(blend.labels, finalists))
    return best_candidate(finalists, scores, strengths.neutral)


def _best_by_hits(blend: Blend, objective: Objective, strengths: Strengths) -> float:
    """Find the best strength for a merit that depends only on which rows are predicted right."""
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
    return objective.best(candidates, hits, blend.labels, strengths.neutral)


def _best_by_confusion(blend: Blend, objective: Objective, strengths: Strengths) -> float:
    """Find the best strength for a merit that needs the whole confusion matrix.

    Each change of a label moves one row to another cell of the matrix.
    """
    turns, rows, before, after = _turns(blend, strengths.limit)
    y, weights = objective.y[rows], 1.0 if objective.weights is None else objective.weights[rows]
    weights = np.broadcast_to(weights, len(rows))
    cells = objective.cells(blend.labels(0))[..., None]
    merits, size = [objective.of_cells(cells)], max(_CELLS_AT_ONCE // cells.size, 1)
    for part in (slice(first, first + size) for first in range(0, len(turns), size)):
        steps = np.arange(len(turns[part]))
        moves = np.zeros((*cells.shape[:2], len(steps)))
        moves[y[part], before[part], steps] = -weights[part]
        moves[y[part], after[part], steps] = weights[part]
        cells = cells[..., -1:] + moves.cumsum(axis=-1)
        # Weights that were added and taken away again may leave a cell just off 0.
        merits.append(objective.of_cells(np.where(cells > 1e-9 * weights.max(), cells, 0)))
    edges = np.concatenate([[0], turns, [strengths.limit]])
    middles, is_gap = (edges[:-1] + edges[1:]) / 2, np.diff(edges) > 1e-12
    return best_candidate(middles[is_gap], np.concatenate(merits)[is_gap], strengths.neutral)


def _turns(blend: Blend, limit: float) -> tuple[Floats, Ints, Ints, Ints]:
    """List every change of a label, in order of strength.

    The arrays hold each change's strength, its row, and the labels before and after. Scores are
    linear in the strength, so a label can only change to a class whose score rises faster.
    """
    slopes, rows, labels = blend.target - blend.start, np.arange(len(blend.start)), blend.labels(0)
    reached, found = np.zeros(len(rows)), []
    while len(rows):
        lead = blend.start[rows, labels][:, None] - blend.start[rows]
        gain = slopes[rows] - slopes[rows, labels][:, None]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            crossings = np.where(gain > 0, lead / gain, np.inf)
        reached, after = np.maximum(crossings.min(axis=1), reached), crossings.argmin(axis=1)
        is_near = reached < limit
        found.append([part[is_near] for part in (reached, rows, labels, after)])
        reached, rows, _, labels = found[-1]
    turns, rows, before, after = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(turns, kind="stable")
    return turns[order], rows[order], before[order], after[order]


def _strengths_where_right(blend: Blend, y: Ints) -> tuple[Floats, Floats]:
    """Return the ends of the open interval of strengths in which each row is predicted right.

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
