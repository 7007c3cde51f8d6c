"""The work that scoring on the population saves, and that running until decided saves."""

from collections.abc import Iterator
from functools import partial

from measuring import Line, duration, in_turns
from sklearn.tree import DecisionTreeClassifier
from workloads import TITLES, study

from algorithms import ROS, RUS, SMOTE, ClassWeights, Threshold
from dgps import GaussianDGP
from simulation_infrastructure import run

_TEST_SETS = ("rows", "population")


def population_mcse(quick: bool = False) -> Iterator[Line]:
    """Compare the MCSEs. The square of their ratio is the ratio of the replicates needed."""
    for title, algorithm, metric, count in (
        ("SMOTE", "SMOTE", "gm", 5000),
        ("a forest", "Forest", "auc", 300),
    ):
        count //= 5 if quick else 1
        options = {"metrics": metric, "replicates": count, "quiet": True}
        rows, population = (
            run(GaussianDGP, algorithm, test_on=test_on, **options).summary()["mcse"].item()
            for test_on in _TEST_SETS
        )
        yield Line(
            f"Replicates for the same MCSE of {title}'s `{metric}`, rows against population",
            f"MCSE {rows:.2g} against {population:.2g}, from {count:,} replicates",
            f"{(rows / population) ** 2:.0f} times as many",
        )


def population_cost(quick: bool = False) -> Iterator[Line]:
    count = 800 if quick else 8000
    works = [partial(study, "gaussian", test_on=test_on) for test_on in _TEST_SETS]
    for work in works:
        work(10)
    rows, population = in_turns(*(partial(work, count) for work in works))
    yield Line(
        f"{TITLES['gaussian']}, a replicate, population against rows",
        f"{duration(population / count)} against {duration(rows / count)}",
        f"{population / rows:.1f} times the cost",
    )


def decided(quick: bool = False) -> Iterator[Line]:
    """Count the fits of a run until decided, with the baseline's. Each result row is one fit."""
    cap, tree = 100 if quick else 1600, DecisionTreeClassifier(max_depth=4)
    dgps = {
        f"{rows} rows at {prevalence}": GaussianDGP(n_train_samples=rows, prevalence=prevalence)
        for prevalence in (0.3, 0.1, 0.03)
        for rows in (200, 1000)
    }
    corrections = {kind.__name__: kind(tree) for kind in (SMOTE, ROS, RUS, ClassWeights)}
    options = {"metrics": "gm", "until": "decided", "replicates": cap, "quiet": True}
    for title, baseline in (("the plain tree", tree), ("`Threshold`", Threshold(tree))):
        algorithms = {"baseline": baseline, **corrections}
        fits = len(run(dgps, algorithms, baseline="baseline", **options).rows())
        fixed = cap * len(dgps) * len(algorithms)
        yield Line(
            f"Fits to decide `gm` for four corrections against {title}",
            f"{fits:,} against {fixed:,} for a fixed {cap:,} replicates",
            f"{fits / fixed:.1%} of the fits",
        )
