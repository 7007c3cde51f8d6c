import numpy as np
import pytest

from algorithms import LR, SMOTE
from simulation_infrastructure import Interrupted, run
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.scenarios import DEFAULT_ALGORITHMS

METRICS = ("precision", "recall", "f1", "gm", "imb", "iloss")

# Published in V. Morozov's lecture, Evaluating Machine Learning Algorithms.
LECTURE = {
    ("balanced_classes", "LR"): (0.907, 0.906, 0.906),
    ("balanced_classes", "SMOTE"): (0.907, 0.906, 0.906),
    ("balanced_classes", "ClassWeights"): (0.907, 0.906, 0.906),
    ("unbalanced_classes", "LR"): (0.838, 0.612, 0.695),
    ("unbalanced_classes", "SMOTE"): (0.549, 0.871, 0.662),
    ("unbalanced_classes", "ClassWeights"): (0.533, 0.876, 0.652),
}

# From an independent NumPy implementation, on the lecture's 90/10 datasets.
INDEPENDENT = {
    "LR": (0.839, 0.612, 0.695, 0.766, 0.374, 0),
    "SMOTE": (0.548, 0.870, 0.661, 0.885, 0.082, 0.164),
    "ClassWeights": (0.533, 0.876, 0.652, 0.885, 0.081, 0.227),
    "TIR": (0.506, 0.879, 0.633, 0.882, 0.081, 0.250),
    "TPlugIn": (0.506, 0.878, 0.633, 0.882, 0.081, 0.712),
    "RMT": (0.505, 0.879, 0.633, 0.882, 0.081, 0.250),
}


def means(results):
    return results.summary().set_index(["scenario", "algorithm", "metric"])["mean"]


def test_the_lecture_is_reproduced():
    found = means(run("lecture", quiet=True))
    for (scenario, name), published in LECTURE.items():
        ours = [found[scenario, name, metric] for metric in METRICS[:3]]
        assert ours == pytest.approx(published, abs=0.005 if name == "SMOTE" else 0.002), name


def test_all_six_match_an_independent_implementation():
    found = means(run("lecture", DEFAULT_ALGORITHMS, scenarios="unbalanced_classes", quiet=True))
    for name, expected in INDEPENDENT.items():
        ours = [found["unbalanced_classes", name, metric] for metric in METRICS]
        assert ours == pytest.approx(expected, abs=0.005), name


def test_the_engines_agree():
    metrics = [name for name in BUILT_IN if name not in ("fit_seconds", "proba_error", "mape")]
    options = {"scenarios": "90-10", "replicates": 10, "metrics": metrics, "quiet": True}
    ours, theirs = (run(engine=engine, **options).summary() for engine in ("compiled", "sklearn"))
    assert ours.n.equals(theirs.n)
    assert not ours["mean"].equals(theirs["mean"])
    # The library stops its fit early, which must matter less than the Monte Carlo error.
    is_close = (ours["mean"] - theirs["mean"]).abs() <= ours.mcse
    assert np.all(is_close[ours.algorithm != "SMOTE"])


def test_the_engines_smote_differs_only_by_chance():
    """Each engine draws its own synthetic rows, so compare them in pairs, dataset by dataset."""
    options = {"scenarios": "90-10", "replicates": 200, "quiet": True}
    ours, theirs = (run("default", SMOTE, engine=e, **options) for e in ("compiled", "sklearn"))
    gaps = (ours.rows()[list(METRICS)] - theirs.rows()[list(METRICS)]).dropna()
    assert len(gaps) == 200
    assert np.all(gaps.mean().abs() < 3 * gaps.sem()), (gaps.mean(), gaps.sem())


def test_an_interrupted_run_keeps_what_is_finished(simulate, plain_dgp):
    class Stopped(plain_dgp):
        def sample(self, seed):
            if seed >= 2:
                raise KeyboardInterrupt
            return super().sample(seed)

    with pytest.raises(Interrupted) as stop:
        simulate(LR, Stopped, replicates=10_000_000, workers=1)
    assert stop.value.results.partial
    assert stop.value.results.rows().replicate.tolist() == [0, 1]
