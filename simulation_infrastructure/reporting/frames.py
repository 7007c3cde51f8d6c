"""Records as pandas data frames, a row for each replicate and algorithm."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simulation_infrastructure.analysis.confusions import decision_shares, named_confusion
from simulation_infrastructure.analysis.curves import with_predictions
from simulation_infrastructure.metrics.built_in import (
    F1,
    Accuracy,
    GeometricMean,
    Imbalance,
    Precision,
    Recall,
)
from simulation_infrastructure.metrics.cases import Confusion
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.rows import COUNT_COLUMNS, DATASET_COLUMNS, chosen_column
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    ScenarioRecord,
    StudyRecord,
    factor_columns,
)
from simulation_infrastructure.reporting.classes import class_names


def scenario_frame(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> pd.DataFrame:
    return _frame(scenario, _by_column(metrics, [scenario]))


def _by_column(metrics: Sequence[Metric], scenarios: Sequence[ScenarioRecord]) -> dict[str, Metric]:
    """The metrics by column name. If a grid factor is called ppv, the metric gets metric_ppv."""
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
                **_posterior_columns(kept.p if algorithm.gives_posteriors else kept.p * np.nan),
                **({} if kept.weight is None else {"sample_weight": kept.weight}),
            }
        ).sort_values("row", kind="stable")
        for scenario in with_predictions(record.scenarios)
        for replicate in sorted({i for algorithm in scenario.algorithms for i in algorithm.kept})
        for algorithm in scenario.algorithms
        if (kept := algorithm.kept.get(replicate))
    ]
    return pd.concat(frames, ignore_index=True)


def confusion_frame(record: StudyRecord, algorithm: str, scenario: str | None) -> pd.DataFrame:
    own, confusion = named_confusion(record, algorithm, scenario)
    names = pd.Index(class_names(own.design.classes))
    are_integers = names.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
    labels = names.astype(np.int64) if are_integers else names
    return pd.DataFrame(
        decision_shares(confusion), labels.rename("true class"), labels.rename("decision")
    )


def _posterior_columns(p: Floats) -> dict[str, Floats]:
    return {"p": p} if p.ndim == 1 else {f"p_{k}": column for k, column in enumerate(p.T)}


def _usual_columns(confusion: Confusion) -> dict[str, Floats]:
    """The columns that every frame has, whatever the study's metrics are."""
    columns = {"accuracy": Accuracy().of(confusion)}
    for k in range(confusion.n_classes):
        own = confusion.one_class(k)
        columns |= {f"{rate.name}_{k}": rate.of(own) for rate in (Precision(), Recall(), F1())}
    return columns | {"gm": GeometricMean().of(confusion), "imb": Imbalance().of(confusion)}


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
        **_usual_columns(rows.confusion()),
        **{column: rows.values(metric) for column, metric in metrics.items()},
        **{name: rows.columns[name] for name in COUNT_COLUMNS if len(rows.classes) == 2},
        "error": pd.array([rows.errors.get(i) for i in numbers], dtype="string"),
        "warnings": pd.array([warnings.get(i) for i in numbers], dtype="string"),
    }
    columns |= factor_columns(scenario, algorithm, columns)
    if any(a.rows.chosen for a in scenario.algorithms):
        factors = [name for a in scenario.algorithms for name in factor_columns(scenario, a, ())]
        texts = pd.array([rows.chosen.get(i) for i in numbers], dtype="string")
        columns[chosen_column([*columns, *factors])] = texts
    return pd.DataFrame(columns)
