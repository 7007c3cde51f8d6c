"""A simulation from the user's own table."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dgps.datasets.labelled import LabelledTable, encode_fold, own_frame
from dgps.seeds import Seed
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.designs import Design, Simulation
from simulation_infrastructure.common.errors import InputError, check_integer, check_number, unknown
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import (
    GivesPosteriors,
    Params,
    Remarks,
    Split,
    Supplies,
    built_in,
    offers,
)
from simulation_infrastructure.routing.facts import WEIGHTS
from simulation_infrastructure.routing.handover import fit_with, learns_from_weights

if TYPE_CHECKING:
    import pandas as pd

_OWN_ARGUMENTS = ("data", "truth", "n_train_samples", "n_test_samples", "prevalence")
# A forest gives posteriors of exactly 0 and 1, which no shift of the log-odds would move.
_CLIP = 1e-9


class _Population(NamedTuple):
    X: Floats
    category_columns: tuple[tuple[int, int], ...]
    posterior: Callable[[Floats], Floats]
    p: Floats


@built_in
class FromData:
    """Rows of your own table, with labels drawn afresh from a model of it.

    This is a plasmode simulation: `truth` is fitted once on all the encoded rows, so the true
    posterior is known. The simulation favours learners that are like `truth`. Also, where a
    training set is larger than the table, a flexible learner can learn the table's rows by heart.

    Args:
        data: A path or a data frame.
        target: The column of classes. By default the last.
        truth: A classifier with predict_proba. By default, logistic regression as in LR.
        n_train_samples: The rows of each training set, drawn with replacement. By default, as many
            as the table has.
        n_test_samples: The rows of each test set, drawn in the same way.
        prevalence: The share of class 1, reached by shifting the log-odds. By default no shift.
            Only a table with two classes takes a prevalence.
        **reading: `multiclass`, `drop` and the other options of `compare` for reading a file.
            `groups` and `time` only keep their columns out of the features. With
            `sample_weight`, rows are drawn in proportion to their weights, which `truth` gets too.

    Example:
        >>> import imbsim
        >>> from sklearn.datasets import load_breast_cancer
        >>> frame = load_breast_cancer(as_frame=True).frame
        >>> rarer = imbsim.FromData(frame, target="target", n_train_samples=2000, prevalence=0.05)
        >>> rarer.sample(0)[0].shape, round(rarer.weights[1], 3)
        ((2000, 30), 0.05)
    """

    name = "data"

    def __init__(
        self,
        data: object,
        target: str | int | None = None,
        truth: object = None,
        n_train_samples: int | None = None,
        n_test_samples: int = 2000,
        prevalence: float | None = None,
        **reading: object,
    ) -> None:
        given = self._prepared({"data": data, "target": target, "truth": truth, **reading})
        self.data: LabelledTable = given["data"]
        self.truth: Any = given["truth"]
        self.n_train_samples = len(self.data.y) if n_train_samples is None else n_train_samples
        self.n_test_samples, self.prevalence = n_test_samples, prevalence
        check_integer("n_train_samples", self.n_train_samples, 2)
        check_integer("n_test_samples", n_test_samples, 1)
        if prevalence is not None:
            check_number("prevalence", prevalence, 1e-6, 1 - 1e-6)
            if self.data.n_classes > 2:
                raise InputError(
                    f"prevalence is for two classes, and the table has {self.data.n_classes}. "
                    "Leave out prevalence, or leave out multiclass to get two classes."
                )

    def __repr__(self) -> str:
        return (
            f"FromData(truth={self._truth_name}, n_train_samples={self.n_train_samples}, "
            f"n_test_samples={self.n_test_samples}, prevalence={self.prevalence}) on {self.data!r}"
        )

    @property
    def weights(self) -> tuple[float, ...]:
        """The expected share of each class."""
        if (p := self._population.p).ndim == 2:
            return tuple(map(self._mean, p.T))
        share = self._mean(p)
        return 1 - share, share

    @property
    def n_features(self) -> int:
        """The number of features after the table is encoded."""
        return int(self._population.X.shape[1])

    def sample(self, seed: Seed) -> Split:
        """Draw X_train, X_test, y_train and y_test. The same `seed` gives the same data.

        A seed of None gives fresh data on every call.
        """
        (rows, y), X, train = self._draw(seed), self._population.X, self.n_train_samples
        return X[rows[:train]], X[rows[train:]], y[:train], y[train:]

    def population(self, seed: Seed, n: int) -> tuple[Floats, Floats]:
        """Return the table's encoded rows and their weights.

        If the table has more than `n` rows, `seed` chooses `n` of them at random.
        """
        rows, weights = self._points(seed, n), self.data.sample_weight
        own = np.ones(len(rows)) if weights is None else weights[rows]
        return self._population.X[rows], own / own.sum()

    def true_posterior(self, X: Floats) -> Floats:
        """P(y = 1 given x) for each encoded row of `X`. With more classes, a column for each."""
        return self._population.posterior(X)

    @staticmethod
    def _prepared(params: Params) -> Params:
        from dgps.datasets.reading import read_dataset

        own = {name: value for name, value in params.items() if name in _OWN_ARGUMENTS}
        reading = {k: v for k, v in params.items() if k not in own and v is not None}
        options = inspect.signature(read_dataset).parameters.keys() - {"source", "test", "gap"}
        if "gap" in reading:
            raise InputError(
                "FromData draws each row on its own, so it takes no gap. Leave out gap."
            )
        for name in reading.keys() - options:
            raise unknown("argument of FromData", name, [*_OWN_ARGUMENTS, *sorted(options)])
        if "data" not in own:
            return params
        if isinstance(own.get("truth"), type):
            own["truth"] = own["truth"]()
        if not isinstance(own["data"], LabelledTable):
            return own | {"data": read_dataset(own["data"], **reading)}
        if reading:
            raise InputError(
                f"the table is already read, so {next(iter(reading))} cannot change. "
                "Make a new FromData from the file or the data frame."
            )
        return own

    def _remarks(self) -> Remarks:
        caveat = (
            f"The labels come from {self._truth_name}, which favours learners like it. With a "
            "large training set, a flexible learner can learn the table's "
            f"{len(self.data.y):,} rows by heart."
        )
        understood, warnings = (
            tuple(f"{self.data.name}: {line}" for line in lines)
            for lines in (self.data.understood, self.data.warnings)
        )
        notes = [caveat]
        if self.data.groups is not None or self.data.times is not None:
            notes.append(
                "The columns of groups and times are not used as features or to split the rows: "
                "each row and label is drawn on its own. So the results are for independent rows "
                "that do not change over time. More rows from the same groups will help less "
                "than these results suggest."
            )
        return Remarks(understood, warnings, tuple(notes))

    def _design(self) -> Design:
        return Simulation()

    def _classes(self) -> Classes:
        return self.data.classes(self.weights)

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]:
        columns = self._population.category_columns
        return self.sample(seed), {
            "true_posterior": self.true_posterior,
            "category_columns": columns,
        }

    def _columns(self) -> dict[str, bool]:
        return dict(zip(self.data.columns, self.data.is_category, strict=True))

    def _number_labels(self, labels: Sequence[object]) -> list[int] | None:
        return self.data.number_labels(labels)

    def _merged_classes(self) -> str:
        return self.data.merged_classes

    def _frames(self, seed: int, fold: int, raw: bool) -> "tuple[pd.DataFrame, pd.DataFrame]":
        train, test = np.split(self._draw(seed)[0], [self.n_train_samples])
        return self._frame(train, raw), self._frame(test, raw)

    def _population_frame(self, seed: int, n: int, raw: bool) -> "pd.DataFrame":
        return self._frame(self._points(seed, n), raw)

    def _frame(self, rows: Ints, raw: bool) -> "pd.DataFrame":
        import pandas as pd

        if raw:
            return own_frame(self.data, rows)
        return pd.DataFrame(self._population.X[rows], columns=self.data.scaled_columns)

    def _points(self, seed: Seed, n: int) -> Ints:
        size = len(self.data.y)
        return np.arange(size) if size <= n else np.random.default_rng(seed).choice(size, n, False)

    def _draw(self, seed: Seed) -> tuple[Ints, Ints]:
        """Draw rows of the table, and a new label for each row.

        With the real labels, copies of a row would be in both the training set and the test set.
        """
        random, p = np.random.default_rng(seed), self._population.p
        size, weights = self.n_train_samples + self.n_test_samples, self.data.sample_weight
        if weights is None:
            rows = random.integers(len(p), size=size)
        else:
            rows = random.choice(len(p), size, p=weights / weights.sum())
        # A row's class is the number of classes k above 0 with a draw below P(y >= k).
        tails = p[rows, None] if p.ndim == 1 else p[rows, :0:-1].cumsum(axis=1)
        return rows, (random.random((size, 1)) < tails).sum(axis=1, dtype=np.int64)

    def _mean(self, p: Floats) -> float:
        return float(np.average(p, weights=self.data.sample_weight))

    @property
    def _truth_name(self) -> str:
        truth = self.truth
        return "LR" if truth is None else str(getattr(truth, "name", type(truth).__name__))

    @cached_property
    def _population(self) -> _Population:
        from scipy.optimize import brentq
        from sklearn.base import clone
        from sklearn.linear_model import LogisticRegression

        everyone = np.arange(len(self.data.y))
        X, _, category_columns = encode_fold(self.data, everyone, everyone[:0])
        default = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        model = default if self.truth is None else clone(self.truth, safe=False)
        facts = self.data.training_facts(everyone).only(WEIGHTS)
        if facts.known and not learns_from_weights(model):
            raise InputError(
                f"truth, {self._truth_name}, takes no weights, so its probabilities would ignore "
                "the table's row weights. Give a classifier whose fit takes sample_weight."
            )
        try:
            fit_with(model, X.copy(), self.data.y.copy(), facts)
        except Exception as error:
            raise InputError(
                f"truth, {self.truth!r}, could not be fitted on the encoded rows: {error}. "
                'Give a classifier, as in truth=imbsim.LR() in Python, or truth = { type = "LR" } '
                "in a study file."
            ) from error
        if not offers(model, GivesPosteriors):
            raise InputError(
                f"truth needs predict_proba, and {self._truth_name} has none. Give a classifier "
                "that has this method, or leave out truth to use logistic regression."
            )
        p, shift = _posterior(model, 0.0, X), 0.0
        if (n_columns := p.shape[1] if p.ndim == 2 else 2) != self.data.n_classes:
            raise InputError(
                f"truth, {self._truth_name}, gives probabilities for {n_columns} classes, and the "
                f"table has {self.data.n_classes}. Give a classifier of all the classes."
            )
        if self.prevalence is not None:
            shift = brentq(lambda s: self._mean(_shifted(p, s)) - self.prevalence, -60, 60)
        return _Population(
            X, category_columns, partial(_posterior, model, shift), _shifted(p, shift)
        )


def _posterior(model: GivesPosteriors, shift: float, X: Floats) -> Floats:
    p = np.asarray(model.predict_proba(X), np.float64)
    return _shifted(p[:, 1], shift) if p.shape[1] == 2 else p


def _shifted(p: Floats, shift: float) -> Floats:
    if not shift:
        return p
    clipped = np.clip(p, _CLIP, 1 - _CLIP)
    odds = clipped / (1 - clipped) * math.exp(shift)
    return odds / (1 + odds)
