import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve, roc_curve

from simulation_infrastructure import InputError
from simulation_infrastructure.metrics.cases import Cases
from simulation_infrastructure.metrics.lookup import find_metric, resolve_metrics
from simulation_infrastructure.metrics.operating_points import Constraint, Cuts
from simulation_infrastructure.metrics.predictions import Predictions

NAMES = [
    *("recall(flag=0.13)", "precision(flag=0.13)", "precision(recall=0.77)"),
    *("specificity(recall=0.77)", "recall(specificity=0.83)", "recall(precision=0.5)"),
]


def drawn(seed):
    random = np.random.default_rng(seed)
    y = (random.random(120) < 0.3).astype(np.int64)
    p = (1 / (1 + np.exp(1 - random.normal(size=120) - 1.5 * y))).round(1 + seed % 2 * 8)
    return y, p, random.integers(1, 5, 120).astype(float)


def value(name, y, p, weights=None, labels=None, **others):
    cases = Cases(y[None], None if weights is None else weights[None], **others)
    labels = y if labels is None else labels
    return resolve_metrics(name)[0].compute(Predictions(cases, labels[None], p[None], 0)).item()


@pytest.mark.parametrize("seed", range(6))
def test_each_point_lies_on_scikit_learns_curves(seed):
    y, p, weights = drawn(seed)
    fpr, tpr, _ = roc_curve(y, p, sample_weight=weights, drop_intermediate=False)
    share = np.average(y, weights=weights)
    found_at_flag = np.interp(0.13, share * tpr + (1 - share) * fpr, tpr)
    alarms_at_recall = np.interp(0.77, tpr, fpr)
    precisions, recalls, _ = precision_recall_curve(y, p, sample_weight=weights)
    expected = [
        found_at_flag,
        found_at_flag * share / 0.13,
        0.77 * share / (0.77 * share + alarms_at_recall * (1 - share)),
        1 - alarms_at_recall,
        np.interp(0.17, fpr, tpr),
        recalls[precisions >= 0.5].max(),
    ]
    assert [value(name, y, p, weights) for name in NAMES] == pytest.approx(expected)
    repeated = (array.repeat(weights.astype(int)) for array in (y, p))
    y, p = repeated
    assert [value(name, y, p) for name in NAMES] == pytest.approx(expected)


def test_a_constant_model_lies_on_the_diagonal():
    y, p = drawn(0)[0], np.full(120, 0.3)
    expected = [0.13, y.mean(), y.mean(), 0.23, 0.17, 0]
    assert [value(name, y, p) for name in NAMES] == pytest.approx(expected)


def test_a_floor_is_read_at_its_first_or_last_point():
    y, p = np.array([1, 0, 0, 1, 1, 0, 1, 0]), np.linspace(0.9, 0.2, 8)
    assert value("precision(recall=0.25)", y, p) == 1
    assert value("recall(specificity=0.5)", y, p) == 0.75
    assert value("recall(specificity=1)", y, p) == 0.25
    assert value("specificity(recall=1)", y, p) == 0.25


def test_a_capacity_flags_the_same_share_of_each_fold():
    y, p = np.array([1, 0, 0, 0] * 2), np.array([0.2, 0.1, 0.1, 0.1, 0.9, 0.8, 0.8, 0.8])
    assert value("recall(flag=0.25)", y, p, fold=np.arange(8) // 4) == 1
    assert value("recall(flag=0.25)", y, p) == 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_takes_the_side_of_a_tie_that_keeps_the_constraint(seed):
    y, p, weights = drawn(seed)
    cuts, lower = Cuts.of(y, p, weights), np.unique(p)

    def share(cut, rows=slice(None)):
        return np.average(p[rows] > cut, weights=weights[rows])

    cut = Constraint("flag", 0.2).cut(cuts)
    assert share(cut) <= 0.2 < share(lower[lower < cut][-1] - 1e-12)
    cut = Constraint("recall", 0.8).cut(cuts)
    assert share(cut, y == 1) >= 0.8 > share(lower[lower > cut][0], y == 1)
    assert share(Constraint("specificity", 0.7).cut(cuts), y == 0) <= 0.3


def test_a_floor_that_only_a_few_rows_meet_has_no_cut():
    y, p = np.array([1] * 6 + [0] * 24), np.linspace(1, 0, 30)
    assert Constraint("precision", 0.9).cut(Cuts.of(y, p)) is None
    assert Constraint("precision", 0.9).nearest(Cuts.of(y, p))[1] == 0.6


def test_each_row_is_charged_its_own_cost():
    y, p, weights = drawn(0)
    labels, amounts = (p > 0.4) * 1, {"amount": 100 * p[None], "review cost": 1 + p[None]}
    name = 'cost(fn=0.6*amount, fp="review cost")'
    expected = np.average(60 * p * (y > labels) + (1 + p) * (y < labels), weights=weights)
    assert value(name, y, p, weights, labels, amounts=amounts) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("cost(fn = amount * .6)", "cost(fp=1,fn=0.6*amount)"),
        ("cost(fn='a, (b)', fp=2*'20')", "cost(fp=2*'20',fn='a, (b)')"),
        ("cost(fn=client's loss)", 'cost(fp=1,fn="client\'s loss")'),
        ("cost(fn=020)", "cost(fp=1,fn=20)"),
        ("PPV(sensitivity=.80)", "ppv(sensitivity=0.8)"),
    ],
)
def test_a_name_reads_back_as_the_same_metric(typed, name):
    _, metric = resolve_metrics(f"gm, {typed}")
    assert metric.name == name
    assert resolve_metrics(name) == (metric,)


def test_aliases_share_a_column():
    assert find_metric("ppv(sensitivity=0.8)", resolve_metrics("precision(recall=0.8)"))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("recall(flag=2)", r"flag must be a number in \(0, 1\]"),
        ("recall(recall=0.5)", "unknown argument 'recall'"),
        ("recall(flag=0.1, precision=0.5)", "only one capacity or floor, got flag and precision"),
        ("cost(fn=a*b)", "a number times a column"),
        ("cost(fn=-2*amount)", "fn must be a number in"),
        ("cost(fn=1, fn=2)", "given twice"),
        ("fbeta(2)", "unknown argument '2'"),
    ],
)
def test_bad_arguments_are_refused(typed, message):
    with pytest.raises(InputError, match=message):
        resolve_metrics(typed)
