"""The two yardsticks: a moved threshold, which every correction has to beat, and the truth."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np

from algorithms.blends import tally
from algorithms.correction import PosteriorCorrection
from algorithms.inputs import require_two_classes
from algorithms.tuning import best_candidate, objective_of
from simulation_infrastructure.errors import InputError, check_choice, check_number
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.protocols import built_in


def _check_cut(cut: float | str, words: tuple[str, ...]) -> None:
    if isinstance(cut, str):
        check_choice("cut", cut, words)
    else:
        check_number("cut", cut, 0, 1)


class _CutStack(NamedTuple):
    cuts: Floats
    unsettled: Bools

    def predict(self, X: Floats) -> tuple[Ints, Floats]:
        return np.greater(X, self.cuts[:, None]).astype(np.int64), X.copy()


@built_in
@dataclass(eq=False)
class Threshold(PosteriorCorrection):
    """The base's posteriors unchanged, with class 1 predicted above a cut.

    Args:
        base: A classifier with predict_proba, or its class. LR by default. It is not changed.
        cv: Tune the cut on out-of-fold posteriors from this many folds.
        random_state: The seed of those folds. A study supplies one.
        cut: "prevalence" (of the training set), a number from 0 to 1, or "tuned" to maximise gm -
            imb / 2.

    Attributes:
        cut_: The cut as a number, after `fit`.

    Example:
        >>> import numpy as np
        >>> X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 0, 1, 0, 1])
        >>> Threshold().fit(X, y).cut_
        0.25
    """

    _: KW_ONLY
    cut: float | str = "prevalence"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_cut(self.cut, ("prevalence", "tuned"))

    def predict(self, X: Floats) -> Ints:
        """For each row of `X`, 1 where the posterior of class 1 is above the cut, else 0."""
        return (self._posteriors(X)[:, 1] > self.cut_).astype(np.int64)

    def predict_proba(self, X: Floats) -> Floats:
        """The base's posteriors for each row of `X`."""
        return self._posteriors(X)

    def _settle(self, X: Floats, y: Ints) -> None:
        require_two_classes("Threshold", self._counts)
        if self.cut == "tuned":
            self.cut_ = _best_cut(self._tuning_posteriors(X, y)[:, 1], y)
        else:
            self.cut_ = self._counts[1] / len(y) if self.cut == "prevalence" else float(self.cut)

    def _fits_stacks(self) -> bool:
        return self._needs_only_posteriors()

    def _fit_stack(self, X: Floats, y: Ints, seeds: Sequence[int]) -> _CutStack:
        counts, _, lacks_a_class = tally(X, y)
        cuts = counts[:, 1] / y.shape[1]
        if self.cut == "tuned":
            for index in np.flatnonzero(~lacks_a_class):
                cuts[index] = _best_cut(X[index], y[index])
        elif self.cut != "prevalence":
            cuts[:] = self.cut
        return _CutStack(cuts, lacks_a_class)


def _best_cut(p: Floats, y: Ints) -> float:
    """Of the cuts between neighbouring posteriors. On a tie, the nearest to one half."""
    distinct = np.unique(p)
    cuts = np.append((distinct[:-1] + distinct[1:]) / 2, 0.5)
    specificity, missed = (
        np.searchsorted(np.sort(p[y == label]), cuts, "right") / np.count_nonzero(y == label)
        for label in (0, 1)
    )
    return best_candidate(cuts, objective_of(np.column_stack([specificity, 1 - missed])), 0.5)


@built_in
@dataclass(eq=False)
class Bayes:
    """The DGP's true posterior, with class 1 predicted above `cut`.

    No algorithm has a better expected brier or log_loss. On a metric of the labels, such as
    gm or f1, another cut can beat it.

    Args:
        cut: A number from 0 to 1, or "prevalence" (of the training set). One half is best for
            accuracy, and "prevalence" for the mean of the two recalls.
        true_posterior: A function from X to P(y = 1) for each row. A study supplies the DGP's.

    Attributes:
        cut_: The cut as a number, after `fit`.
    """

    cut: float | str = 0.5
    _: KW_ONLY
    true_posterior: Callable[[Floats], Floats] | None = None

    name = "Bayes"

    def __post_init__(self) -> None:
        _check_cut(self.cut, ("prevalence",))

    def fit(self, X: Floats, y: Ints) -> Self:
        """Fix the cut, from the labels `y` if it is the prevalence. `X` is not used."""
        self.cut_ = float(np.mean(y) if self.cut == "prevalence" else self.cut)
        return self

    def predict(self, X: Floats) -> Ints:
        """For each row of `X`, 1 where the posterior of class 1 is above the cut, else 0."""
        return (self.predict_proba(X)[:, 1] > self.cut_).astype(np.int64)

    def predict_proba(self, X: Floats) -> Floats:
        """The posteriors, with a row for each row of `X` and a column for each class."""
        if self.true_posterior is None:
            raise InputError("Bayes needs true_posterior. A study passes it the DGP's.")
        p = np.asarray(self.true_posterior(X.copy()), dtype=np.float64)
        return np.column_stack([1 - p, p])

    def uncorrected(self) -> Self:
        """Itself, since it corrects nothing. Its ILoss is 0."""
        return self
