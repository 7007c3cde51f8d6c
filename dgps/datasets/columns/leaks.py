"""Whether one column alone gives the label away.

Each test compares two sides, 0 and 1. With more classes, each class is set against the rest.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from simulation_infrastructure.numerics import Floats, Ints

MOST_ERRORS = 0.1
"""The most errors that a column can make and still leak, as a share of the smaller class."""
FALSE_ALARMS = 0.001
"""The chance of any false alarm in a table whose labels have nothing to do with its features."""
SCREENED = 500
"""How many rows of each class a column is tried on first. Most columns need no further test."""
FEW_VALUES = 20
LEAST_CORRELATION = 0.2
"""The least correlation that gets a warning, between the labels of two rows that share a value."""
MOST_STRETCHES, MOST_STRETCHES_IF_SORTED = 0.25, 0.75
"""The most runs of the smaller class along a serial number, as a share of what chance gives."""


class Leak(NamedTuple):
    feature: int
    errors: int
    label: int
    """The class that the feature tells from the rest."""


class _Rule(NamedTuple):
    """The best of a family of rules that tell the class from one column."""

    errors: int
    log_family_size: float


def for_any_class(
    test: Callable[[Floats, Ints, int], bool], values: Floats, y: Ints, n_columns: int = 1
) -> bool:
    """Whether `test` holds for some class against the rest.

    Each class counts as a further test, so that more classes do not raise more false alarms.
    """
    labels = _classes_to_test(y)
    return any(test(values, (y == k).astype(np.int64), n_columns * len(labels)) for k in labels)


def find_leaks(features: list[Floats], is_category: list[bool], y: Ints) -> Iterator[Leak]:
    labels = _classes_to_test(y)
    for label in labels:
        side = (y == label).astype(np.int64)
        for feature, errors in _leaks(features, is_category, side, len(features) * len(labels)):
            yield Leak(feature, errors, label)


def _classes_to_test(y: Ints) -> range:
    """Return the classes to set against the rest. With two classes, class 1 alone is enough."""
    return range(int(y.max()) + 1) if y.max() > 1 else range(1, 2)


def _leaks(
    features: list[Floats], is_category: list[bool], y: Ints, n_tests: int
) -> Iterator[tuple[int, int]]:
    sample = np.concatenate([_evenly_spaced(np.flatnonzero(y == label)) for label in (0, 1)])
    for number, (values, is_coded) in enumerate(zip(features, is_category, strict=True)):
        if min(rule.errors for rule in _rules(values[sample], y[sample], is_coded)) > SCREENED / 3:
            continue
        rules = _rules(values, y, is_coded)
        if errors := [rule.errors for rule in rules if _is_telling(rule, y, n_tests)]:
            yield number, min(errors)


def zeros_tell_the_class(values: Floats, y: Ints) -> bool:
    """Whether one class is 0 in all its rows, or in nearly all while the other is mostly not 0.

    A loss that is recorded after the outcome is like this. Fisher's exact test rules out chance.
    """
    from scipy.stats import fisher_exact

    counts = np.bincount(2 * y + (values != 0), minlength=4).reshape(2, 2)
    fewer, more = np.sort(counts[:, 1] / counts.sum(axis=1))
    is_lopsided = fewer == 0 or (fewer <= MOST_ERRORS and more >= 0.5)
    return bool(is_lopsided and fisher_exact(counts).pvalue < FALSE_ALARMS)


def follows_values(codes: Floats, y: Ints, n_columns: int) -> bool:
    """Whether rows that share a value nearly always share their class, beyond chance."""
    known = ~np.isnan(codes)
    return _is_telling(_by_value(*_counts(codes[known], y[known])), y[known], n_columns)


def clusters_by_value(codes: Floats, y: Ints, n_columns: int) -> bool:
    """Whether rows that share a value tend to share their class, by a chi-squared test."""
    known = ~np.isnan(codes)
    zeros, ones = (counts[:-1] for counts in _counts(codes[known], y[known]))
    sizes, share = zeros + ones, y[known].mean()
    if not 0 < share < 1:
        return False
    statistic = np.sum((ones - sizes * share) ** 2 / sizes) / (share * (1 - share))
    freedom = len(sizes) - 1
    correlation = (statistic - freedom) / (sizes.sum() - len(sizes))
    is_beyond_chance = chdtrc(freedom, statistic) < FALSE_ALARMS / n_columns
    return bool(correlation >= LEAST_CORRELATION and is_beyond_chance)


def comes_in_stretches(numbers: Floats, y: Ints, n_columns: int) -> bool:
    """Whether numbers that hardly repeat mostly share their class with their neighbours.

    This is Wald and Wolfowitz's test of runs. Weaker evidence is enough if the table is sorted by
    the numbers.
    """
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    _, first = np.unique(known, return_index=True)
    labels = y[is_known][first]
    n, ones = len(labels), int(labels.sum())
    minority = min(ones, n - ones)
    if n <= 0.9 * len(known) or not minority:
        return False
    is_rare = labels == int(ones == minority)
    runs = int(is_rare[0] + (is_rare[1:] > is_rare[:-1]).sum())
    is_sorted = abs(np.sign(np.diff(known)).mean()) > 0.8
    most = MOST_STRETCHES_IF_SORTED if is_sorted else MOST_STRETCHES
    if runs > most * minority * (n - minority + 1) / n:
        return False
    # Fewer runs are rarer still, so `runs` times the chance of exactly this many is an upper bound.
    ways = math.log(runs) + _log_choose(minority - 1, runs - 1)
    ways += _log_choose(n - minority + 1, runs)
    return ways - _log_choose(n, minority) < math.log(FALSE_ALARMS / n_columns)


def _evenly_spaced(rows: Ints) -> Ints:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), SCREENED)).astype(np.int64)]


def _counts(values: Floats, y: Ints) -> tuple[Ints, Ints]:
    """Count the rows of class 0 and of class 1 at each value, in rising order.

    The last count of each class is that of its missing values.
    """
    distinct, position = np.unique(values, return_inverse=True)
    size = len(distinct) + int(not np.isnan(distinct[-1]))
    return np.bincount(position[y == 0], None, size), np.bincount(position[y == 1], None, size)


def _rules(values: Floats, y: Ints, is_category: bool) -> Iterator[_Rule]:
    zeros, ones = _counts(values, y)
    if is_category or len(ones) <= FEW_VALUES:
        yield _by_value(zeros, ones)
    if not is_category:
        yield _by_threshold(zeros, ones)
        # This rule sets one value, such as a fee of 0 or an empty cell, against all the others.
        errors = ones + zeros.sum() - zeros
        yield _Rule(int(min(errors.min(), len(y) - errors.max())), math.log(2 * len(ones)))


def _by_value(zeros: Ints, ones: Ints) -> _Rule:
    n_values, n_positive = len(ones), int((ones > zeros).sum())
    size = math.log(n_values) + _log_choose(n_values, n_positive)
    return _Rule(int(np.minimum(zeros, ones).sum()), size)


def _by_threshold(zeros: Ints, ones: Ints) -> _Rule:
    errors = zeros[:-1].sum() + np.append(0, np.cumsum(ones[:-1] - zeros[:-1]))
    n_known = zeros[:-1].sum() + ones[:-1].sum()
    fewest = min(errors.min(), n_known - errors.max()) + min(zeros[-1], ones[-1])
    return _Rule(int(fewest), math.log(4 * len(ones)))


def _is_telling(rule: _Rule, y: Ints, n_columns: int) -> bool:
    """Whether the rule makes few errors, and fewer than chance could explain."""
    n, minority = len(y), int(min(y.sum(), len(y) - y.sum()))
    if rule.errors > MOST_ERRORS * minority:
        return False
    # This is a union bound on the share of labellings, with this class ratio, that some rule of
    # the family fits so well.
    fitted = rule.log_family_size + math.log(rule.errors + 1) + _log_choose(n, rule.errors)
    return fitted - _log_choose(n, minority) < math.log(FALSE_ALARMS / (3 * n_columns))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
