"""The saved model: a scikit-learn classifier that reads, encodes and classifies new rows."""

import math
import pickle
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from dgps.datasets.columns.encoding import UNSEEN_CODE, Encoding, indicator_names, numbers_with_gaps
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.formats.raw_table import RawTable, shown
from dgps.datasets.labelled import as_frame
from simulation_infrastructure.common.errors import InputError, check_number, first_few, located
from simulation_infrastructure.compat.saved_models import updated
from simulation_infrastructure.executors.shipping import dumps_with_code, user_modules
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.planning.building import Builder
from simulation_infrastructure.planning.global_random import Guard
from simulation_infrastructure.planning.recipes import Recipe
from simulation_infrastructure.planning.seeds import algorithm_seed, fit_key
from simulation_infrastructure.planning.table_forms import Form, with_codes
from simulation_infrastructure.protocols import use_libraries
from simulation_infrastructure.replicates.outputs import (
    checked_labels,
    checked_posteriors,
    posteriors_from,
    scores_from,
)
from simulation_infrastructure.routing.facts import AMOUNTS, NO_FACTS, RowFacts
from simulation_infrastructure.routing.handover import (
    fit_with,
    learns_from_weights,
    predict_with,
    predicts_with_facts,
    wanted_by,
)
from simulation_infrastructure.workflows.new_rows import as_table, as_weights

Rows = pd.DataFrame | ArrayLike


@dataclass(frozen=True, eq=False, repr=False)
class Algorithm:
    """One algorithm of a comparison, before it is fitted."""

    name: str
    recipe: Recipe
    form: Form
    on_libraries: bool
    gives_posteriors: bool
    gives_scores: bool
    code_columns: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, _: object) -> Self:
        """Share this object, which never changes: each fit builds its own estimator from it."""
        return self


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted model that predicts the labels of new rows. `Results.model` makes it.

        model = imbsim.compare("claims.csv", target="fraud", goal="cost(fn=20)").model()
        model.predict(new_claims)

    The new rows need the same columns as the table that `compare` read.

    Args:
        algorithm: The algorithm to fit.
        schema: How the table's columns were read.
        cut: Predict the positive class where its posterior is above this. By default, the
            algorithm decides. A cut needs two classes.
        random_state: The seed, which works like a study's `seed`. None is a fixed seed too.

    Attributes:
        classes_: The labels, sorted. The columns of `predict_proba` are in this order.
        positive_class_: Of two classes, the label of the class of interest.
        feature_names_in_: The columns that are used, in the order that an array needs.
        n_features_in_: The number of those columns.
        estimator_: The fitted algorithm. It numbers the classes from 0. With two classes, the
            positive class is 1.
        encoding_: The medians, scales and categories that were learnt.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        schema: Schema,
        *,
        cut: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.schema = schema
        self.cut = cut
        self.random_state = random_state

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the encoding and the algorithm again, on these rows only.

        Args:
            X: A data frame with the table's columns, or an array of its features.
            y: The table's labels. With two classes, any other two labels work too. With more,
                so do the numbers from 0. Rows with no label are left out.
            sample_weight: How many cases each row stands for. Only the ratios of the weights
                matter, and rows of weight 0 are left out.
        """
        with located("X"):
            table = as_table(X)
            schema = self.schema.widened(table)
            features = schema.read(table)
        check_consistent_length(features, y)
        numbers, names = (
            self._read_two_classes(y) if self._has_two_classes else self._read_many_classes(y)
        )
        weights = None if sample_weight is None else as_weights(sample_weight, len(numbers))
        rows = np.flatnonzero(~np.isnan(numbers) & (weights is None or weights > 0))
        facts = RowFacts(weights).take(rows).with_mean_weight_1()
        if weights is not None or schema.costs:
            unfitted = Builder(self.algorithm.recipe).build(0, {})
            facts = replace(facts, amounts=self._costs(unfitted, table, rows))
            if weights is not None and not learns_from_weights(unfitted):
                warnings.warn(
                    f"the learner of {self.algorithm} takes no weights, so it is fitted without "
                    "sample_weight",
                    stacklevel=2,
                )
        return self._learn(schema, features[rows], numbers[rows].astype(np.int64), names, facts)

    @property
    def cut_(self) -> float | None:
        """The posterior above which the positive class is predicted, or None if no cut decides."""
        check_is_fitted(self, "estimator_")
        self._check_cut()
        return self._algorithms_cut if self.cut is None else self.cut

    @cut_.setter
    def cut_(self, cut: float | None) -> None:
        self.cut = cut

    def predict(self, X: Rows) -> NDArray[Any]:
        """Predict the label of each row. With costs for each row, `X` needs the cost columns."""
        decided = self._decide(X)
        return np.asarray(self.classes_[self._places[decided]])

    @available_if(lambda self: self.algorithm.gives_posteriors)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Rows) -> Floats:
        """The posteriors, with a row for each row of `X` and a column for each of `classes_`."""
        p = self._posterior(self._inputs(X))
        by_number = np.column_stack([1 - p, p]) if p.ndim == 1 else p
        return by_number[:, np.argsort(self._places)]

    @available_if(lambda self: self.algorithm.gives_scores)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Rows) -> Floats:
        """A score for each row, larger for `classes_[1]`. It is for models with no posteriors."""
        inputs = self._inputs(X)
        return scores_from(self.estimator_, inputs) * (1 if self._places[1] else -1)

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on `X`, with the classes of `y` grouped as they are in `fit`.

        Args:
            X: The rows, in any form that `fit` takes.
            y: The true labels.
            sample_weight: A weight for each row.
        """
        predicted, labels = self._decide(X), column_or_1d(y)
        numbers = _positions(labels, self.classes_[self._places].tolist())
        if np.isnan(numbers).any():
            numbers = self._read_labels(labels)
            if not self._has_two_classes:  # The fit may have lacked some of the table's classes.
                predicted = self._read_labels(self.classes_[self._places]).astype(int)[predicted]
        known = ~np.isnan(numbers)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(numbers[known], predicted[known], sample_weight=weights))

    def to_sklearn(self) -> Pipeline:
        """The same fitted model as a scikit-learn pipeline, which loads without imbsim.

        The pipeline takes a data frame of numbers and categories. A model that cannot be
        converted raises an InputError, which says why and what to do.
        """
        from simulation_infrastructure.workflows.exporting import to_sklearn

        check_is_fitted(self, "estimator_")
        self._check_cut()
        return to_sklearn(self)

    def __getstate__(self) -> dict[str, bytes]:
        """Pack the code of the user's classes too, because another process may not find it."""
        return {"packed": dumps_with_code(super().__getstate__(), user_modules())}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        super().__setstate__(updated(pickle.loads(state["packed"])))

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self._has_two_classes
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @property
    def _has_two_classes(self) -> bool:
        return len(self.schema.target.names) == 2

    def _learn(
        self,
        schema: Schema,
        features: Floats,
        y: Ints,
        names: tuple[object, ...],
        facts: RowFacts = NO_FACTS,
    ) -> Self:
        """Fit the encoding and the algorithm. `y` holds class numbers, and `names` their labels."""
        seen, y = np.unique(y, return_inverse=True)
        if len(seen) < 2:
            wanted = "both" if self._has_two_classes else "at least two"
            raise InputError(f"y has only one class. Give rows of {wanted} classes.")
        classes = schema.target.classes(np.ones(len(names))).only(seen.tolist())
        if not classes.are_only_numbered:
            facts = replace(facts, classes=replace(facts, classes=classes).classes_of(y))
        names = tuple(names[k] for k in seen)
        self._check_cut()
        is_category = np.array([known.kind == "categorical" for known in schema.features])
        self._schema = schema
        indicated = numbers_with_gaps(features, is_category) if schema.adds_indicators else ()
        self.encoding_ = Encoding.learn(features, is_category, np.ones_like(is_category), indicated)
        self.classes_ = np.sort(pd.Series(names).to_numpy())
        # For each of the algorithm's class numbers, the place of its label in `classes_`.
        self._places = np.argsort(np.argsort(pd.Series(names).to_numpy()))
        if self._has_two_classes:
            self.positive_class_ = names[1]
        self.feature_names_in_ = np.array(schema.names, object)
        self.n_features_in_ = len(schema.names)
        builder, key = Builder(self.algorithm.recipe), fit_key(self.random_state, 0, 0)
        work = partial(self._fit_algorithm, builder, key, features, y, facts)
        Guard(builder.recipe).call(algorithm_seed(key, builder.stream), work)
        return self

    def _fit_algorithm(
        self, builder: Builder, key: int, features: Floats, y: Ints, facts: RowFacts
    ) -> None:
        is_encoded = self.algorithm.form == "encoded"
        supplies = {"category_columns": self.encoding_.category_columns} if is_encoded else {}
        estimator = builder.build(key, supplies)
        if self.algorithm.on_libraries:
            use_libraries(estimator)
        fit_with(estimator, self._encoded(features), y.copy(), facts)
        self.estimator_ = estimator
        self._algorithms_cut = self._own_cut(features, facts)

    def _check_cut(self) -> None:
        """Refuse a bad `cut`. Each use checks it, since `set_params` can change it after `fit`."""
        if self.cut is not None:
            if not self._has_two_classes:
                raise InputError(
                    f"a cut decides between two classes, and there are "
                    f"{len(self.schema.target.names)}. Leave cut at None, and decide by "
                    "predict_proba if you need a rule of your own."
                )
            # To flag the rows whose posterior is 0 too, a cut must lie just under 0.
            if self.cut != math.nextafter(0, -1):
                check_number("cut", self.cut, 0, 1)
            if not self.algorithm.gives_posteriors:
                raise InputError(f"{self.algorithm} has no probabilities to cut. Leave cut unset.")

    def _own_cut(self, features: Floats, facts: RowFacts) -> float | None:
        """The algorithm's own cut, or None if that cut does not give its training predictions."""
        cut = getattr(self.estimator_, "cut_", 0.5)
        if cut is None or not (self._has_two_classes and self.algorithm.gives_posteriors):
            return None
        labels = checked_labels(
            predict_with(self.estimator_, self._encoded(features), facts), len(features)
        )
        p = self._posterior(self._encoded(features))
        return float(cut) if np.array_equal(labels, p > cut) else None

    def _read_two_classes(self, y: ArrayLike) -> tuple[Floats, tuple[object, ...]]:
        """Read two classes: 1, 0 or NaN for each row, and the labels of classes 0 and 1."""
        labels, target = pd.Series(column_or_1d(y)), self.schema.target
        counts = labels.value_counts()
        if len(counts) != 2 or (target.blank_is_class and labels.hasnans):
            return self._read_labels(labels.to_numpy()), target.names
        common, rare = counts.index.tolist()
        if target.names[1] in (common, rare) and target.names[0] in (common, rare):
            is_rare_positive = rare == target.names[1]
        else:
            try:
                sides = self._read_labels(np.array([common, rare], object)).tolist()
            except InputError:
                sides = []
            # scikit-learn's wrappers renumber the classes. Then only their sizes tell them apart.
            is_rare_positive = sides == [0, 1] or (sides != [1, 0] and target.positive_is_rarer)
        names = (common, rare) if is_rare_positive else (rare, common)
        return labels.map({names[0]: 0.0, names[1]: 1.0}).to_numpy(np.float64), names

    def _read_many_classes(self, y: ArrayLike) -> tuple[Floats, tuple[object, ...]]:
        """Read more than two classes: a class number or NaN for each row, and the labels."""
        labels, names = column_or_1d(y), self.schema.target.names
        try:
            return self._read_labels(labels), names
        except InputError:
            if set(labels.tolist()) != set(range(len(names))):
                raise
        # scikit-learn's wrappers number the labels from 0, in sorted order.
        places = np.argsort(np.argsort(pd.Series(names).to_numpy())).tolist()
        return _positions(labels, places), tuple(places)

    def _read_labels(self, y: NDArray[Any]) -> Floats:
        return self.schema.target.read(read_frame(pd.DataFrame({"y": y})).columns[0])

    def _inputs(self, X: Rows) -> Any:
        check_is_fitted(self, "estimator_")
        with located("X"):
            features = self._schema.read(as_table(X))
        is_unseen = (features == UNSEEN_CODE) & self.encoding_.is_category
        is_all_new = is_unseen.any(axis=0) & (is_unseen | np.isnan(features)).all(axis=0)
        for known in (self._schema.features[j] for j in np.flatnonzero(is_all_new)):
            examples = first_few((shown(texts[0]) for texts in known.spellings), 5)
            warnings.warn(
                f"X: no value of column {known.name or known.number!r} is a category of the "
                f"training table, so the model cannot use that column. The known categories are "
                f"{examples}.",
                stacklevel=3,
            )
        return self._encoded(features)

    def _encoded(self, features: Floats) -> Any:
        """Encode the features as the algorithm got them in the comparison: an array or a frame."""
        form, names = self.algorithm.form, list(self._schema.names)
        if form == "raw":
            categories = [
                [texts[0] for texts in known.spellings] for known in self._schema.features
            ]
            return as_frame(features, names, categories)
        X = np.ascontiguousarray(self.encoding_.apply(features))
        if form == "encoded":
            return X
        scaled = pd.DataFrame(X, columns=names + indicator_names(names, self.encoding_.indicated))
        raw = pd.DataFrame(features, columns=names)
        return with_codes(scaled, raw, self.algorithm.code_columns)

    def _posterior(self, inputs: Floats) -> Floats:
        return checked_posteriors(posteriors_from(self.estimator_, inputs, len(self.classes_)))

    def _costs(self, model: object, table: RawTable, rows: Ints) -> dict[str, Floats] | None:
        """Read the cost columns of these rows, or return None if the model uses no costs."""
        if not self.schema.costs or not wanted_by(model) & AMOUNTS:
            return None
        with located("X"):
            return self.schema.read_costs(table, rows)

    def _decide(self, X: Rows) -> Ints:
        inputs = self._inputs(X)
        self._check_cut()
        if self.cut is not None:
            return (self._posterior(inputs) > self.cut).astype(np.int64)
        facts = NO_FACTS
        may_read_costs = self._algorithms_cut is None and self.schema.costs
        if may_read_costs and predicts_with_facts(self.estimator_.__class__):
            costs = self._costs(self.estimator_, as_table(X), np.arange(len(inputs)))
            facts = RowFacts(amounts=costs)
        predicted = predict_with(self.estimator_, inputs, facts)
        return checked_labels(predicted, len(inputs), len(self.classes_))


def _positions(labels: NDArray[Any], known: list[object]) -> Floats:
    """The position of each label among those known, or NaN."""
    places = {label: place for place, label in enumerate(known)}
    return np.array([places.get(label, np.nan) for label in labels.tolist()], np.float64)
