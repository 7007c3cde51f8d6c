import numpy as np
import pytest

from simulation_infrastructure.common.designs import Simulation, TableSplit
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.records.rows import Rows, column_names
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord


@pytest.fixture(scope="session")
def made_up():
    """A record with no run behind it. Each algorithm's auc and iloss are 0.1 above the last's.

    `scenarios` and `algorithms` give each name's factors.
    """

    def record(scenarios=None, algorithms=None, metrics="auc,iloss", replicates=30, folds=0):
        chosen, generator = resolve_metrics(metrics), np.random.default_rng(0)

        def algorithm(place, name, factors):
            columns = {key: np.full(replicates, 10.0) for key in column_names(chosen)}
            for key in {"auc", "iloss"} & set(columns):
                columns[key] = generator.normal(0.1 * place, 0.01, replicates)
            rows = Rows(np.arange(replicates), columns)
            return AlgorithmRecord(name, f"{name}()", factors, True, "LR", rows)

        def scenario(name, factors):
            named = (algorithms or {"LR": {}, "A": {}, "B": {}}).items()
            members = [algorithm(place, *item) for place, item in enumerate(named)]
            design = TableSplit(folds) if folds else Simulation()
            sample = [[1.0, 2.0, 0.0], [3.0, 4.0, 1.0], [5.0, 6.0, 0.0]]
            return ScenarioRecord(
                name, "DGP()", factors, 0.9, False, design, replicates, members, sample=sample
            )

        named = (scenarios or {"big": {"n": 200}, "small": {"n": 50}}).items()
        return StudyRecord("study", "", None, "compiled", chosen, [scenario(*i) for i in named])

    return record
