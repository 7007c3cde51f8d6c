"""The rebalancing rules as a scikit-learn meta-estimator."""

import math
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import check_cv, cross_validate
from sklearn.utils import Tags as SklearnTags
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from algorithms.correction import warn_if_perfect
from algorithms.foreign_models import may_give_posteriors
from algorithms.objectives import ObjectiveChoice, objective_metric
from algorithms.rules import FUNCTIONS, RMT, TIR, Rebalance, RebalanceFunction, RowStrength, TPlugIn
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, check_choice, listed
from simulation_infrastructure.metrics.built_in import Cost
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import Params, Tags
from simulation_infrastructure.routing.facts import RowFacts

_RULES: dict[str, type[TIR | TPlugIn | RMT]] = {"TIR": TIR, "TPlugIn": TPlugIn, "RMT": RMT}


class _GivenPosteriors:
    """A stand-in base that returns its input, so that a rule can be given posteriors directly.

    The user's X then goes only to the estimator, in whatever form it has.
    """

    def predict_proba(self, X: Floats) -> Floats:
        return X


def _lack_of_posteriors(estimator: object) -> InputError:
    return InputError(
        f"RebalancedClassifier needs probabilities, but its estimator {type(estimator).__name__} "
        "has no predict_proba. Wrap the estimator in CalibratedClassifierCV."
    )


class RebalancedClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose posteriors are rebalanced, for any labels and any number of classes.

    Args:
        estimator: A scikit-learn classifier with predict_proba. None is LogisticRegression.
        rule: "TIR", "TPlugIn", "RMT" (two classes only), or a `function` of Rebalance.
        strength: A fixed strength for the rule. None tunes the strength on the training set.
        objective: What tuning optimises. None is gm - imb / 2. A metric of the labels, such as
            "cost(fn=20)", takes `classes_[1]` as the positive class, and "f1(label=late)" names a
            class. A function of (y_true, y_pred) needs the attribute `better`, and gets each label
            as its position in `classes_`.
        row_strength: Scales the strength in each row: "entropy", or a function from the posteriors
            to a factor for each row. Not for RMT.
        inverse: Whether to favour the large classes, by using t(1 - f, w). With None, a tuned rule
            does so if the estimator recalls the minority better than the majority, or if that is
            better for the `objective`. Not for RMT.
        tuner: "algorithm1", the paper's zooming search, or "exact", which tries every distinct set
            of predictions.
        cv: The inner folds, given as for cross_validate, to tune on out-of-fold posteriors. None
            tunes on the estimator's posteriors for its own training rows.

    Attributes:
        estimator_: The fitted clone of `estimator`.
        classes_: The sorted labels, in the order of predict_proba's columns.
        strength_: The strength in use.
        n_features_in_: The number of features that the estimator was fitted on.
        feature_names_in_: The names of those features, if the estimator records them.

    Example:
        >>> import imbsim
        >>> X, y = [[0], [1], [2], [3], [4], [5], [6], [7]], list("aaaaabab")
        >>> "".join(imbsim.RebalancedClassifier(rule="TIR").fit(X, y).predict(X))
        'aaaaabbb'
    """

    _imbsim_tags = Tags(takes_objective=True, distorts_posteriors=True)

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        rule: str | RebalanceFunction = "TIR",
        strength: float | None = None,
        row_strength: RowStrength = None,
        inverse: bool | None = None,
        tuner: str = "algorithm1",
        cv: object = None,
        objective: ObjectiveChoice = None,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.strength = strength
        self.row_strength = row_strength
        self.inverse = inverse
        self.tuner = tuner
        self.cv = cv
        self.objective = objective

    def fit(self, X: object, y: ArrayLike | None) -> Self:
        """Fit on `X`, in any form that the estimator takes, and the labels `y`. Return self."""
        rule, estimator = self._new_rule(), clone(self._estimator)
        if not may_give_posteriors(estimator):
            raise _lack_of_posteriors(estimator)
        if y is None:
            raise InputError("this estimator requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"y has only one class, {classes.item()!r}. Give rows of at least two classes."
            )
        if self.rule == "RMT" and len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported by RMT, but y has {len(classes)} classes."
                " Use the rule TIR or TPlugIn."
            )

        estimator.fit(X, y)
        if not hasattr(estimator, "predict_proba"):
            raise _lack_of_posteriors(estimator)
        if self.cv is None or self.strength is not None:
            posteriors = estimator.predict_proba(X)
            # Logistic regression fits perfectly only where the classes really are separable.
            if self.strength is None and type(estimator) is not LogisticRegression:
                warn_if_perfect(np.asarray(posteriors), labels, stacklevel=3)
        else:
            posteriors, labels = self._out_of_fold(estimator, X, classes[labels], classes)
        shares = np.bincount(labels) / len(labels)
        facts = RowFacts(classes=Classes(tuple(map(str, classes)), tuple(shares.tolist())))
        self._rule = rule._fit_on_base_with(_GivenPosteriors(), posteriors, labels, facts)
        self.estimator_, self.classes_, self.strength_ = estimator, classes, rule.strength_
        return self

    def _out_of_fold(
        self, whole: BaseEstimator, X: object, y: NDArray[np.generic], classes: NDArray[np.generic]
    ) -> tuple[Floats, Ints]:
        """Return the posteriors and classes of the rows that some fold holds out.

        A fold that never saw a row's class gives that class a posterior of 0, which would make gm 0
        at every strength. Such a row gets its posteriors from `whole`, the fit on all rows.
        """
        folds = list(check_cv(self.cv, y, classifier=True).split(X, y))
        fits = cross_validate(
            self._estimator,
            X,
            y,
            cv=folds,
            scoring=lambda *_: 0.0,
            return_estimator=True,
            error_score="raise",
        )
        posteriors, is_held_out = np.zeros((len(y), len(classes))), np.zeros(len(y), np.bool_)
        for fitted, (_, test) in zip(fits["estimator"], folds, strict=True):
            columns = np.searchsorted(classes, fitted.classes_)
            posteriors[np.ix_(test, columns)] = fitted.predict_proba(_safe_indexing(X, test))
            is_held_out[test] = True
            if len(unseen := np.asarray(test)[~np.isin(y[test], fitted.classes_)]):
                posteriors[unseen] = whole.predict_proba(_safe_indexing(X, unseen))
                missing = listed(map(str, np.unique(y[unseen])), "or")
                warnings.warn(
                    f"an inner fold has no training rows of class {missing}, so the rule was tuned "
                    "on some probabilities that are not out of fold",
                    stacklevel=3,
                )
        return posteriors[is_held_out], np.searchsorted(classes, y[is_held_out])

    def predict(self, X: object) -> NDArray[np.generic]:
        """Return the predicted label of each row of `X`."""
        check_is_fitted(self)
        return np.asarray(self.classes_[self._rule.predict(self.estimator_.predict_proba(X))])

    def predict_proba(self, X: object) -> Floats:
        """Return the rebalanced posteriors of `X`, with a column for each of `classes_`."""
        check_is_fitted(self)
        return np.asarray(self._rule.predict_proba(self.estimator_.predict_proba(X)))

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.asarray(self.estimator_.feature_names_in_)

    def uncorrected(self) -> BaseEstimator:
        """Return the plain estimator, which is the reference for ILoss."""
        return self._estimator

    def __sklearn_tags__(self) -> SklearnTags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._estimator).input_tags
        tags.classifier_tags.multi_class = self.rule != "RMT"
        return tags

    @property
    def _estimator(self) -> BaseEstimator:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _require_defined(self, classes: Classes) -> None:
        """Refuse what cannot work in a study, which gives this class no label names or costs."""
        metric = objective_metric(self.objective)
        if classes.costs and isinstance(metric, Cost) and not metric.has_prices:
            raise InputError(
                "RebalancedClassifier cannot read the cost matrix, which its objective needs. Use "
                "TIR, TPlugIn or Rebalance instead."
            )
        self._new_rule()._require_defined(Classes.numbered(classes.shares))

    def _stalling_ratio(self) -> float:
        if self.rule != "RMT":
            return math.inf
        return RMT(strength=self.strength, tuner=self.tuner)._stalling_ratio()

    def _new_rule(self) -> TIR | TPlugIn | RMT | Rebalance:
        options: Params = {
            "strength": self.strength,
            "tuner": self.tuner,
            "objective": self.objective,
        }
        if self.rule == "RMT":
            if self.row_strength is not None or self.inverse is not None:
                raise InputError(
                    "RMT has no row_strength and no inverse. Leave both arguments out, or use the "
                    "rule TIR or TPlugIn."
                )
            return RMT(**options)
        options = {**options, "row_strength": self.row_strength, "inverse": self.inverse}
        if not callable(self.rule):
            check_choice("rule", self.rule, (*_RULES, *FUNCTIONS))
            if self.rule in _RULES:
                return _RULES[self.rule](**options)
        return Rebalance(function=self.rule, **options)
