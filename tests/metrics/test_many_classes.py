"""Metrics of more than two classes, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics as sk

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.library_predictions import LibraryPredictions
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.predictions import Predictions

GRADES = Classes(("a", "b", "very late"), (0.7, 0.2, 0.1), ((0, 1, 2), (3, -1, 1), (9, 4, 0)))


def drawn(seed, n_classes=4, rows=150):
    """Whole weights, some of them 0, and posteriors that often tie."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % (n_classes + 2)).clip(max=n_classes - 1)
    tallies = random.integers(1, 5, (rows, n_classes)) + np.eye(n_classes)[y]
    p = tallies / tallies.sum(axis=1, keepdims=True)
    return y, p.argmax(axis=1), p, random.integers(0, 4, rows).astype(float)


def measure(name, y, labels, p, weights=None, classes=None, kind=Predictions, **more):
    classes = classes or Classes.numbered([1 / p.shape[1]] * p.shape[1])
    weights = None if weights is None else weights[None]
    cases = Cases(y[None], weights, n_classes=p.shape[1], **more)
    (metric,) = resolve_metrics([name])
    metric.require_defined(classes)
    return metric.on(classes).compute(kind(cases, labels[None], p[None], np.zeros(1))).item()


@pytest.mark.parametrize("kind", [Predictions, LibraryPredictions])
@pytest.mark.parametrize(("seed", "n_classes"), [(0, 3), (1, 4), (2, 6)])
def test_each_metric_equals_scikit_learns(seed, n_classes, kind):
    y, labels, p, w = drawn(seed, n_classes)
    labels[labels == 1] = 0  # A class that is never predicted has a precision of 0.
    macro = {"average": "macro", "sample_weight": w, "zero_division": 0}
    one = {"labels": [2]} | macro
    recalls = sk.recall_score(y, labels, average=None, sample_weight=w)
    repeated = np.arange(len(y)).repeat(w.astype(int))
    expected = {
        "accuracy": sk.accuracy_score(y, labels, sample_weight=w),
        "mcc": sk.matthews_corrcoef(y, labels, sample_weight=w),
        "am": sk.balanced_accuracy_score(y, labels, sample_weight=w),
        "gm": recalls.prod() ** (1 / n_classes),
        "cost": sk.zero_one_loss(y, labels, sample_weight=w),
        "precision": sk.precision_score(y, labels, **macro),
        "recall": sk.recall_score(y, labels, **macro),
        "f1": sk.f1_score(y, labels, **macro),
        "fbeta(beta=2)": sk.fbeta_score(y, labels, beta=2, **macro),
        "ppv(label=2)": sk.precision_score(y, labels, **one),
        "recall(label=2)": recalls[2],
        "f1(label=2)": sk.f1_score(y, labels, **one),
        "fbeta(label=2,beta=2)": sk.fbeta_score(y, labels, beta=2, **one),
        "log_loss": sk.log_loss(y, p, sample_weight=w),
        "brier": np.average(np.square(p - np.eye(n_classes)[y]).sum(axis=1), weights=w),
        "auc": sk.roc_auc_score(y[repeated], p[repeated], multi_class="ovo"),
        "auc(label=0)": sk.roc_auc_score(y == 0, p[:, 0], sample_weight=w),
        "average_precision": sk.average_precision_score(y, p, sample_weight=w),
        "pr_auc(label=2)": sk.average_precision_score(y == 2, p[:, 2], sample_weight=w),
    }
    ours = {name: measure(name, y, labels, p, w, kind=kind) for name in expected}
    assert ours == pytest.approx(expected, abs=1e-12)


def test_a_class_that_the_test_rows_lack_leaves_the_means_and_makes_gm_undefined():
    y, labels, p, _ = drawn(3)
    y[y == 1] = 0
    present = {"labels": [0, 2, 3], "average": "macro"}
    assert measure("f1", y, labels, p) == pytest.approx(sk.f1_score(y, labels, **present))
    assert measure("auc", y, labels, p) == pytest.approx(
        sk.roc_auc_score(y, p, multi_class="ovo", labels=range(4))
    )
    for name in ("gm", "am", "imb", "recall(label=1)", "calibration_slope(label=1)"):
        assert np.isnan(measure(name, y, labels, p))


def test_auc_compares_only_rows_of_one_fold():
    y, labels, p, _ = drawn(4, 3)
    fold = (np.arange(len(y)) < 40).astype(int)
    aucs = []
    for a, b in [(a, b) for a in range(3) for b in range(3) if a != b]:
        is_pair = (y[:, None] == a) & (y == b) & (fold[:, None] == fold)
        aucs.append((np.sign(p[:, a, None] - p[:, a])[is_pair].mean() + 1) / 2)
    assert measure("auc", y, labels, p, fold=fold) == pytest.approx(np.mean(aucs))


@pytest.mark.parametrize("name", ["calibration_slope", "calibration_intercept"])
def test_calibration_is_the_multinomial_fit(name):
    y, labels, p, w = drawn(5, 3)
    logits, is_slope = np.log(p / p[:, :1]), name.endswith("slope")

    def loss(values):
        slopes = np.r_[0, values[2:]] if is_slope else 1
        logs = special.log_softmax(np.r_[0, values[:2]] + slopes * logits, axis=1)
        return -w @ logs[np.arange(len(y)), y]

    fitted = optimize.minimize(loss, np.zeros(4 if is_slope else 2), jac="3-point", tol=1e-10).x
    ours = [measure(f"{name}(label={k})", y, labels, p, w) for k in (1, 2)]
    assert ours == pytest.approx(fitted[-2:], abs=1e-6)


def test_no_slope_exists_for_constant_or_perfect_posteriors():
    y, labels, p, _ = drawn(6, 3)
    for own in (np.tile([0.5, 0.3, 0.2], (len(y), 1)), (p + 5 * np.eye(3)[y]) / 6):
        assert np.isnan(measure("calibration_slope(label=1)", y, labels, own))
        assert np.isfinite(measure("calibration_intercept(label=1)", y, labels, own))


def test_cost_is_the_mean_of_the_matrix_and_labels_are_the_tables():
    y, labels, p, w = drawn(7, 3)
    expected = np.average(np.array(GRADES.costs)[y, labels], weights=w)
    assert measure("cost", y, labels, p, w, GRADES) == pytest.approx(expected)
    by_name = measure("recall(label=very late)", y, labels, p, w, GRADES)
    assert by_name == measure("recall(label=2)", y, labels, p, w)
    assert resolve_metrics("ppv(label=very late)")[0].column == "precision(label='very late')"


def test_gaps_to_the_truth_are_over_all_rows_and_classes():
    y, labels, p, _ = drawn(8)
    truth = drawn(9)[2]
    assert measure("mape", y, labels, p, truth=truth[None]) == pytest.approx(
        sk.mean_absolute_error(truth, p)
    )
    assert measure("proba_error", y, labels, p, truth=truth[None]) == pytest.approx(
        sk.mean_squared_error(truth, p) ** 0.5
    )


def test_scales_come_from_the_best_constant_and_the_smallest_class():
    classes = Classes.numbered([0.97, 0.02, 0.01])
    scales = [m.on(classes).scale() for m in resolve_metrics("accuracy,cost,brier,mape,gm")]
    assert scales == pytest.approx([0.03, 0.03, 1 - 0.97**2 - 0.02**2 - 0.01**2, 0.01, 1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("specificity", r"specificity is defined for two classes.*recall\(label="),
        ("f1_0", "two classes"),
        ("oe_ratio", "two classes"),
        ("net_benefit", "two classes"),
        ("cost(fn=5)", "cost matrix"),
        ("recall(flag=0.1)", "two classes"),
        ("calibration_slope", r"calibration_slope\(label="),
        ("calibration_slope(label=a)", "measured against class a"),
        ("recall(label=very lat)", "very late"),
        ("gm(label=a)", "takes no label"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        measure(name, *drawn(0, 3), GRADES)
