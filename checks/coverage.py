"""How often the intervals of `compare` cover the truth, on samples of the paper's datasets.

The truth is the difference, on all the other rows, between the algorithms fitted on the sample.
scikit-learn's metrics measure it.

    python checks/coverage.py --data FOLDER
"""

import argparse
import math
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

sys.path.insert(0, str(Path(__file__).parents[1]))

from algorithms import LR, SMOTE, TIR
from dgps.datasets.labelled import LabelledTable, encode_fold
from dgps.datasets.paper import locate, paper_files, read_as_published
from simulation_infrastructure.analysis.paired import Difference, differences
from simulation_infrastructure.analysis.resampled import ENOUGH_POSITIVES
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.orchestrator import StudyRun
from simulation_infrastructure.runner import Pool
from simulation_infrastructure.studies.real_data import dataset_scenario
from simulation_infrastructure.studies.study import Study

DATASETS = ("Adult", "Estate", "Page", "PenDigits", "Phoneme", "SatImage")
ROWS, SAMPLES, TARGET = 600, 100, 0.9
METRICS = ("gm", "auc", "brier")


def estimated(table: LabelledTable, sample: Ints, seed: int) -> list[Difference]:
    own = replace(table, features=table.features[sample], y=table.y[sample])
    study = Study("coverage", [dataset_scenario(table.name, own, {"folds": 10}, [LR, SMOTE, TIR])])
    study = replace(study, resamples=True).adjusted(seed=seed, metrics=METRICS)
    pool = Pool(1, progress=Progress(quiet=True))
    record = StudyRun(study.viewed("LR", None, None), pool).finish()
    return differences(record, record.scenarios[0])


def truths(table: LabelledTable, sample: Ints, seed: int) -> dict[tuple[str, str], float]:
    """By algorithm and metric."""
    rest = np.delete(np.arange(len(table.y)), sample)
    (X_train, X, _), y, found = encode_fold(table, sample, rest), table.y[rest], {}
    for name, model in {"LR": LR(), "SMOTE": SMOTE(random_state=seed), "TIR": TIR()}.items():
        model.fit(X_train, table.y[sample])
        p = model.predict_proba(X)[:, 1]
        found[name, "gm"] = math.sqrt(recall_score(y, model.predict(X), average=None).prod())
        found[name, "auc"], found[name, "brier"] = roc_auc_score(y, p), brier_score_loss(y, p)
    return found


def check(table: LabelledTable) -> bool:
    covered, withheld = defaultdict(list), Counter[str]()
    for seed in range(SAMPLES):
        sample = np.random.default_rng(seed).choice(len(table.y), ROWS, replace=False)
        if table.y[sample].sum() < ENOUGH_POSITIVES:
            continue
        true = truths(table, sample, seed)
        for d in estimated(table, sample, seed):
            case = f"{d.metric.name} of {d.algorithm}"
            if math.isnan(d.low):
                withheld[case] += 1
            else:
                gap = true[d.algorithm, d.metric.name] - true["LR", d.metric.name]
                covered[case].append(d.low <= gap <= d.high)
    every = np.concatenate(list(covered.values()))
    print(f"{table.name}: {every.mean():.1%} of {len(every)} intervals cover the truth", flush=True)
    for case, hits in covered.items():
        print(f"  {case}: {sum(hits)} of {len(hits)}")
    for case, count in withheld.items():
        print(f"  {case}: no interval in {count}")
    return bool(every.mean() >= TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the paper's files, otherwise downloaded")
    folder = parser.parse_args().data
    passed = [
        check(read_as_published(str(locate(entry, folder, print)), entry.name, entry.label_column))
        for entry in paper_files()
        if entry.name in DATASETS
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
