"""What the forest plot and the report compare against."""

from dataclasses import replace

from simulation_infrastructure.records import StudyRecord


def with_baseline(record: StudyRecord) -> StudyRecord:
    """The first algorithm, unless one was chosen. Cross-validation has ranks, and needs none."""
    simulated = next((scenario for scenario in record.scenarios if not scenario.folds), None)
    if record.view.baseline is not None or simulated is None:
        return record
    return replace(record, view=replace(record.view, baseline=simulated.algorithms[0].name))
