"""What was studied, and how."""

from simulation_infrastructure.errors import counted
from simulation_infrastructure.records import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.document import Section, Table
from simulation_infrastructure.reporting.figures.factors import varying
from simulation_infrastructure.reporting.figures.sheet import direction

_MOST_ROWS = 40


def design(record: StudyRecord) -> list[Section]:
    is_real = all(scenario.folds for scenario in record.scenarios)
    data = [[s.name, s.description, _size(s)] for s in record.scenarios]
    factors = [[name, ", ".join(found)] for name, found in varying(record.scenarios).items()]
    methods = dict.fromkeys((a.name, a.description) for s in record.scenarios for a in s.algorithms)
    metrics = [[m.name, m.meaning, direction(m) or "not stated"] for m in record.metrics]
    return [
        Section("Aims", record.aim or "The study states no aim."),
        _listing("Datasets" if is_real else "DGPs", ["scenario", "source", "size"], data),
        *([_listing("Factors", ["factor", "values"], factors)] if factors else []),
        _listing("Methods", ["algorithm", "specification"], [list(pair) for pair in methods]),
        _listing("Metrics", ["metric", "meaning", "direction"], metrics),
    ]


def _size(scenario: ScenarioRecord) -> str:
    if scenario.folds:
        return f"{scenario.folds} folds, {counted(scenario.requested, 'repeat')}"
    return counted(scenario.requested, "replicate")


def _listing(title: str, header: list[str], rows: list[list[str]]) -> Section:
    lead = f"The first {_MOST_ROWS} of {len(rows):,}." if len(rows) > _MOST_ROWS else ""
    return Section(title, lead, Table(header, rows[:_MOST_ROWS], len(header)))
