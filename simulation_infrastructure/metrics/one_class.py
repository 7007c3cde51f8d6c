"""A metric of one class against the rest, as in recall(label=late)."""

import re

from simulation_infrastructure.common.calls import value_of
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError, located
from simulation_infrastructure.metrics.cases import Cases, Confusion
from simulation_infrastructure.metrics.metric import ConfusionMetric, Metric
from simulation_infrastructure.metrics.predictions import Predictions
from simulation_infrastructure.numerics import Floats

_SHARED = (
    *("family", "needs", "better", "largest_difference"),
    *("only_ranks", "pools_fold_ranks", "is_clipped", "why_no_goal"),
)


def of_one_class(whole: Metric, typed: str) -> Metric:
    """Restrict a metric to one class. `typed` is the label as the user wrote it, perhaps quoted."""
    if not whole.takes_label:
        raise InputError(
            f"{whole.name} takes no label. The metrics that take one are precision and recall "
            "(without a capacity or a floor), f1, fbeta, auc, average_precision, "
            "calibration_intercept and calibration_slope."
        )
    label = unquoted if isinstance(unquoted := value_of(typed), str) else typed
    return (ConfusionOfClass if isinstance(whole, ConfusionMetric) else OfClass)(whole, label)


class OfClass(Metric):
    def __init__(self, whole: Metric, label: str) -> None:
        self.whole, self.label = whole, label
        super().__init__(self._with_label(whole.name))
        vars(self).update({name: getattr(whole, name) for name in _SHARED})
        self.meaning = f"{whole.name} of class {label}"
        if whole.is_against_class_0:
            self.with_more_classes = "measured against the first class, in a multinomial model"
        self.unbiased_from = whole.unbiased_from

    def _with_label(self, name: str) -> str:
        label = self.label if re.fullmatch(r"[\w.+-]+", self.label) else repr(self.label)
        return f"{name[:-1]},label={label})" if name.endswith(")") else f"{name}(label={label})"

    @property
    def column(self) -> str:
        return self._with_label(self.whole.column)

    @property
    def number(self) -> int:
        return self.classes.number(self.label)

    def require_defined(self, classes: Classes) -> None:
        with located(self.name):
            number = classes.number(self.label)
        if number == 0 and len(classes) > 2 and self.whole.is_against_class_0:
            raise InputError(
                f"{self.name} has no meaning, because the other classes are measured against "
                f"class {classes.names[0]}. Name another class, such as label={classes.names[1]}."
            )

    def compute(self, predictions: Predictions) -> Floats:
        return self.whole.compute_for(predictions, self.number)

    def notes(self, cases: Cases) -> list[str]:
        notes = self.whole.notes(cases.one_class(self.number))
        return [note.replace(self.whole.name, self.name) for note in notes]

    def scale(self) -> float:
        return self.whole.scale()


class ConfusionOfClass(OfClass, ConfusionMetric):
    def of(self, confusion: Confusion) -> Floats:
        assert isinstance(self.whole, ConfusionMetric)
        return self.whole.of(confusion.one_class(self.number))
