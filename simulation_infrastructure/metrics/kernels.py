"""The compiled parts of scoring. `library_predictions` holds the readable versions.

A kernel takes arrays indexed by test set and row, and fills `out` with a value for each test set.
Where `weights` is None, numba compiles a separate version that never multiplies by a weight.
The arrays of a failed fit can hold anything, so no index or loop trusts a posterior.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel, kernel_step
from simulation_infrastructure.numerics.elementary import (
    bits_of,
    complement,
    exp_of_negative,
    from_bits,
    log,
)

CALIBRATION_CLIP = 1e-10
_LARGEST = int(np.iinfo(np.int64).max)


@kernel
def take_positive_column(posteriors: Floats, positive: Floats) -> bool:
    """Fill `positive` with the second column, and say whether every row is a distribution."""
    broken = 0
    for i in range(len(positive)):
        first, second = posteriors[i, 0], posteriors[i, 1]
        broken += not ((first >= -1e-9) & (second >= -1e-9) & (abs(first + second - 1) <= 1e-4))
        positive[i] = min(max(second, 0.0), 1.0)
    return broken == 0


@kernel
def count_two_classes(y: Ints, weights: Floats | None, labels: Ints, cells: Floats) -> None:
    """Fill the cells of a `Confusion`, where there are two classes."""
    sets, rows = y.shape
    for s in range(sets):
        tp, fp, fn, tn = 0, 0, 0, 0
        for i in range(rows):
            weight = 1 if weights is None else weights[s, i]
            actual, predicted = y[s, i], labels[s, i]
            tp += weight * (actual & predicted)
            fp += weight * (~actual & predicted)
            fn += weight * (actual & ~predicted)
            tn += weight * (1 - (actual | predicted))
        cells[1, 1, s], cells[0, 1, s], cells[1, 0, s], cells[0, 0, s] = tp, fp, fn, tn


@kernel
def fill_entropies(p: Floats, entropies: Floats) -> None:
    """Fill `entropies` with the entropy of each row's posteriors, in nats."""
    sets, rows = p.shape
    for s in range(sets):
        for i in range(rows):
            own, other = p[s, i], 1 - p[s, i]
            entropies[s, i] = -own * log(own) - other * log(other)


@kernel
def entropy_gained(
    y: Ints, weights: Floats | None, ours: Floats, their_labels: Ints, theirs: Floats, out: Floats
) -> None:
    """Sum the algorithm's entropy minus the reference's, on the rows where the reference is right.

    `theirs` and `their_labels` are the reference's. A row with equal entropies adds exactly 0.
    """
    sets, rows = y.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            weight = 1 if weights is None else weights[s, i]
            counts = (their_labels[s, i] == y[s, i]) & (ours[s, i] != theirs[s, i])
            gap = weight * (ours[s, i] - theirs[s, i])
            total += gap if counts else 0.0
        out[s] = total


@kernel
def squared_error(y: Ints, weights: Floats | None, p: Floats, out: Floats) -> None:
    """Sum the squared errors of the posteriors over the rows of each test set."""
    sets, rows = y.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            weight = 1 if weights is None else weights[s, i]
            gap = complement(p[s, i]) if y[s, i] else p[s, i]
            total += weight * gap * gap
        out[s] = total


@kernel
def take_positives(y: Ints, p: Floats, positives: Floats) -> None:
    """Put the scores of class 1 at the start of each row of `positives`."""
    sets, rows = y.shape
    for s in range(sets):
        count = 0
        for i in range(rows):
            if y[s, i]:
                positives[s, count] = p[s, i]
                count += 1


@kernel_step
def _order(score: float) -> int:
    """Map a score to a whole number, keeping the order. Two results differ by under 2**62."""
    bits = bits_of(score)
    size: int = (bits & _LARGEST) >> 2
    return -size if bits < 0 else size


@kernel
def ranking(
    y: Ints,
    weights: Floats | None,
    p: Floats,
    positives: Floats,
    counts: Ints,
    below: Ints,
    tally: NDArray[np.number],
    out: Floats,
) -> None:
    """Fill the two rows of `out` with AUC and average precision.

    Only the scores of class 1 are sorted, and every row is placed among them. Their range is cut
    into cells, and `below` is scratch for the number of positives below each cell. Most cells hold
    none, so most rows need no search. `tally` is scratch too, indexed by place and class. Place 2k
    is just above k positives, and place 2k - 1 is tied with the kth.
    """
    sets, rows = p.shape
    for s in range(sets):
        count, ladder = counts[s], positives[s]
        # The cells decide only the speed: any cells that keep the order give the same places.
        lowest = _order(ladder[0]) - 1
        width, shift = max(_order(ladder[max(count - 1, 0)]) + 1 - lowest, 0), 0
        while width >> shift > len(below) - 2:
            shift += 1
        for cell in range(len(below)):
            below[cell] = 0
        for i in range(count):
            below[(min(max(_order(ladder[i]) - lowest, 0), width) >> shift) + 1] += 1
        for cell in range((width >> shift) + 1):
            below[cell + 1] += below[cell]

        for place in range(2 * count + 1):
            tally[place, 0] = tally[place, 1] = 0
        for i in range(rows):
            score = p[s, i]
            cell = min(max(_order(score) - lowest, 0), width) >> shift
            rank, end = below[np.uint64(cell)], below[np.uint64(cell + 1)]
            place = 2 * rank
            if rank < end:
                span = end - rank
                while span > 1:
                    half = span >> 1
                    rank += half * (ladder[np.uint64(rank + half)] <= score)
                    span -= half
                rung = ladder[np.uint64(rank)]
                place = 2 * rank + (rung <= score) + (rung < score)
            weight = 1 if weights is None else weights[s, i]
            tally[np.uint64(place), np.uint64(y[s, i])] += weight

        hits = false_alarms = ordered_pairs = precisions = 0.0
        for place in range(2 * count, -1, -1):
            negative, positive = tally[place, 0], tally[place, 1]
            ordered_pairs += negative * (hits + positive / 2)
            hits, false_alarms = hits + positive, false_alarms + negative
            if positive:
                precisions += positive * hits / (hits + false_alarms)
        out[0, s] = ordered_pairs / (hits * false_alarms)
        out[1, s] = precisions / hits


@kernel
def calibration_intercept(y: Ints, weights: Floats | None, p: Floats, out: Floats) -> None:
    """Find each test set's calibration intercept, or NaN if the test set lacks a class.

    Halley's method, kept inside a bracket, finds where the log likelihood's derivative is 0. A
    shift of the logits multiplies the odds, so no row needs a log or an exp.
    """
    sets, rows = y.shape
    for s in range(sets):
        positives, negatives, expected = 0, 0, 0.0
        for i in range(rows):
            weight = 1 if weights is None else weights[s, i]
            positives += weight * y[s, i]
            negatives += weight * (1 - y[s, i])
            expected += weight * min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
        if not (positives > 0 and negatives > 0 and expected > 0):
            out[s] = math.nan
            continue
        intercept = math.log(positives / negatives * (positives + negatives - expected) / expected)
        low, high = -60.0, 60.0
        for _ in range(200):
            factor = math.exp(intercept)
            pull = bend = twist = 0.0
            for i in range(rows):
                clipped = min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
                for_0, for_1 = complement(clipped), clipped * factor
                scale = 1 / (for_0 + for_1)
                p_0, p_1 = for_0 * scale, for_1 * scale
                weight = 1 if weights is None else weights[s, i]
                pull += weight * (p_0 if y[s, i] else -p_1)
                bend += weight * p_0 * p_1
                twist += weight * p_0 * p_1 * (p_0 - p_1)
            step = pull / bend
            step /= max(1 + 0.5 * step * twist / bend, 0.5)
            if abs(step) < 5e-4:  # The remaining error is under the cube of this step.
                intercept += step
                break
            low, high = (intercept, high) if pull > 0 else (low, intercept)
            intercept = intercept + step if low < intercept + step < high else (low + high) / 2
        out[s] = intercept


@kernel
def calibration_slope(
    y: Ints,
    weights: Floats | None,
    p: Floats,
    intercepts: Floats,
    logits: Floats,
    tails: Floats,
    out: Floats,
) -> None:
    """Find each test set's calibration slope, or NaN if the classes' posteriors do not overlap.

    Chebyshev's method, with step halving, starts from the calibration intercept. `logits` and
    `tails` are scratch for one test set. The log and the exp have loops of their own, which lets
    the processor overlap more rows.
    """
    sets, rows = y.shape
    for s in range(sets):
        out[s] = math.nan
        # Posteriors have the order of their bits, and min and max vectorise on integers.
        least_0 = least_1 = bits_of(1.0)
        most_0 = most_1 = 0
        for i in range(rows):
            clipped = min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
            logits[i] = log(clipped / (1 - clipped))
        for i in range(rows):
            clipped = min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
            if weights is not None and weights[s, i] == 0:
                continue
            order, in_1 = bits_of(clipped), -y[s, i]
            most_0, most_1 = max(most_0, order & ~in_1), max(most_1, order & in_1)
            least_0 = min(least_0, order | (in_1 & _LARGEST))
            least_1 = min(least_1, order | (~in_1 & _LARGEST))
        if not (least_1 < most_0 and least_0 < most_1):
            continue
        least, most = from_bits(min(least_0, least_1)), from_bits(max(most_0, most_1))
        least, most = math.log(least / (1 - least)), math.log(most / (1 - most))
        centre = from_bits((max(least_0, least_1) + min(most_0, most_1)) >> 1)
        centre = math.log(centre / (1 - centre))
        # With clipped posteriors, the loss has almost no curvature at a slope of 1.
        slope = 1.0 if max(most, -least) < 20 else 0.1
        height = slope * (intercepts[s] + centre)
        least, most = least - centre, most - centre

        step_0 = step_1 = sure_gain = 0.0
        for _ in range(500):
            # Minus the loss's gradient, its Hessian and its third derivatives, by power of x.
            pull_0 = pull_1 = bend_0 = bend_1 = bend_2 = 0.0
            twist_0 = twist_1 = twist_2 = twist_3 = 0.0
            for i in range(rows):
                tails[i] = exp_of_negative(abs(height + slope * (logits[i] - centre)))
            for i in range(rows):
                x, tail = logits[i] - centre, tails[i]
                line = height + slope * x
                likelier = 1 / (1 + tail)
                rarer = tail * likelier
                p_0, p_1 = (rarer, likelier) if line > 0 else (likelier, rarer)
                weight = 1 if weights is None else weights[s, i]
                pull = weight * (p_0 if y[s, i] else -p_1)
                bend, square = weight * rarer * likelier, x * x
                twist = bend * (p_0 - p_1)
                pull_0, pull_1 = pull_0 + pull, pull_1 + pull * x
                bend_0, bend_1, bend_2 = bend_0 + bend, bend_1 + bend * x, bend_2 + bend * square
                twist_0, twist_1 = twist_0 + twist, twist_1 + twist * x
                twist_2, twist_3 = twist_2 + twist * square, twist_3 + twist * x * square

            # The loss is convex, so past its lowest point the last step gave back at most this.
            given_back = -(pull_0 * step_0 + pull_1 * step_1)
            determinant = bend_0 * bend_2 - bend_1 * bend_1
            if not (given_back <= sure_gain and determinant > 1e-13 * bend_0 * bend_2):
                step_0, step_1 = step_0 / 2, step_1 / 2
                height, slope = height - step_0, slope - step_1
                continue

            step_0 = (bend_2 * pull_0 - bend_1 * pull_1) / determinant
            step_1 = (bend_0 * pull_1 - bend_1 * pull_0) / determinant
            both, square_0, square_1 = step_0 * step_1, step_0 * step_0 / 2, step_1 * step_1 / 2
            drift_0 = twist_0 * square_0 + twist_1 * both + twist_2 * square_1
            drift_1 = twist_1 * square_0 + twist_2 * both + twist_3 * square_1
            mend_0 = (bend_2 * drift_0 - bend_1 * drift_1) / determinant
            mend_1 = (bend_0 * drift_1 - bend_1 * drift_0) / determinant
            # Far from the answer the third-order term outgrows Newton's step, and misleads.
            if mend_0 * drift_0 + mend_1 * drift_1 < (step_0 * pull_0 + step_1 * pull_1) / 4:
                step_0, step_1 = step_0 - mend_0, step_1 - mend_1
            height, slope = height + step_0, slope + step_1
            reach = max(abs(step_0 + step_1 * least), abs(step_0 + step_1 * most))
            if reach < 1e-3:  # The remaining error is under the cube of this step.
                out[s] = slope
                break
            # No row's curvature grows faster than exp(reach), which bounds the gain from below
            # (Bach, 2010). So the loss itself, a log for each row, is never needed.
            descent = pull_0 * step_0 + pull_1 * step_1
            curvature = (bend_0 * step_0 + 2 * bend_1 * step_1) * step_0 + bend_2 * step_1 * step_1
            sure_gain = descent * descent / (2 * curvature + reach * descent)
