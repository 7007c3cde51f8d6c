"""An algorithm's mean confusion matrix, which shows the classes that it confuses."""

import numpy as np

from simulation_infrastructure.common.errors import InputError, option, unknown
from simulation_infrastructure.metrics.cases import Confusion, ratio
from simulation_infrastructure.numerics import Floats
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord


def mean_confusion(algorithm: AlgorithmRecord) -> Confusion | None:
    """The mean counts over the replicates that did not fail. None if all of them failed."""
    rows = algorithm.rows.without(algorithm.rows.errors)
    return Confusion(np.mean(rows.confusion().cells, axis=-1)) if len(rows) else None


def decision_shares(confusion: Confusion) -> Floats:
    """Scale each true class's row to sum to 1. A class with no test rows gets NaN."""
    return ratio(confusion.cells, confusion.actual[:, None])


def named_confusion(
    record: StudyRecord, algorithm: str, scenario: str | None
) -> tuple[ScenarioRecord, Confusion]:
    """Find an algorithm's mean confusion matrix. A study's only scenario needs no name."""
    scenarios = {s.name: s for s in record.scenarios}
    first = record.scenarios[0].name
    if scenario is None and len(scenarios) > 1:
        raise InputError(
            f"a confusion matrix is for one scenario, and there are {len(scenarios)}. "
            f"Name one, as in {option('scenario', first)}."
        )
    scenario = first if scenario is None else scenario
    if scenario not in list(scenarios):
        raise unknown("scenario", str(scenario), scenarios)
    algorithms = {a.name: a for a in scenarios[scenario].algorithms}
    if algorithm not in list(algorithms):
        raise unknown("algorithm", str(algorithm), algorithms)
    if (confusion := mean_confusion(algorithms[algorithm])) is None:
        raise InputError(
            f"{algorithm} has no results in {scenario}. The notes under the table of results "
            "say why."
        )
    return scenarios[scenario], confusion
