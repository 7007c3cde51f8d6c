"""Compiled checks and metrics. `library_predictions` holds the readable versions.

A metric takes arrays by test set and row, and fills `out` with a value for each test set.
The arrays of a failed fit can hold anything, so no index or loop trusts a posterior.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import kernel
from simulation_infrastructure.numerics.elementary import (
    bits_of,
    complement,
    exp_of_negative,
    from_bits,
    log,
)

CALIBRATION_CLIP = 1e-10
_EPSILON = float(np.finfo(np.float64).eps)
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
def confusion(y: Ints, labels: Ints, out: Floats) -> None:
    """`out` has a row for each of TP, FP, FN and TN."""
    sets, rows = y.shape
    for s in range(sets):
        hits, called, positives = 0, 0, 0
        for i in range(rows):
            hits += y[s, i] & labels[s, i]
            called += labels[s, i]
            positives += y[s, i]
        out[0, s], out[1, s], out[2, s] = hits, called - hits, positives - hits
        out[3, s] = rows - called - positives + hits


@kernel
def fill_entropies(p: Floats, entropies: Floats) -> None:
    """In nats."""
    sets, rows = p.shape
    for s in range(sets):
        for i in range(rows):
            own, other = p[s, i], 1 - p[s, i]
            entropies[s, i] = -own * log(own) - other * log(other)


@kernel
def iloss(y: Ints, ours: Floats, reference_labels: Ints, theirs: Floats, out: Floats) -> None:
    """From our entropies and the reference's. Rows where they are equal add exactly nothing."""
    sets, rows = y.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            counts = (reference_labels[s, i] == y[s, i]) & (ours[s, i] != theirs[s, i])
            gap = ours[s, i] - theirs[s, i]
            total += gap if counts else 0.0
        out[s] = total / (rows * math.log(2))


@kernel
def brier(y: Ints, p: Floats, out: Floats) -> None:
    sets, rows = y.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            error = p[s, i] - y[s, i]
            total += error * error
        out[s] = total / rows


@kernel
def mape(truth: Floats, p: Floats, out: Floats) -> None:
    sets, rows = p.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            total += abs(p[s, i] - truth[s, i])
        out[s] = total / rows


@kernel
def oe_ratio(y: Ints, p: Floats, out: Floats) -> None:
    """NaN where no positive is expected."""
    sets, rows = y.shape
    for s in range(sets):
        observed, expected = 0, 0.0
        for i in range(rows):
            observed += y[s, i]
            expected += p[s, i]
        out[s] = observed / expected if expected > 0 else math.nan


@kernel
def log_loss(y: Ints, p: Floats, out: Floats) -> None:
    sets, rows = y.shape
    for s in range(sets):
        total = 0.0
        for i in range(rows):
            own = p[s, i]
            given = own if y[s, i] else 1 - own
            total -= log(min(max(given, _EPSILON), 1 - _EPSILON))
        out[s] = total / rows


@kernel
def net_benefit(y: Ints, p: Floats, threshold: float, out: Floats) -> None:
    sets, rows = y.shape
    for s in range(sets):
        hits, acted = 0, 0
        for i in range(rows):
            acted += p[s, i] > threshold
            hits += y[s, i] & (p[s, i] > threshold)
        out[s] = (hits - (acted - hits) * threshold / (1 - threshold)) / rows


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


@kernel
def ranking(
    p: Floats, positives: Floats, counts: Ints, ranks: NDArray[np.uint64], tally: Ints, out: Floats
) -> None:
    """AUC and average precision, the rows of `out`, from the sorted scores of class 1.

    Only they are sorted: every row is placed among them by bisection. `ranks` is scratch for a
    batch of rows, which take each step together so that none waits on a branch. `tally` is scratch
    too: place 2k counts the rows just above k positives, and 2k - 1 those tied with the kth.
    """
    sets, rows = p.shape
    for s in range(sets):
        count, ladder = counts[s], positives[s]
        for place in range(2 * count + 1):
            tally[place] = 0
        for first in range(0, rows, len(ranks)):
            batch = p[s, first : first + len(ranks)]
            for i in range(len(batch)):
                ranks[i] = 0
            span = count
            while span > 1:
                half = np.uint64(span >> 1)
                span -= span >> 1
                for i in range(len(batch)):
                    ranks[i] += half * np.uint64(ladder[ranks[i] + half] <= batch[i])
            for i in range(len(batch)):
                rung, score = ladder[ranks[i]], batch[i]
                beyond = np.uint64(rung <= score) + np.uint64(rung < score)
                tally[ranks[i] + ranks[i] + beyond] += 1

        below = tally[0]
        passed = twice_ranks = 0
        precisions = 0.0
        for k in range(1, count + 1):
            tied = tally[2 * k - 1]
            if tied:  # The last of a run of equal positives holds its tally.
                twice_ranks += (k - passed) * (2 * below + tied)
                precisions += (k - passed) * (count - passed) / (rows - below)
                passed = k
            below += tied + tally[2 * k]
        out[0, s] = (twice_ranks - count * count) / (2 * count * (rows - count))
        out[1, s] = precisions / count


@kernel
def calibration_intercept(y: Ints, p: Floats, out: Floats) -> None:
    """Halley's method on the score, kept inside a bracket. NaN without both classes.

    A shift of the logits multiplies the odds, so no row needs a log or an exp.
    """
    sets, rows = y.shape
    for s in range(sets):
        positives, expected = 0, 0.0
        for i in range(rows):
            positives += y[s, i]
            expected += min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
        if not (0 < positives < rows and expected > 0):
            out[s] = math.nan
            continue
        intercept = math.log(positives / (rows - positives) * (rows - expected) / expected)
        low, high = -60.0, 60.0
        for _ in range(200):
            factor = math.exp(intercept)
            pull = bend = twist = 0.0
            for i in range(rows):
                clipped = min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
                for_0, for_1 = complement(clipped), clipped * factor
                scale = 1 / (for_0 + for_1)
                p_0, p_1 = for_0 * scale, for_1 * scale
                pull += p_0 if y[s, i] else -p_1
                bend += p_0 * p_1
                twist += p_0 * p_1 * (p_0 - p_1)
            step = pull / bend
            step /= max(1 + 0.5 * step * twist / bend, 0.5)
            if abs(step) < 5e-4:  # What remains is under its cube.
                intercept += step
                break
            low, high = (intercept, high) if pull > 0 else (low, intercept)
            intercept = intercept + step if low < intercept + step < high else (low + high) / 2
        out[s] = intercept


@kernel
def calibration_slope(y: Ints, p: Floats, intercepts: Floats, logits: Floats, out: Floats) -> None:
    """Chebyshev's method with step halving. NaN where the classes do not overlap: no slope exists.

    It starts from the calibration intercept. `logits` is scratch for one test set.
    """
    sets, rows = y.shape
    for s in range(sets):
        out[s] = math.nan
        # Posteriors order as their bits do, and the extremes of integers vectorise.
        least_0 = least_1 = bits_of(1.0)
        most_0 = most_1 = 0
        for i in range(rows):
            clipped = min(max(p[s, i], CALIBRATION_CLIP), 1 - CALIBRATION_CLIP)
            logits[i] = log(clipped / (1 - clipped))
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
        slope = 1.0 if max(most, -least) < 20 else 0.1  # Clipped posteriors: 1 has no curvature.
        height = slope * (intercepts[s] + centre)
        least, most = least - centre, most - centre

        step_0 = step_1 = sure_gain = 0.0
        for _ in range(500):
            # Minus the loss's gradient, its Hessian and its third derivatives, by power of x.
            pull_0 = pull_1 = bend_0 = bend_1 = bend_2 = 0.0
            twist_0 = twist_1 = twist_2 = twist_3 = 0.0
            for i in range(rows):
                x = logits[i] - centre
                line = height + slope * x
                tail = exp_of_negative(abs(line))
                likelier = 1 / (1 + tail)
                rarer = tail * likelier
                p_0, p_1 = (rarer, likelier) if line > 0 else (likelier, rarer)
                pull, bend, square = p_0 if y[s, i] else -p_1, rarer * likelier, x * x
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
            if reach < 1e-3:  # What remains is under its cube.
                out[s] = slope
                break
            # No row's curvature grows faster than exp(reach), which bounds the gain from below
            # (Bach, 2010). So the loss itself, a log for each row, is never needed.
            descent = pull_0 * step_0 + pull_1 * step_1
            curvature = (bend_0 * step_0 + 2 * bend_1 * step_1) * step_0 + bend_2 * step_1 * step_1
            sure_gain = descent * descent / (2 * curvature + reach * descent)
