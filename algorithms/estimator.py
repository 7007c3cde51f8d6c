"""The rebalancing rules as a scikit-learn meta-estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from algorithms.rules import FUNCTIONS, RMT, TIR, Rebalance, TPlugIn
from simulation_infrastructure.errors import InputError, check_choice
from simulation_infrastructure.numerics import Floats

_RULES = {"TIR": TIR, "TPlugIn": TPlugIn, "RMT": RMT}


class _GivenPosteriors:
    """Lets a rule take posteriors in the place of features, so X reaches the estimator as it is."""

    def predict_proba(self, X: Floats) -> Floats:
        return X


class RebalancedClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose posteriors are rebalanced, for any labels and any number of classes.

    `estimator` is LogisticRegression by default. `rule` is "TIR", "TPlugIn", "RMT" (two classes
    only), or a `function` of Rebalance. `cv` is as in cross_val_predict, and tunes on out-of-fold
    posteriors. The other arguments are the rules'. After `fit`, `strength_` is the one in use.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Any = "TIR",
        strength: float | None = None,
        row_strength: Any = None,
        inverse: bool | None = None,
        tuner: str = "algorithm1",
        cv: Any = None,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.strength = strength
        self.row_strength = row_strength
        self.inverse = inverse
        self.tuner = tuner
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        rule, estimator = self._new_rule(), clone(self._estimator)
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{type(estimator).__name__} has no predict_proba. "
                "Wrap it in CalibratedClassifierCV."
            )
        if y is None:
            raise InputError("this estimator requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}, and a rule needs two.")
        if self.rule == "RMT" and len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported by RMT, but y has {len(classes)} classes."
            )

        estimator.fit(X, y)
        if self.cv is None or self.strength is not None:
            posteriors = estimator.predict_proba(X)
        else:
            posteriors = cross_val_predict(estimator, X, y, cv=self.cv, method="predict_proba")
        self._rule = rule.fit_on_base(_GivenPosteriors(), posteriors, labels)
        self.estimator_, self.classes_, self.strength_ = estimator, classes, rule.strength_
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.classes_[self._rule.predict(self.estimator_.predict_proba(X))]

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._rule.predict_proba(self.estimator_.predict_proba(X)))

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def uncorrected(self) -> Any:
        return self._estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._estimator).input_tags
        tags.classifier_tags.multi_class = self.rule != "RMT"
        return tags

    @property
    def _estimator(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    def _new_rule(self) -> Any:
        options: dict[str, Any] = {"strength": self.strength, "tuner": self.tuner}
        if self.rule == "RMT":
            if self.row_strength is not None or self.inverse is not None:
                raise InputError("RMT has no row_strength or inverse. Leave them as None.")
            return RMT(**options)
        options |= {"row_strength": self.row_strength, "inverse": self.inverse}
        if not callable(self.rule):
            check_choice("rule", self.rule, (*_RULES, *FUNCTIONS))
            if self.rule in _RULES:
                return _RULES[self.rule](**options)
        return Rebalance(function=self.rule, **options)
