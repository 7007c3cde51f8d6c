"""The metrics by name: what each needs, and which way is better."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from simulation_infrastructure.common.errors import InputError, check_number, located, unknown
from simulation_infrastructure.metrics import counts
from simulation_infrastructure.metrics.spelling import meant
from simulation_infrastructure.numerics import Floats

DEFAULT_METRICS = ("precision", "recall", "f1", "gm", "imb", "iloss")

MetricChoice = str | Callable[..., object] | Iterable[object]
"""Names and functions: one, a list, or names with commas between."""

# What a metric is computed from.
COUNTS, POSTERIORS, TRUTH, FIT, TRIAL = "counts", "posteriors", "truth", "fit", "trial"

_RANKING = ("auc", "average_precision")


@dataclass(frozen=True)
class Metric:
    name: str
    needs: str
    better: str | float | None
    """The word higher or lower, the ideal value, or None where it is not known."""
    meaning: str = ""
    arguments: Mapping[str, float] = field(default_factory=dict)
    function: Callable[..., float] | None = None
    """A user's own."""
    family: str = ""
    """The built-in quantity, whatever its alias and arguments. Empty for a user's own."""

    @property
    def column(self) -> str:
        """The name under which it is measured and stored, which its aliases share."""
        return self.name if self.arguments or not self.family else self.family

    @property
    def origin(self) -> str:
        """The name of a user's function, which all the keys that it returns share."""
        return self.function.__name__ if self.function else self.name

    @property
    def only_ranks(self) -> bool:
        """The order of the rows is all it reads, so any score will do, but only within one fit."""
        return self.family in _RANKING

    @property
    def needs_posteriors(self) -> bool:
        return self.needs in (POSTERIORS, TRUTH)


# These names are taken: no function or grid factor of a user's can have one. The list is closed.
CORE = {
    metric.name: replace(metric, family=metric.name)
    for metric in (
        Metric("precision", COUNTS, "higher", "TP / (TP + FP)"),
        Metric("recall", COUNTS, "higher", "TP / (TP + FN)"),
        Metric("f1", COUNTS, "higher", "2TP / (2TP + FP + FN)"),
        Metric("precision_0", COUNTS, "higher", "precision of class 0"),
        Metric("recall_0", COUNTS, "higher", "recall of class 0"),
        Metric("f1_0", COUNTS, "higher", "F1 of class 0"),
        Metric("accuracy", COUNTS, "higher", "share of rows predicted right"),
        Metric("gm", COUNTS, "higher", "geometric mean of the two recalls"),
        Metric("am", COUNTS, "higher", "arithmetic mean of the two recalls"),
        Metric("imb", COUNTS, "lower", "gap between the two recalls"),
        Metric("mcc", COUNTS, "higher", "Matthews correlation coefficient"),
        Metric("cost", COUNTS, "lower", "(fp * FP + fn * FN) / n", {"fp": 1.0, "fn": 1.0}),
        Metric("iloss", POSTERIORS, "lower", "bits of certainty lost by the correction"),
        Metric("auc", POSTERIORS, "higher", "area under the ROC curve"),
        Metric("average_precision", POSTERIORS, "higher", "area under the precision-recall steps"),
        Metric("brier", POSTERIORS, "lower", "mean squared error of the posterior"),
        Metric("log_loss", POSTERIORS, "lower", "mean negative log likelihood"),
        Metric("calibration_intercept", POSTERIORS, 0.0, "shift that calibrates the logits"),
        Metric("calibration_slope", POSTERIORS, 1.0, "slope of y on the logits"),
        Metric("net_benefit", POSTERIORS, "higher", "TP/n - FP/n * t/(1 - t)", {"t": 0.5}),
        Metric("proba_error", TRUTH, "lower", "root mean squared gap to the true posterior"),
        Metric("fit_seconds", FIT, "lower", "time to fit, base included"),
    )
}


def _alias(name: str, family: str) -> Metric:
    return replace(CORE[family], name=name, meaning=f"{family}: {CORE[family].meaning}")


# Any other name goes here. Users' programs and stored runs may hold it already, so it gives way
# to a function, a grid factor or a stored column of theirs, and is never stored unasked.
_YIELDING = (
    _alias("sensitivity", "recall"),
    _alias("specificity", "recall_0"),
    _alias("ppv", "precision"),
    _alias("npv", "precision_0"),
    _alias("balanced_accuracy", "am"),
    _alias("roc_auc", "auc"),
    _alias("pr_auc", "average_precision"),
    Metric("mape", TRUTH, "lower", "mean absolute gap to the true posterior"),
    Metric("oe_ratio", POSTERIORS, 1.0, "observed over expected positives"),
)

BUILT_IN = CORE | {m.name: replace(m, family=m.family or m.name) for m in _YIELDING}

# Columns of the stored rows and of the data frames, which a user's metric cannot take.
RESERVED = (
    *("scenario", "replicate", "algorithm", "n_training", "first_class_weight"),
    *("train_prevalence", "test_prevalence", "tp", "fp", "fn", "tn", "error", "warnings"),
    *("precision_1", "recall_1", "f1_1", "machine-failure"),
)


def count_formula(metric: Metric) -> Callable[..., Floats]:
    formula: Callable[..., Floats] = getattr(counts, metric.family)
    return formula


def measured_as(metrics: Iterable[Metric]) -> tuple[Metric, ...]:
    """What is computed and stored for these: each quantity once, and under no alias."""
    by_column = {m.column: m if m.name == m.column else BUILT_IN[m.column] for m in metrics}
    return tuple(by_column.values())


def find_metric(name: object, metrics: Sequence[Metric]) -> Metric:
    """The one of `metrics` that has this name, or that is the same quantity under another."""
    (wanted,) = resolve_metrics([name], metrics)
    same = [metric for metric in metrics if metric.column == wanted.column]
    if not same:
        listed = ", ".join(metric.name for metric in metrics)
        raise InputError(f"{name} is not among the metrics, which are {listed}.")
    return wanted if wanted in same else same[0]


def split_list(text: str) -> list[str]:
    """Split "gm,cost(fp=1,fn=5)" at the commas outside brackets."""
    return [part.strip() for part in re.split(r",(?![^()]*\))", text) if part.strip()]


def resolve_metrics(wanted: object, known: Iterable[Metric] = ()) -> tuple[Metric, ...]:
    """From a name or a function, or several. `known` holds users' metrics that may be named."""
    by_name = {metric.name: metric for metric in known}
    items = split_list(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(items, Iterable):
        items = [items]
    metrics = tuple(_resolve(item, by_name) for item in items)
    if not metrics:
        raise InputError("metrics is empty. Name at least one, such as 'gm'.")
    names = [metric.name for metric in metrics]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the metric {name!r} is listed twice. Remove or rename one.")
    return metrics


def _resolve(item: object, known: Mapping[str, Metric]) -> Metric:
    if isinstance(item, Metric):
        return item
    if callable(item):
        return _from_function(item)
    if not isinstance(item, str):
        raise InputError(f"a metric must be a name or a function, got {item!r}.")
    if item in known:
        return known[item]
    family, bracket, rest = item.replace(" ", "").partition("(")
    if family.lower() not in BUILT_IN:
        raise unknown("metric", item, [*known, *BUILT_IN], meant)
    metric = BUILT_IN[family.lower()]
    if (own := known.get(metric.name)) and not (own.family or bracket):
        return own
    if not (bracket or metric.arguments):
        return metric
    with located(f"metric {item!r}"):
        return _with_arguments(metric, rest.removesuffix(")"))


def _with_arguments(metric: Metric, text: str) -> Metric:
    arguments = dict(metric.arguments)
    for pair in filter(None, text.split(",")):
        key, _, value = pair.partition("=")
        if key not in arguments:
            raise unknown("argument", key, arguments)
        try:
            arguments[key] = float(value)
        except ValueError:
            raise InputError(f"{key} must be a number, got {value!r}.") from None
        if key == "t":
            check_number(key, arguments[key], 0, 1, "()")
        else:
            check_number(key, arguments[key], 0, math.inf, "[)")
    listed = ",".join(f"{key}={value:.12g}" for key, value in arguments.items())
    return replace(
        metric, name=f"{metric.name}({listed})" if text else metric.name, arguments=arguments
    )


def wants_posteriors(function: Callable[..., object]) -> bool:
    """A function is given posteriors, not labels, where its second parameter's name says so."""
    second = list(inspect.signature(function).parameters)[1]
    return bool(re.search("^p$|^p_|^phat|prob|score|risk|posterior", second, re.IGNORECASE))


def _from_function(function: Callable[..., float]) -> Metric:
    name = getattr(function, "__name__", "<lambda>")
    if name == "<lambda>":
        raise InputError(f"the metric {function!r} has no name. Define it with def.")
    if name in CORE or name in RESERVED:
        raise InputError(
            f"the name {name!r} is taken. For the built-in metric, give the name as text; "
            "for another, rename the function."
        )
    needs, better = _needs(function), getattr(function, "better", None)
    if needs == TRIAL and isinstance(better, Mapping):
        better = None
    meaning = (inspect.getdoc(function) or "").partition("\n")[0]
    return Metric(name, needs, _direction(f"{name}.better", better), meaning, function=function)


def _needs(function: Callable[..., float]) -> str:
    with suppress(TypeError, ValueError, IndexError):
        signature = inspect.signature(function)
        try:
            signature.bind(None, None)
        except TypeError:
            signature.bind(None)
            return TRIAL
        return POSTERIORS if wants_posteriors(function) else FIT
    raise InputError(
        f"the metric {function.__name__} must take (y_true, y_pred) or (y_true, y_proba), "
        "or one Trial."
    )


def _direction(title: str, better: object) -> str | float | None:
    if isinstance(better, numbers.Real) and math.isfinite(better):
        return float(better)
    if better is None or (isinstance(better, str) and better in ("higher", "lower")):
        return better
    raise InputError(f"{title} must be 'higher', 'lower' or a number, got {better!r}.")


def metrics_of_keys(metric: Metric, returned: Sequence[str]) -> list[Metric]:
    """Those of a function of a Trial: what it has returned, and what its `better` names."""
    origin, better = metric.origin, getattr(metric.function, "better", None)
    by_key = {str(key): way for key, way in better.items()} if isinstance(better, Mapping) else {}
    usual = None if isinstance(better, Mapping) else better
    keys = list(dict.fromkeys([*returned, *by_key])) or [origin]
    for key in keys:
        if key in CORE or key in RESERVED or not key.strip():
            raise InputError(
                f"the metric {origin} has the key {key!r}, a name that is taken or blank. "
                "Rename the key."
            )
    ways = (_direction(f"{origin}.better[{key!r}]", by_key.get(key, usual)) for key in keys)
    return [replace(metric, name=key, better=way) for key, way in zip(keys, ways, strict=True)]
