"""The studies whose rows are pinned, and how rows are compared. Only public names are used."""

import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from algorithms import (
    LR,
    RMT,
    ROS,
    RUS,
    SMOTE,
    TIR,
    Bayes,
    ClassWeights,
    Rebalance,
    RebalancedClassifier,
    Resampled,
    Resampling,
    Threshold,
    TPlugIn,
)
from algorithms.logistic import LogisticRegressionSK, LogisticRegressionSMOTE
from dgps import GaussianDGP, LogisticDGP
from dgps.sklearn_based import SKImbalancedTwoClassesDGP
from simulation_infrastructure import grid, run
from simulation_infrastructure.orchestrator import SimulationOrchestrator
from simulation_infrastructure.runner import SimulationRunner
from simulation_infrastructure.scenarios import SimulationScenario
from tests.released.inputs.plugins import Centroid, Shifted

HERE = Path(__file__).resolve().parent
MAIN = HERE.parents[1] / "main.py"
KEY = ["scenario", "replicate", "algorithm"]
COUNTS = ["tp", "fp", "fn", "tn"]
OF_COUNTS = ["accuracy", "gm", "imb"] + [
    f"{metric}_{label}" for metric in ("precision", "recall", "f1") for label in (0, 1)
]
OF_POSTERIORS = [
    "iloss",
    "auc",
    "average_precision",
    "brier",
    "log_loss",
    "calibration_intercept",
    "calibration_slope",
    "net_benefit(t=0.2)",
    "proba_error",
]
EVERY_METRIC = [
    "precision",
    "recall",
    "f1",
    "precision_0",
    "recall_0",
    "f1_0",
    "accuracy",
    "gm",
    "am",
    "imb",
    "mcc",
    "cost(fp=2,fn=5)",
    *OF_POSTERIORS,
]
QUICK = {"quiet": True, "workers": 2, "executor": "threads"}

# The commands that made the stored runs, and the replicates that they hold.
COMMANDS = {
    "study": ["run", "study.toml"],
    "compare": [
        "compare",
        "loans.csv",
        "--study",
        "compare.toml",
        "--target",
        "default",
        "--folds",
        3,
    ],
}
STORED = {"study": 3, "compare": 2}
# Stands in a stored manifest for the absolute path of the folder that holds the inputs.
PLACE = "<inputs>"


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))


def imbsim(*arguments):
    """The command line, in this process, which saves importing the libraries each time."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    argv = mock.patch.object(sys, "argv", ["imbsim", *map(str, arguments)])
    with argv, mock.patch.dict(os.environ), redirect_stdout(out), redirect_stderr(err):
        try:
            exec(MAIN.read_text(encoding="utf-8"), {"__name__": "__main__", "__file__": str(MAIN)})
        except SystemExit as stop:
            status = stop.code or 0
    return Finished(status, out.getvalue(), err.getvalue())


def store(name, replicates, out=None):
    """Run one of COMMANDS in the current folder, which holds the inputs."""
    options = ["--replicates", replicates, "--out", out or name, "--executor", "threads", "--quiet"]
    done = imbsim(*COMMANDS[name], *options)
    assert done.status == 0, done.err


def add_algorithm(name):
    with open(f"{name}.toml", "ab") as study:
        study.write(Path("added.toml").read_bytes())


def expected(name):
    return pd.read_csv(HERE / "expected" / f"{name}.csv")


def assert_rows(rows, wanted):
    """The same keys and counts, and the rest to rounding. `rows` may have further columns."""
    rows, wanted = (frame.set_index(KEY).sort_index() for frame in (rows, wanted))
    assert list(rows.index) == list(wanted.index)
    assert rows["error"].isna().all(), rows["error"].dropna()
    separated = wanted.pop("separated") if "separated" in wanted else False
    for column in wanted:
        found = rows[column].astype(float)
        if column in COUNTS:
            same = found == wanted[column]
        else:
            same = np.isclose(found, wanted[column], rtol=1e-8, atol=1e-8, equal_nan=True)
            same = same | separated
        assert same.all(), f"{column}\n{pd.DataFrame({'now': found, 'was': wanted[column]})[~same]}"


def built_in():
    dgps = {
        "gaussian": GaussianDGP(
            150, 150, n_features=4, prevalence=0.2, correlation=0.3, n_correlated=2
        ),
        "logistic": LogisticDGP(300, 150, n_features=3, prevalence=0.08, auc=0.8, correlation=0.2),
    }
    algorithms = [
        LR,
        ClassWeights,
        SMOTE,
        RUS,
        ROS,
        Resampling,
        TIR,
        TPlugIn,
        RMT,
        Rebalance,
        Threshold,
        Bayes,
    ]
    return run(dgps, algorithms, replicates=2, seed=1, metrics=EVERY_METRIC, **QUICK).rows()


def options():
    algorithms = [
        LR,
        grid(Rebalance, function=["1-f", "w*(1-f)", "w^f"]),
        {
            "exact": TIR(tuner="exact"),
            "fixed": TPlugIn(strength=0.4),
            "entropy": TIR(row_strength="entropy"),
            "inverse": TIR(strength=0.5, inverse=True),
            "softened": TIR(published_softening=True),
            "published sizes": Resampling(published_sizes=True),
            "RMT out of fold": RMT(SMOTE(), cv=3),
            "tuned cut": Threshold(cut="tuned", cv=3),
            "fixed cut": Threshold(RUS(), cut=0.3),
            "own seed": ROS(random_state=5),
            "two samplers": RUS(SMOTE(k_neighbors=2)),
            "ADASYN": Resampled(LR(C=0.5), sampler=ADASYN()),
        },
    ]
    dgp = SKImbalancedTwoClassesDGP(
        200, 200, (0.8, 0.2), 4, n_redundant=1, flip_y=0.05, class_sep=0.7
    )
    return run(dgp, algorithms, replicates=3, seed=2, metrics=["iloss", "brier"], **QUICK).rows()


def instances():
    forest = RandomForestClassifier(n_estimators=3)
    splitter = StratifiedKFold(2, shuffle=True, random_state=0)
    tree = DecisionTreeClassifier(max_features=1)
    algorithms = [
        LR,
        Centroid,
        grid(forest, max_depth=[2, 4]),
        grid(SMOTE(LR(C=0.1)), k_neighbors=[2, 3]),
        {
            "few draws": Centroid(draws=3),
            "own seed": Centroid(random_state=4),
            "SMOTE forest": SMOTE(forest),
            "pipeline": TIR(make_pipeline(RandomUnderSampler(), GaussianNB())),
            "search": GridSearchCV(tree, {"max_depth": [2, 4]}, cv=splitter),
            "meta": RebalancedClassifier(GaussianNB()),
        },
    ]
    dgps = [grid(Shifted(100), prevalence=[0.2, 0.4]), {"own seed": Shifted(random_state=9)}]
    return run(dgps, algorithms, replicates=2, seed=3, metrics=["brier"], **QUICK).rows()


def library_engine():
    algorithms = [LR, ClassWeights, SMOTE, RUS, ROS, Resampling, TIR(SMOTE())]
    dgps = ["make_classification", "gaussian"]
    settings = {"replicates": 2, "seed": 4, "metrics": ["iloss", "auc", "brier"]}
    return run(dgps, algorithms, engine="sklearn", **settings, **QUICK).rows()


def carriero():
    return run("carriero", scenarios=["sc3"], replicates=40, **QUICK).rows()


def default():
    return run(replicates=2, **QUICK).rows()


def lecture():
    return run("lecture", replicates=3, **QUICK).rows()


def runner():
    algorithms = [LogisticRegressionSK, LogisticRegressionSMOTE]
    return SimulationRunner(SKImbalancedTwoClassesDGP, {}, algorithms, [{}, {}], 3).run_all()


def orchestrator():
    scenarios = [
        SimulationScenario(
            name=name,
            dgp=SKImbalancedTwoClassesDGP,
            dgp_kwargs={"n_train_samples": 600, "n_test_samples": 200, "weights": weights},
            algorithms=[LogisticRegressionSK, LogisticRegressionSMOTE, LogisticRegressionSK],
            algorithm_kwargs_list=[{}, {}, {"class_weight": "balanced"}],
            n_simulations=3,
        )
        for name, weights in {"balanced": (0.5, 0.5), "rare": (0.9, 0.1)}.items()
    ]
    orchestrator = SimulationOrchestrator(scenarios, n_workers=2)
    orchestrator.run_all()
    return pd.concat([orchestrator.summary_results[name] for name in ("balanced", "rare")])


def paper(folder):
    studies = {
        name: run(name, data=folder, scenarios=["Heart-V"], **QUICK).rows()
        for name in ("paper", "paper-published")
    }
    return pd.concat(rows.assign(scenario=name) for name, rows in studies.items())


# Each study, and what is pinned beside its counts.
LECTURE = [
    "n_training",
    "first_class_weight",
    "train_prevalence",
    "test_prevalence",
    *OF_COUNTS,
    "iloss",
]
STUDIES = {
    built_in: [metric for metric in EVERY_METRIC if not metric.startswith("cost")],
    options: ["iloss", "brier"],
    instances: ["brier"],
    library_engine: ["iloss", "auc", "brier"],
    carriero: ["auc", "brier", "calibration_intercept", "calibration_slope"],
    default: ["prevalence", "iloss"],
    lecture: ["n_training", "iloss"],
    runner: LECTURE,
    orchestrator: LECTURE,
}
