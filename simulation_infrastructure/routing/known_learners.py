"""The scikit-learn classifiers whose labels follow from their posteriors.

Their `predict` repeats all the work of `predict_proba`, so a study that needs both calls only one.
A subclass may predict in another way, so it never counts as a known learner.
"""

from typing import Any

import numpy as np

from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import PassesPredictionsOn, is_built_in, offers

# These give a tie to the first class, as argmax does.
_VOTERS = {
    "DecisionTreeClassifier",
    "ExtraTreesClassifier",
    "KNeighborsClassifier",
    "RandomForestClassifier",
}
# These decide on their raw scores, whose smallest differences are lost in the posteriors.
_BOOSTERS = {"GradientBoostingClassifier", "HistGradientBoostingClassifier"}
_KNOWN = _VOTERS | _BOOSTERS
_NEAR_TIE = 1e-9


def is_known(kind: type) -> bool:
    """Whether the model is a known learner. Names are compared, to avoid importing scikit-learn."""
    return kind.__name__ in _KNOWN and kind.__module__.startswith("sklearn.")


def known_learner_in(model: Any, n_classes: int) -> Any | None:
    """Return the known learner that makes this fitted model's predictions.

    The result is None if there is no such learner, or if its training set lacked a class.
    """
    while is_built_in(type(model)) and offers(model, PassesPredictionsOn):
        model = model._predictor()
    # Neighbours that are weighted by distance are added up differently in the two methods.
    if is_known(type(model)) and getattr(model, "weights", "uniform") == "uniform":
        return model if np.array_equal(model.classes_, range(n_classes)) else None
    return None


def labels_from(learner: object, posteriors: Floats) -> Ints | None:
    """Derive the known learner's labels from its posteriors, or return None at a near tie.

    Only a booster has such ties, which its own `predict` must then decide.
    """
    if type(learner).__name__ in _BOOSTERS:
        ordered = np.sort(posteriors, axis=1)
        if not np.all(ordered[:, -1] - ordered[:, -2] > _NEAR_TIE):
            return None
    return posteriors.argmax(axis=1)
