"""A fitted TableClassifier as a scikit-learn pipeline that loads without imbsim."""

import io
import math
import pickle
import sys
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.utils.multiclass import type_of_target

from algorithms import (
    LR,
    AllNegative,
    AllPositive,
    Firth,
    Prevalence,
    Recalibrate,
    Threshold,
    Tuned,
)
from algorithms.correction import PosteriorCorrection, TrainingCorrection
from algorithms.rules import Rule
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.common.version import PACKAGES
from simulation_infrastructure.planning.frozen_models import Renumbered
from simulation_infrastructure.planning.installed import is_user_module
from simulation_infrastructure.protocols import is_built_in
from simulation_infrastructure.workflows.exported_encoding import exported_encoding

if TYPE_CHECKING:
    from simulation_infrastructure.workflows.table_classifier import TableClassifier

_OR_KEEP = "or pickle the model as it is and install imbsim where the model will run"


def to_sklearn(model: "TableClassifier") -> Pipeline:
    """Convert the model. Its steps are frozen, so that a later `fit` cannot change them."""
    algorithm = model.algorithm
    with located(f"{algorithm} cannot become a scikit-learn pipeline"):
        if not model._has_two_classes:
            steps, decision = _among_many_classes(model)
        elif algorithm.gives_posteriors:
            steps, decision = _posterior_steps(model.estimator_), _decision(model)
        else:
            steps, decision = _score_steps(model), _decision(model)
        encoding = exported_encoding(
            model._schema, model.encoding_, algorithm.form, algorithm.code_columns
        )
    return Pipeline(
        [
            ("encoding", FrozenEstimator(encoding)),
            ("learner", make_pipeline(*steps)),
            ("decision", decision),
        ]
    )


def _is_ours(estimator: object, kinds: type | tuple[type, ...]) -> bool:
    """Whether this is one of the built-in `kinds`, and not a user's subclass of one."""
    return isinstance(estimator, kinds) and is_built_in(type(estimator))


def _without_samplers(estimator: Any) -> Any:
    """Unwrap the learner from samplers, class weights and tuning, which act only in `fit`."""
    while _is_ours(estimator, (TrainingCorrection, Tuned)):
        estimator = estimator.algorithm_ if isinstance(estimator, Tuned) else estimator.base_
    return estimator


def _posterior_steps(estimator: Any) -> list[FunctionTransformer]:
    """Steps that end in the posteriors of the algorithm's classes 0 and 1."""
    estimator = _without_samplers(estimator)
    if _is_ours(estimator, Threshold):
        return _posterior_steps(estimator.base_)
    if not _is_ours(estimator, Recalibrate):
        return [FunctionTransformer(_library_learner(estimator).predict_proba)]
    epsilon = float(np.finfo(float).eps)
    return [
        *_posterior_steps(estimator.base_),
        FunctionTransformer(np.asarray, kw_args={"dtype": "float64"}),
        FunctionTransformer(np.take, kw_args={"indices": [1], "axis": 1}),
        FunctionTransformer(np.clip, kw_args={"a_min": epsilon, "a_max": 1 - epsilon}),
        FunctionTransformer(logit),
        FunctionTransformer(_logistic([[estimator.slope_]], [estimator.intercept_]).predict_proba),
    ]


def _score_steps(model: "TableClassifier") -> list[FunctionTransformer]:
    learner = _library_learner(_without_samplers(model.estimator_))
    if not model.algorithm.gives_scores:
        raise InputError(
            f"it has neither predict_proba nor decision_function. Choose another "
            f"algorithm, {_OR_KEEP}."
        )
    as_column = FunctionTransformer(np.vstack)
    return [FunctionTransformer(learner.decision_function), as_column]


def _library_learner(learner: Any) -> Any:
    """A copy of the fitted learner, or the scikit-learn equivalent of a built-in learner."""
    if _is_ours(learner, (LR, Firth)):
        steps = FunctionTransformer(np.asarray), _logistic(learner.coef_, learner.intercept_)
        return make_pipeline(*steps)
    if _is_ours(learner, (AllNegative, AllPositive, Prevalence)):
        (prior,) = learner.predict_proba(np.zeros((1, 1)))
        constant = DummyClassifier().fit(None, np.arange(len(prior)))
        constant.class_prior_ = prior
        return constant
    if _is_ours(learner, Rule):
        raise InputError(
            f"scikit-learn has no class for the rule {type(learner).__name__}. Take a learner "
            f"with a cut, such as model('Threshold'), {_OR_KEEP}."
        )
    for part in _parts(learner):
        _refuse_unportable(part)
    return pickle.loads(pickle.dumps(learner))


def _logistic(slopes: Any, intercept: Any) -> LogisticRegression:
    logistic = LogisticRegression()
    logistic.coef_, logistic.intercept_ = np.array(slopes), np.array(intercept)
    logistic.classes_ = np.arange(max(2, len(logistic.coef_)))
    logistic.n_features_in_ = logistic.coef_.shape[1]
    return logistic


def _parts(learner: object) -> list[object]:
    """Each object, class and function that a pickle of the learner holds, the learner first."""
    parts: list[object] = []

    class Recorder(pickle.Pickler):
        def reducer_override(self, part: object) -> Any:
            parts.append(part)
            return NotImplemented

    try:
        Recorder(io.BytesIO()).dump(learner)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"its learner holds code that a plain pickle cannot carry, such as a plug-in class "
            f"({error}). Use only classes and functions of installed libraries, {_OR_KEEP}."
        ) from error
    return parts


def _refuse_unportable(part: object) -> None:
    if isinstance(part, Renumbered):
        raise InputError(
            "imbsim translates the labels of the frozen model. Deploy the model that you froze, "
            f"and cut its probabilities at this model's cut_, {_OR_KEEP}."
        )
    code = part if isinstance(part, type | FunctionType) else type(part)
    is_ours = code.__module__.partition(".")[0] in PACKAGES
    if is_ours or is_user_module(sys.modules.get(code.__module__)):
        raise InputError(
            f"its learner needs {code.__name__}, which is {'imbsim' if is_ours else 'a plug-in'}'s "
            f"code. Use only classes and functions of other installed libraries, {_OR_KEEP}."
        )


def _labels(model: "TableClassifier") -> NDArray[Any]:
    classes: NDArray[Any] = model.classes_.copy()
    if type_of_target(classes) not in ("binary", "multiclass"):
        raise InputError(
            f"scikit-learn does not take {classes.tolist()} as labels. Write the target as words "
            "or whole numbers, and compare again."
        )
    return classes


def _among_many_classes(
    model: "TableClassifier",
) -> tuple[list[FunctionTransformer], FrozenEstimator]:
    """The learner's steps, and a last step that takes the most probable class and labels it."""
    learner, places = _without_samplers(model.estimator_), model._places
    if _is_ours(learner, PosteriorCorrection):
        raise InputError(
            "scikit-learn has no step that decides among more than two classes by anything but "
            f"the largest probability. Take a plain learner or a sampler, such as "
            f"model('SMOTE'), {_OR_KEEP}."
        )
    if len(places) < len(model.schema.target.names):
        raise InputError(
            f"its training rows lacked a class of the table. Fit it on every class, {_OR_KEEP}."
        )
    learner, numbers = _library_learner(learner), np.argsort(places)
    if not model.algorithm.gives_posteriors:
        # For a class number x, k * x - k**2 / 2 is largest where k is x.
        steps = [FunctionTransformer(learner.predict), FunctionTransformer(np.vstack)]
        labeller = LinearSVC()
        labeller.coef_, labeller.intercept_ = numbers[:, None] * 1.0, -(numbers**2) / 2
        labeller.n_features_in_ = 1
    elif any(map(_ignores_one_half, _parts(learner))):
        raise InputError(
            f"its learner does not decide by the largest probability. Choose another "
            f"algorithm, {_OR_KEEP}."
        )
    else:
        steps = [
            FunctionTransformer(learner.predict_proba),
            FunctionTransformer(np.asarray, kw_args={"dtype": "float64"}),
            FunctionTransformer(np.clip, kw_args={"a_min": sys.float_info.min, "a_max": 1.0}),
            FunctionTransformer(np.log),
        ]
        # The softmax undoes the logarithm. The intercepts give a tie to the learner's first class.
        labeller = _logistic(np.eye(len(places))[numbers], -1e-14 * numbers)
    labeller.classes_ = _labels(model)
    return steps, FrozenEstimator(labeller)


def _decision(model: "TableClassifier") -> FixedThresholdClassifier:
    """The last step, which applies the cut and gives the table's own labels."""
    classes = _labels(model)
    is_positive = classes == model.positive_class_
    if model.algorithm.gives_posteriors:
        labeller, cut = _posterior_labeller(classes, is_positive), _cut(model)
    else:
        labeller, cut = _score_labeller(classes, is_positive), 0.0
    decision = FixedThresholdClassifier(
        FrozenEstimator(labeller),
        # scikit-learn also flags a score equal to its threshold, and imbsim does not.
        threshold=math.nextafter(cut, math.inf),
        pos_label=classes[is_positive].item(),
    )
    decision.estimator_ = decision.estimator
    return decision


def _cut(model: "TableClassifier") -> float:
    if model.cut is not None:
        return float(model.cut)
    decider = _without_samplers(model.estimator_)
    if hasattr(decider, "factor_"):
        raise InputError(
            "it has a cut for each row, from that row's costs, and a pipeline has one cut. Call "
            "set_params(cut=0.5).to_sklearn() for the probabilities p, and flag a row where "
            f"p * fn > {decider.factor_!r} * (1 - p) * fp, with the row's costs fn and fp."
        )
    if _is_ours(decider, Threshold):
        return float(decider.cut_)
    if model.cut_ != 0.5 or any(map(_ignores_one_half, _parts(decider))):
        raise InputError(
            "its learner does not decide by whether the probability is above one half. Give it a "
            f"cut first, as in set_params(cut=0.5), {_OR_KEEP}."
        )
    return 0.5


def _ignores_one_half(part: object) -> bool:
    """Whether the part decides by its own rule, even if that matched 0.5 on the training rows."""
    if isinstance(part, SVC | NuSVC):
        return hasattr(part, "predict_proba")
    return isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV)


def _posterior_labeller(classes: NDArray[Any], is_positive: NDArray[np.bool_]) -> MLPClassifier:
    """A classifier that puts the posteriors p and 1 - p in the order of the table's labels.

    A network with no hidden layer is the only classifier that passes its input on without
    rounding. Rounding could move tied posteriors to the other side of the cut.
    """
    labeller = MLPClassifier(hidden_layer_sizes=(), activation="identity")
    labeller.coefs_ = [np.array([[0.0, 0.0], np.where(is_positive, 1.0, -1.0)])]
    labeller.intercepts_ = [np.where(is_positive, 0.0, 1.0)]
    labeller.out_activation_, labeller.n_layers_, labeller.n_outputs_ = "identity", 2, 2
    labeller.classes_, labeller.n_features_in_ = classes, 2
    return labeller


def _score_labeller(classes: NDArray[Any], is_positive: NDArray[np.bool_]) -> LinearSVC:
    """A classifier that sets the score's sign, so that the score is larger for `classes[1]`."""
    labeller = LinearSVC()
    labeller.coef_, labeller.intercept_ = np.array([[1.0 if is_positive[1] else -1.0]]), np.zeros(1)
    labeller.classes_, labeller.n_features_in_ = classes, 1
    return labeller
