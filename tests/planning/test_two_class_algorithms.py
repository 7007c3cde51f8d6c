"""An algorithm of two classes is refused on more, or is left out of a default list."""

import re

import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms import (
    RMT,
    SMOTE,
    TIR,
    AllNegative,
    AllPositive,
    Bayes,
    Firth,
    RebalancedClassifier,
    Recalibrate,
    Resampling,
    Threshold,
    TunedThreshold,
)
from dgps import GaussianDGP
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.names import as_study
from tests.test_many_classes import Blobs


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        *((k, k.__name__) for k in (RMT, Resampling, Firth, Recalibrate, AllPositive, AllNegative)),
        (TIR(SMOTE(Firth())), "Firth"),
        (Threshold(cut=0.5), "Threshold(cut=0.5)"),
        (Bayes(0.2), "Bayes(cut=0.2)"),
        (TIR(published_softening=True), "published_softening"),
        (TIR(objective="specificity"), "objective: specificity"),
        (TunedThreshold(objective="recall(flag=0.1)"), "objective: recall(flag=0.1)"),
        (make_pipeline(StandardScaler(), RebalancedClassifier(rule="RMT")), "RMT"),
    ],
)
def test_it_is_refused_by_name(algorithm, name):
    message = f"{name} is defined for two classes, and there are 3. Use "
    with pytest.raises(InputError, match=re.escape(message)):
        as_study(Blobs, [algorithm]).plans()


def test_it_may_serve_one_class_against_the_rest():
    (plan,) = as_study(Blobs, [OneVsRestClassifier(RebalancedClassifier(rule="RMT"))]).plans()
    assert [a.name for a in plan.algorithms] == ["OneVsRestClassifier"]


def test_an_objective_with_an_unknown_label_is_refused_for_two_classes_too():
    with pytest.raises(InputError, match="unknown label"):
        as_study(GaussianDGP, [TIR(objective="f1(label=late)")]).plans()


@pytest.mark.parametrize("as_scenarios", [False, True])
def test_a_default_list_loses_it_only_where_there_are_more_classes(as_scenarios):
    sources = [Blobs, GaussianDGP]
    if as_scenarios:
        sources = [SimulationScenario(dgp.__name__, dgp) for dgp in sources]
    three, two = as_study(sources, None).plans()
    assert [a.name for a in two.algorithms] == [*(a.name for a in three.algorithms), "RMT"]
    assert not two.notes
    assert [note.partition(":")[0] for note in three.notes] == ["RMT is left out"]
