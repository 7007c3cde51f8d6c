"""What tables and figures show of more than two classes."""

import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

from simulation_infrastructure import run
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.reporting.figures.drawing import render

LABELS = ("=a|b", "_late", r"$\x$ <b>")
COSTS = ((0.0, 1.0, 2.0), (30.0, 0.0, 4.0), (5.5, 6.0, 0.0))


class Ring:
    name, n_train_samples = "ring", 200

    def __init__(self, weights=(0.6, 0.1, 0.3)):
        self.weights = weights

    def sample(self, seed):
        random = np.random.default_rng(seed)
        y = random.choice(len(self.weights), 350, p=self.weights)
        X = np.column_stack([np.cos(2 * y), np.sin(2 * y)]) + random.normal(size=(350, 2))
        return X[:200], X[200:], y[:200], y[200:]


class Labelled(Ring):
    name = "labelled"

    def _classes(self):
        return Classes(LABELS, self.weights, COSTS)


class Pair(Ring):
    name = "pair"

    def __init__(self):
        super().__init__((0.8, 0.2))


def study(dgps, metrics):
    learners = [GaussianNB(), LinearDiscriminantAnalysis()]
    options = {"replicates": 2, "keep_predictions": 2, "workers": 1, "quiet": True}
    return run(dgps, learners, metrics=metrics, **options)


@pytest.fixture(scope="module")
def labelled():
    return study(Labelled, ["f1", "auc", "cost", f"recall(label={LABELS[2]!r})"])


@pytest.fixture(scope="module")
def mixed():
    return study([Ring, Pair], "gm,recall")


def predicted(results, scenario):
    return results.predictions().query(f"algorithm == 'GaussianNB' and scenario == '{scenario}'")


def line(axes, label):
    return next(found for found in axes.lines if found.get_label() == label).get_xydata()


@pytest.mark.parametrize("scenario", ["ring", "pair"])
def test_confusion_is_scikit_learns(mixed, scenario):
    own = predicted(mixed, scenario)
    expected = confusion_matrix(own.y, own.label, normalize="true")
    frame = mixed.confusion("GaussianNB", scenario)
    assert frame.to_numpy() == pytest.approx(expected)
    assert frame.loc[1, 0] == pytest.approx(expected[1, 0])
    (axes,) = mixed.figure("confusion", scenarios=scenario, algorithm="GaussianNB").axes
    assert np.asarray(axes.collections[0].get_array()) == pytest.approx(expected)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("decision", "true class")


def test_each_class_has_its_curves(mixed):
    own = predicted(mixed, "ring")
    kinds = "roc", "precision_recall", "calibration"
    roc, steps, calibration = (mixed.figure(kind).axes for kind in kinds)
    assert [axes.get_title() for axes in roc] == [*(f"ring: class {k}" for k in range(3)), "pair"]
    for k in range(3):
        y, label, p = own.y == k, own.label == k, own[f"p_{k}"]
        x, recall = line(roc[k], "GaussianNB").T
        assert np.trapezoid(recall, x) == pytest.approx(roc_auc_score(y, p))
        (marker,) = line(steps[k], "GaussianNB: own cut")
        assert marker == pytest.approx([recall_score(y, label), precision_score(y, label)])
        points = line(calibration[k], "GaussianNB")
        shares, means = calibration_curve(y, p, n_bins=len(points), strategy="quantile")
        assert points == pytest.approx(np.column_stack([means, shares]))


def test_a_label_chooses_the_curve_for_two_classes_too(mixed):
    _, pair = mixed.figure("precision_recall", label=0).axes
    y, label = (predicted(mixed, "pair")[column] == 0 for column in ("y", "label"))
    (marker,) = line(pair, "GaussianNB: own cut")
    assert marker == pytest.approx([recall_score(y, label), precision_score(y, label)])


def test_decision_curves_leave_out_more_classes(mixed):
    figure = mixed.figure("decision")
    assert [axes.get_title() for axes in figure.axes] == ["pair"]
    assert "which have more than two classes" in figure.get_supxlabel().replace("\n", " ")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.cuts(), r"cuts\(\) is for two classes, and there are 3"),
        (lambda r: r.figure("decision"), "'decision'.*two classes, and there are 3"),
        (lambda r: r.figure("roc", label="lat"), "unknown label 'lat'"),
        (lambda r: r.confusion("Gaussian"), "unknown algorithm 'Gaussian'"),
        (lambda r: r.confusion("GaussianNB", "other"), "unknown scenario 'other'"),
    ],
)
def test_refusals(labelled, call, message):
    with pytest.raises(InputError, match=message):
        call(labelled)


def test_confusion_needs_the_name_of_one_of_several_scenarios(mixed):
    with pytest.raises(InputError, match="one scenario, and there are 2"):
        mixed.confusion("GaussianNB")


def test_each_format_names_the_classes_and_their_shares(labelled):
    text = labelled.to_markdown()
    assert r"The 3 classes are =a\|b (60%), \_late (10%) and \$\\x\$ &lt;b> (30%)." in text
    assert "auc is Hand and Till's mean" in text
    costs = [row for row in text.partition("## Costs")[2].splitlines() if "| \\_late  " in row]
    assert costs[-1].replace(" ", "") == r"|\_late|30|0|4|"
    assert r"\_late (10\%)" in labelled.to_latex()
    cell = pd.read_csv(io.StringIO(labelled.to_csv())).class_shares[0]
    assert json.loads(cell) == dict(zip(LABELS, (0.6, 0.1, 0.3), strict=True))
    assert json.loads(labelled.to_json())["classes"]["labelled"]["costs"][1] == [30, 0, 4]
    assert labelled.confusion("GaussianNB").index.tolist() == list(LABELS)


def test_a_wide_table_says_which_class_each_share_is_of(mixed):
    text = mixed.view(layout="wide").to_markdown()
    assert "in the rarest class" in text
    assert "in class 1" in text
    assert "ring: The 3 classes are 0 (60%), 1 (10%) and 2 (30%)." in text


@pytest.mark.parametrize("kind", ["confusion", "roc", "datasets", "metrics", "differences"])
def test_labels_stay_text_in_figures(labelled, kind):
    texts = " ".join(ElementTree.fromstring(render(labelled.figure(kind), "svg")).itertext())
    assert "$ <b>" in texts
