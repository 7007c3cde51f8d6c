"""The studies and models that are pinned, and how tables are compared. Only public names are used.

Left out, because this release gets them wrong: inner folds under groups or times, and
`average_precision` over folds. The wording of messages is not pinned either.
"""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB

import algorithms
import dgps
import simulation_infrastructure
from algorithms import (
    LR,
    RMT,
    ROS,
    RUS,
    SMOTE,
    TIR,
    AllNegative,
    AllPositive,
    Bayes,
    ClassWeights,
    Firth,
    Prevalence,
    Recalibrate,
    Resampling,
    Threshold,
    TPlugIn,
    TunedThreshold,
)
from dgps import FromData, GaussianDGP, LogisticDGP
from simulation_infrastructure import compare, run, solve
from tests.released.second.inputs.measures import estimates, missed, separation
from tests.released.support import COUNTS, KEY, QUICK, imbsim

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"
CLAIMS = INPUTS / "claims.csv"
READING = {"target": "fraud", "drop": "customer"}
GOAL = "cost(fn=6)"
CLOSE = {"rtol": 1e-8, "atol": 1e-8}

LINE_KEY = ["scenario", "algorithm", "metric"]
PREDICTION_KEY = [*KEY, "row"]
OVER_FOLDS = [
    *("precision", "recall", "f1", "precision_0", "recall_0", "f1_0"),
    *("accuracy", "gm", "am", "imb", "mcc", "cost(fp=2,fn=5)", "iloss", "auc", "brier", "log_loss"),
    *("calibration_intercept", "calibration_slope", "net_benefit(t=0.2)", "oe_ratio"),
]
EVERY_METRIC = [*OVER_FOLDS, "average_precision", "proba_error", "mape"]
ALIASES = {
    "sensitivity": "recall",
    "specificity": "recall_0",
    "ppv": "precision",
    "npv": "precision_0",
    "balanced_accuracy": "am",
    "roc_auc": "auc",
    "pr_auc": "average_precision",
}


def command(*arguments):
    done = imbsim(*arguments, "--executor", "threads", "--workers", 2, "--quiet")
    assert done.status == 0, done.err
    return done


def expected(name):
    return pd.read_csv(HERE / "expected" / f"{name}.csv")


def assert_table(found, wanted, key):
    """The same keys and text, and numbers to rounding. `found` may have further columns."""
    found, wanted = (frame.set_index(key).sort_index() for frame in (found, wanted))
    assert list(found.index) == list(wanted.index)
    for column, was in wanted.items():
        now = found[column]
        if pd.api.types.is_numeric_dtype(was):
            same = np.isclose(now.astype(float), was, equal_nan=True, **CLOSE)
        else:
            same = now.astype(object).fillna("") == was.astype(object).fillna("")
        assert same.all(), f"{column}\n{pd.DataFrame({'now': now, 'was': was})[~same]}"


def assert_results(results, name):
    """The rows, and the tables' numbers with their intervals."""
    rows = results.rows()
    assert rows["error"].isna().all(), rows["error"].dropna()
    assert_table(rows, expected(f"{name}-rows"), KEY)
    assert_table(results.summary(), expected(f"{name}-summary"), LINE_KEY)


def pinned_rows(results):
    rows = results.rows()
    assert rows["error"].isna().all(), rows["error"].dropna()
    shown = {*results.summary()["metric"], "learner", "correction"}
    return rows[KEY + COUNTS + [column for column in rows if column in shown]]


def pinned_lines(summary):
    """The numbers of a summary, without its words and its counts of warnings."""
    columns = ["mean", "sd", "sd_mcse", "learner", "correction"]
    columns += ["baseline", "difference", "difference_mcse", "low", "high", "margin"]
    return summary[LINE_KEY + [column for column in columns if column in summary]]


def goal():
    return compare(CLAIMS, [LR, SMOTE, TIR], goal=GOAL, folds=4, seed=1, **READING, **QUICK)


def groups():
    options = {"groups": "customer", "baseline": "LR", "metrics": [*OVER_FOLDS, estimates]}
    chosen = [LR, SMOTE, TIR]
    return compare(CLAIMS, chosen, target="fraud", folds=3, replicates=2, **options, **QUICK)


def time():
    options = {"time": "filed", "baseline": "LR", "metrics": [*OVER_FOLDS, missed, separation]}
    return compare(CLAIMS, [LR, ROS, Threshold], folds=3, seed=2, **options, **READING, **QUICK)


def time_and_groups():
    options = {"time": "filed", "groups": "customer", "metrics": ["gm", "auc", missed, separation]}
    chosen = [LR, ClassWeights]
    return compare(CLAIMS, chosen, target="fraud", folds=2, baseline="LR", **options, **QUICK)


def held_out():
    return compare(CLAIMS, study=INPUTS / "held_out.toml", **QUICK)


def splitter():
    folds = StratifiedShuffleSplit(3, test_size=0.4)
    options = {"folds": folds, "replicates": 2, "seed": 3, "metrics": ["gm", "auc", "brier"]}
    return compare(pd.read_csv(CLAIMS), [LR, RUS], **options, **READING, **QUICK)


def reading():
    return compare(INPUTS / "commas.csv", study=INPUTS / "reading.toml", **QUICK)


def simulation():
    sizes = {"n_train_samples": 200, "n_test_samples": 150}
    sources = {
        "shift": GaussianDGP(**sizes, prevalence=0.15, test_prevalence=0.4),
        "beta": LogisticDGP(**sizes, beta=[-1.8, 1.0, -0.5], n_noise_features=2),
        "data": FromData(CLAIMS, prevalence=0.15, **sizes, **READING),
    }
    chosen = [LR, Firth, TunedThreshold, AllPositive, AllNegative, Prevalence, Bayes]
    named = {
        "ridge": LR(C="cv"),
        "FLIC": Recalibrate(Firth()),
        "recalibrated": Recalibrate(RUS(ratio=0.5), method="logistic", cv=3),
        "some SMOTE": SMOTE(ratio=0.6),
        "some ROS": ROS(ratio=0.6),
        "cut from theory": Threshold(objective=GOAL),
        "cut for f1": TunedThreshold(objective="f1", cv=3),
        "TIR for cost": TIR(objective=GOAL),
        "TPlugIn for mcc": TPlugIn(objective="mcc", tuner="exact"),
        "RMT for misses": RMT(objective=missed),
    }
    options = {"replicates": 2, "seed": 8, "references": {"ridge": "LR"}}
    return run(sources, [*chosen, named], metrics=EVERY_METRIC, **options, **QUICK)


def trials():
    sources = {
        "logistic": LogisticDGP(150, 100, prevalence=0.2),
        "own truth": FromData(pd.read_csv(CLAIMS), truth=Firth(), n_test_samples=100, **READING),
    }
    options = {"replicates": 3, "metrics": ["gm", estimates], "baseline": "LR"}
    return run(sources, [LR, Firth, SMOTE, Threshold], **options, **QUICK)


def crossed():
    return run(INPUTS / "crossed.toml", **QUICK)


STUDIES = [
    *(goal, groups, time, time_and_groups, held_out, splitter, reading),
    *(simulation, trials, crossed),
]


def solutions():
    dgp, options = GaussianDGP(100, 200, prevalence=0.3), {"seed": 1, **QUICK}
    sizes = {"n_train_samples": (20, 400)}
    shares = {"prevalence": (0.1, 0.5)}
    found = {
        "value": solve(dgp, LR, {"auc": (0.6, 0.95)}, {"auc": 0.8}, precision=0.01, **options),
        "size": solve(dgp, "Firth", sizes, {"mape": 0.05}, None, "median", precision=20, **options),
        "paired": solve(dgp, RUS, shares, {"recall": 0.2}, LR, precision=0.02, **options),
    }
    fields = ["value", "low", "high", "replicates", "outcome"]
    return pd.DataFrame(
        {"question": question} | {field: getattr(solution, field) for field in fields}
        for question, solution in found.items()
    )


def solve_command():
    question = ["--vary", "auc=0.6:0.95", "--target", "roc_auc=0.8", "--precision", 0.01]
    options = ["--statistic", "mean", "--replicates", 5000, "--seed", 2, "--format", "csv"]
    table = command("solve", INPUTS / "design.toml", *question, *options).table()
    return table[["scenario", "algorithm", "value", "low", "high", "replicates", "outcome"]]


# The stored runs, each named after its study file, and the repeats that they hold.
STORED = {"halves": 2, "time": 1}


def store(name, replicates, out=None):
    """Run a stored comparison in the current folder, which holds the inputs."""
    options = ["--study", f"{name}.toml", "--replicates", replicates, "--out", out or name]
    command("compare", "claims.csv", *options)


# Each saved model's table. The first two are written by --save-model, and the others pickled.
MODELS = {
    "cut.joblib": "claims",
    "commas.joblib": "commas",
    "sampler.pickle": "claims",
    "rule.pickle": "claims",
    "recalibrated.pickle": "claims",
    "tuned.pickle": "claims",
    "stacked.pickle": "claims",
    "library.pickle": "claims",
}


def save_model(table, file):
    options = ["--target", "fraud", "--drop", "customer", "--goal", GOAL, "--folds", 3]
    options += ["--date-order", "dmy", "--missing", "unbekannt"] if table == "commas" else []
    study = Path(file).with_suffix(".toml")
    study.write_text('[[algorithms]]\ntype = "LR"\n', encoding="utf-8")
    command("compare", INPUTS / f"{table}.csv", *options, "--study", study, "--save-model", file)


def fitted_models():
    chosen = {
        "sampler.pickle": SMOTE(ratio=0.8),
        "rule.pickle": TIR(objective=GOAL),
        "recalibrated.pickle": Recalibrate(RUS(Firth())),
        "tuned.pickle": TunedThreshold(ClassWeights(LR(C="cv")), objective="f1", cv=3),
        "stacked.pickle": RMT(Resampling(ROS())),
        "library.pickle": Threshold(GaussianNB(), cut=0.3),
    }
    results = compare(CLAIMS, chosen, folds=2, seed=9, metrics="gm", **READING, **QUICK)
    return {name: results.model(name) for name in chosen}


def frame_of(table, new=False):
    """A model's table, or rows that it has not seen. Cells with decimal commas stay text."""
    if table == "commas":
        return pd.read_csv(INPUTS / f"{'new_' * new}commas.csv", sep=";", dtype=str)
    return pd.read_csv(INPUTS / f"{'new_' * new}claims.csv")


def outputs(model, rows):
    table = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
    return table.assign(label=model.predict(rows), cut=model.cut_).reset_index(names="row")


PUBLIC = {
    simulation_infrastructure: "run compare solve load grid gm imb iloss",
    simulation_infrastructure.Results: "view model predictions figure report",
    algorithms: "LR Firth ClassWeights SMOTE RUS ROS Resampling Resampled TIR TPlugIn RMT "
    "Rebalance Recalibrate Threshold TunedThreshold AllPositive AllNegative Prevalence Bayes "
    "Unencoded RebalancedClassifier",
    dgps: "FromData GaussianDGP LogisticDGP SKImbalancedTwoClassesDGP",
}
CALLABLES = {name: getattr(owner, name) for owner in PUBLIC for name in PUBLIC[owner].split()}


def signature_of(name):
    """The positional parameters in order, and those given by keyword, each with its default."""
    found = {"positional": [], "keyword": []}
    for parameter in inspect.signature(CALLABLES[name]).parameters.values():
        text = parameter.name
        # How the default base is spelt is private. The rows show that it is LR.
        if parameter.default is not parameter.empty and parameter.name != "base":
            text += f"={parameter.default!r}"
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            found["positional"].append(text)
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            found["keyword"].append(text)
    return found
