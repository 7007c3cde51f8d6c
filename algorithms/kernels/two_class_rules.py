"""`Blend` and `algorithm_1`, which are defined for any number of classes, compiled for two.

A rule's scores at strength a are (1 - a) * start + a * target. `ends` has four rows: the starts of
class 0 and class 1, and then their targets.
"""

import math

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel, exact_step

MAX_PASSES = 16

_CANDIDATES = 21
# A row's cell says its class, which way its label turns, and how many candidates precede the turn.
_PLACES = _CANDIDATES + 1
_IN_DOUBT = 4 * _PLACES


@exact_kernel
def tally_stack(p: Floats, y: Ints, tallies: Ints) -> None:
    """Count the rows of each dataset and class, and the rows whose larger posterior is right."""
    for k in range(len(p)):
        positives, called, hits = 0, 0, 0
        for i in range(p.shape[1]):
            is_positive, is_called = y[k, i] != 0, p[k, i] > 1 - p[k, i]
            positives += is_positive
            called += is_called
            hits += is_positive & is_called
        negatives = p.shape[1] - positives
        tallies[0, k, 0], tallies[0, k, 1] = negatives, positives
        tallies[1, k, 0], tallies[1, k, 1] = negatives - (called - hits), hits


@exact_step
def _fill_ends(p: Floats, terms: Floats, ends: Floats) -> None:
    for j in range(2):
        weight, factor, offset, divisor = terms[0, j], terms[1, j], terms[2, j], terms[3, j]
        start, target = ends[j], ends[2 + j]
        for i in range(len(p)):
            posterior = p[i] if j else 1 - p[i]
            start[i] = weight * posterior
            target[i] = factor * posterior + offset
        if divisor != 1:
            for i in range(len(p)):
                target[i] /= divisor


@exact_kernel
def blend_two_classes(ends: Floats, strength: float, labels: Ints, p: Floats) -> None:
    """Fill `labels` with the class of the larger score, and `p` with class 1's share."""
    for i in range(len(p)):
        negative = (1 - strength) * ends[0, i] + strength * ends[2, i]
        positive = (1 - strength) * ends[1, i] + strength * ends[3, i]
        labels[i] = is_called = positive > negative
        positive = positive if positive > 0 else 0.0
        total = positive + (negative if negative > 0 else 0.0)
        p[i] = positive / total if total > 0 else 1.0 * is_called


@exact_kernel
def blend_stack(
    base: Floats, terms: Floats, strengths: Floats, ends: Floats, labels: Ints, p: Floats
) -> None:
    """Run `blend_two_classes` on each dataset's posteriors. `ends` is scratch space."""
    for k in range(len(base)):
        _fill_ends(base[k], terms[k], ends)
        blend_two_classes(ends, strengths[k], labels[k], p[k])


@exact_kernel
def search_two_classes(ends: Floats, y: Ints, centre: float, limit: float, neutral: float) -> float:
    """Find the best strength for gm - imb / 2 by Algorithm 1.

    The result is the same as from scoring every row at every candidate strength. A row's lead
    (class 1's score minus class 0's) is linear in the strength, so its label changes at most once.
    One histogram of these turns therefore gives the counts for all the candidates of a pass.
    Rounding blurs a turn into an interval, from `lows` to `highs`. If a candidate lies in that
    interval, the row is scored exactly as a prediction would score it.
    """
    n = len(y)
    bounds, work = np.empty((2, n)), np.empty((3, n), np.uint32)
    lows, highs, kinds, rows, cells = bounds[0], bounds[1], work[0], work[1], work[2]
    n_positive = 0
    for i in range(n):
        lead = ends[1, i] - ends[0, i]
        run = 1 / (ends[3, i] - ends[2, i] - lead)
        size = abs(ends[0, i]) + abs(ends[1, i]) + abs(ends[2, i]) + abs(ends[3, i]) + 1e-290
        blur = size * (1 + limit) * 1e-13 * abs(run)
        low, high = -lead * run - blur, -lead * run + blur
        # A lead with no slope gives NaN, and is in doubt everywhere.
        lows[i] = low if low > -math.inf else -math.inf
        highs[i] = high if high < math.inf else math.inf
        kinds[i], rows[i] = (2 * (y[i] != 0) + (run > 0)) * _PLACES, i
        n_positive += y[i] != 0
    n_negative = n - n_positive

    candidates = np.empty((1, _CANDIDATES))[0]
    counts = np.empty((3, _IN_DOUBT + 1), np.uint32)
    turns, false_calls, true_calls = counts[0], counts[1], counts[2]
    reach, previous, false_at_centre, true_at_centre = centre, math.nan, 0, 0
    for zooms in range(MAX_PASSES):
        scale, origin = 10 / reach, centre - 1.1 * reach
        for i in range(n):
            first, last = (lows[i] - origin) * scale, (highs[i] - origin) * scale
            first = 0.0 if (first < 0) | (lows[i] < 0) else first
            last = 0.0 if (last < 0) | (highs[i] < 0) else last
            place = np.int32(_CANDIDATES if (first > _CANDIDATES) | (lows[i] > limit) else first)
            end = np.int32(_CANDIDATES if (last > _CANDIDATES) | (highs[i] > limit) else last)
            cells[i] = kinds[i] + place if place == end else _IN_DOUBT
        for cell in range(len(turns)):
            turns[cell] = 0
        for i in range(n):
            turns[cells[i]] += 1

        false, true = 0, 0
        for step in range(_PLACES):
            false += turns[step]
            true += turns[2 * _PLACES + step]
        for step in range(_CANDIDATES):
            candidate = centre + reach * ((step - 10) / 10)
            candidates[step] = 0.0 if candidate < 0 else limit if candidate > limit else candidate
            false += int(turns[_PLACES + step]) - int(turns[step])
            true += int(turns[3 * _PLACES + step]) - int(turns[2 * _PLACES + step])
            false_calls[step], true_calls[step] = false, true
        for i in range(n if turns[_IN_DOUBT] else 0):
            if cells[i] == _IN_DOUBT:
                row = rows[i]
                calls = true_calls if y[row] else false_calls
                for step in range(_CANDIDATES):
                    a = candidates[step]
                    negative = (1 - a) * ends[0, row] + a * ends[2, row]
                    calls[step] += (1 - a) * ends[1, row] + a * ends[3, row] > negative

        # The rows that were dropped add the same to each candidate as to the centre.
        false_dropped = false_at_centre - false_calls[10] if zooms else 0
        true_dropped = true_at_centre - true_calls[10] if zooms else 0
        highest = -math.inf
        for step in range(_CANDIDATES):
            false, true = false_dropped + false_calls[step], true_dropped + true_calls[step]
            recall_0, recall_1 = (n_negative - false) / n_negative, true / n_positive
            objective = math.sqrt(recall_0 * recall_1) - abs(recall_0 - recall_1) / 2
            edits_less = abs(candidates[step] - neutral) < abs(centre - neutral)
            if objective > highest or (objective == highest and edits_less):
                centre, highest = candidates[step], objective
                false_at_centre, true_at_centre = false, true
        if not abs(highest - previous) > 0.001 * abs(previous) and zooms:
            break
        reach, previous = reach / 10, highest

        # All later passes together move the centre by under 10 / 9 of the reach.
        left, right, near = centre - 1.12 * reach, centre + 1.12 * reach, 0
        for i in range(n):
            near += (highs[i] >= left) & (lows[i] <= right)
        if 3 * near > n:  # Moving so many rows would cost more than it saves.
            continue
        kept = 0
        for i in range(n):
            cells[np.uint32(kept)] = i
            kept += (highs[i] >= left) & (lows[i] <= right)
        n = kept
        for i in range(n):
            old = cells[i]
            lows[i], highs[i], kinds[i], rows[i] = lows[old], highs[old], kinds[old], rows[old]
    return centre


@exact_kernel
def search_stack(
    base: Floats, terms: Floats, y: Ints, centre: float, limit: float, ends: Floats, found: Floats
) -> None:
    """Run `search_two_classes` on each dataset.

    `found` holds the neutral strengths on entry, and the best strengths on return.
    """
    for k in range(len(base)):
        _fill_ends(base[k], terms[k], ends)
        found[k] = search_two_classes(ends, y[k], centre, limit, found[k])
