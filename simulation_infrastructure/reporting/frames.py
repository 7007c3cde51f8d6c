"""Records as pandas data frames, a row for each replicate and algorithm."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simulation_infrastructure.analysis.curves import with_predictions
from simulation_infrastructure.metrics.built_in import BUILT_IN
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.rows import COUNT_COLUMNS, DATASET_COLUMNS
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    ScenarioRecord,
    StudyRecord,
    factor_columns,
)

# The metric in each column that a frame always has.
_ALWAYS = {name: name for name in ("accuracy", "precision_0", "recall_0", "f1_0")}
_ALWAYS |= {f"{name}_1": name for name in ("precision", "recall", "f1")}
_ALWAYS |= {"gm": "gm", "imb": "imb"}


def scenario_frame(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> pd.DataFrame:
    return _frame(scenario, _by_column(metrics, [scenario]))


def _by_column(metrics: Sequence[Metric], scenarios: Sequence[ScenarioRecord]) -> dict[str, Metric]:
    """A grid factor called ppv keeps its column, and the metric's is then metric_ppv."""
    factors = {name for s in scenarios for a in s.algorithms for name in factor_columns(s, a, ())}
    return {f"metric_{m.name}" if m.family and m.name in factors else m.name: m for m in metrics}


def _frame(scenario: ScenarioRecord, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    parts = [_algorithm_frame(scenario, algorithm, metrics) for algorithm in scenario.algorithms]
    frame = pd.concat(parts, ignore_index=True)
    return frame.sort_values("replicate", kind="stable", ignore_index=True)


def study_frame(record: StudyRecord) -> pd.DataFrame:
    metrics = _by_column(record.metrics, record.scenarios)
    frames = [_frame(scenario, metrics) for scenario in record.scenarios]
    return pd.concat(frames, ignore_index=True)


def predictions_frame(record: StudyRecord) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "scenario": scenario.name,
                "replicate": replicate,
                "algorithm": algorithm.name,
                "row": kept.row,
                "y": kept.y.astype(np.int64),
                "label": kept.label.astype(np.int64),
                "p": kept.p if algorithm.gives_posteriors else np.nan,
                **({} if kept.weight is None else {"sample_weight": kept.weight}),
            }
        ).sort_values("row", kind="stable")
        for scenario in with_predictions(record.scenarios)
        for replicate in sorted({i for algorithm in scenario.algorithms for i in algorithm.kept})
        for algorithm in scenario.algorithms
        if (kept := algorithm.kept.get(replicate))
    ]
    return pd.concat(frames, ignore_index=True)


def _algorithm_frame(
    scenario: ScenarioRecord, algorithm: AlgorithmRecord, metrics: Mapping[str, Metric]
) -> pd.DataFrame:
    rows = algorithm.rows
    numbers = rows.replicates.tolist()
    warnings = {i: "\n".join(texts) for i, texts in rows.warnings.items()}
    sizes = rows.columns["n_training"]
    columns: dict[str, object] = {
        "scenario": scenario.name,
        "replicate": rows.replicates,
        "algorithm": algorithm.name,
        **{name: rows.columns[name] for name in DATASET_COLUMNS},
        "n_training": sizes.astype(np.int64) if np.all(sizes % 1 == 0) else sizes,
        "first_class_weight": scenario.first_class_weight,
        **{column: rows.values(BUILT_IN[name]) for column, name in _ALWAYS.items()},
        **{column: rows.values(metric) for column, metric in metrics.items()},
        **{name: rows.columns[name] for name in COUNT_COLUMNS},
        "error": pd.array([rows.errors.get(i) for i in numbers], dtype="string"),
        "warnings": pd.array([warnings.get(i) for i in numbers], dtype="string"),
    }
    return pd.DataFrame(columns | factor_columns(scenario, algorithm, columns))
