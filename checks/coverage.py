"""How often the intervals of `compare` cover the truth, on samples of the paper's datasets.

The truth is the difference, on all the other rows, between the algorithms fitted on the sample.
scikit-learn's metrics measure it. The intervals come from halves for LR, and from the bootstrap
for Boosting. The check fails if under 90% of a learner's intervals cover the truth.

    python checks/coverage.py --data FOLDER [--learner LR|Boosting] [--samples N]
"""

import argparse
import math
import sys
from collections import Counter, defaultdict
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from algorithms import LR, SMOTE, TIR, Threshold
from dgps.datasets.labelled import LabelledTable, encode_fold
from dgps.datasets.paper import locate, paper_files, read_as_published
from simulation_infrastructure.analysis.paired import Difference, differences
from simulation_infrastructure.analysis.resampled import ENOUGH_POSITIVES
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.orchestrator import StudyRun
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.studies.names import variants_of
from simulation_infrastructure.studies.real_data import dataset_scenario
from simulation_infrastructure.studies.study import Study

DATASETS = ("Adult", "Estate", "Page", "PenDigits", "Phoneme", "SatImage")
ROWS, TARGET = 600, 0.9
METRICS = ("gm", "auc", "brier")


class Setting(NamedTuple):
    learner: object
    other: type
    """The correction that is compared beside SMOTE."""
    folds: int
    samples: int

    def algorithms(self, seed: int) -> dict[str, Any]:
        corrections = SMOTE(self.learner, random_state=seed), self.other(self.learner)
        return {"plain": copy(self.learner)} | {type(c).__name__: c for c in corrections}


SETTINGS = {
    "LR": Setting(LR(), TIR, folds=10, samples=100),
    "Boosting": Setting(HistGradientBoostingClassifier(early_stopping=False), Threshold, 5, 15),
}


def estimated(table: LabelledTable, sample: Ints, seed: int, setting: Setting) -> list[Difference]:
    own = replace(table, features=table.features[sample], y=table.y[sample])
    algorithms = variants_of(setting.algorithms(seed))
    study = Study(
        "coverage", [dataset_scenario(table.name, own, {"folds": setting.folds}, algorithms)]
    )
    study = replace(study, resamples=True).adjusted(seed=seed, metrics=METRICS)
    pool = Pool(1, progress=Progress(quiet=True))
    record = StudyRun(study.viewed("plain", None, None), pool).finish()
    return differences(record, record.scenarios[0])


def truths(
    table: LabelledTable, sample: Ints, seed: int, setting: Setting
) -> dict[tuple[str, str], float]:
    """Each algorithm's metrics on the rows outside the sample, after a fit on the sample."""
    rest = np.delete(np.arange(len(table.y)), sample)
    (X_train, X, _), y, found = encode_fold(table, sample, rest), table.y[rest], {}
    for name, model in setting.algorithms(seed).items():
        model.fit(X_train, table.y[sample])
        p = model.predict_proba(X)[:, 1]
        found[name, "gm"] = math.sqrt(recall_score(y, model.predict(X), average=None).prod())
        found[name, "auc"], found[name, "brier"] = roc_auc_score(y, p), brier_score_loss(y, p)
    return found


def check(table: LabelledTable, setting: Setting) -> float:
    """The share of the intervals that cover the truth."""
    covered, withheld = defaultdict(list), Counter[str]()
    for seed in range(setting.samples):
        sample = np.random.default_rng(seed).choice(len(table.y), ROWS, replace=False)
        if table.y[sample].sum() < ENOUGH_POSITIVES:
            continue
        true = truths(table, sample, seed, setting)
        for d in estimated(table, sample, seed, setting):
            case = f"{d.metric.name} of {d.algorithm}"
            if math.isnan(d.low):
                withheld[case] += 1
            else:
                gap = true[d.algorithm, d.metric.name] - true["plain", d.metric.name]
                covered[case].append(d.low <= gap <= d.high)
    every = np.concatenate(list(covered.values()))
    print(f"{table.name}: {every.mean():.1%} of {len(every)} intervals cover the truth", flush=True)
    for case, hits in covered.items():
        print(f"  {case}: {sum(hits)} of {len(hits)}")
    for case, count in withheld.items():
        print(f"  {case}: no interval in {count}")
    return float(every.mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the paper's files, otherwise downloaded")
    parser.add_argument("--learner", choices=SETTINGS, help="default: both")
    parser.add_argument("--samples", type=int, help="for each dataset")
    given, status = parser.parse_args(), 0
    tables = [
        read_as_published(str(locate(entry, given.data, print)), entry.name, entry.label_column)
        for entry in paper_files()
        if entry.name in DATASETS
    ]
    for name in [given.learner] if given.learner else SETTINGS:
        setting = SETTINGS[name]._replace(samples=given.samples or SETTINGS[name].samples)
        with threadpool_limits(1):
            shares = [check(table, setting) for table in tables]
        print(f"{name}: mean coverage {np.mean(shares):.1%}, at worst {min(shares):.1%}\n")
        # Intervals from halves tend to be wide, so they must reach the target on every dataset.
        status |= (min(shares) if name == "LR" else np.mean(shares)) < TARGET
    return int(status)


if __name__ == "__main__":
    sys.exit(main())
