"""What the page holds: the design, the findings, the figures and the tables."""

import base64
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from simulation_infrastructure.analysis.paired import with_baseline
from simulation_infrastructure.errors import InputError, counted, printable
from simulation_infrastructure.metrics.catalog import BUILT_IN
from simulation_infrastructure.records import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.advice import advice_sections
from simulation_infrastructure.reporting.document import Section, Table
from simulation_infrastructure.reporting.figures.drawing import draw, render
from simulation_infrastructure.reporting.figures.factors import axis_for, varying
from simulation_infrastructure.reporting.figures.sheet import MOST_METRICS, direction, spread
from simulation_infrastructure.reporting.html.findings import findings
from simulation_infrastructure.reporting.notes import failure_notes
from simulation_infrastructure.reporting.tables import Layout, rank_section, scenario_sections
from simulation_infrastructure.version import versions

_MOST_SCENARIOS = _MOST_FAILURES = _MOST_ROWS = 40

_TITLES = {
    "ranks": "Critical differences",
    "metrics": "Results",
    "differences": "Paired differences",
    "tradeoff": "GM against ILoss",
    "nested_loop": "The whole grid",
    "map": "Which algorithm wins",
    "distribution": "The replicates",
    "calibration": "Calibration",
    "decision": "Decision curves",
    "roc": "ROC curves",
    "precision_recall": "Precision against recall",
    "datasets": "Sample datasets",
}


class Exhibit(NamedTuple):
    file_name: str
    title: str
    content: bytes
    svg: bytes
    """For the page, whatever the format of the file."""


def page(record: StudyRecord, layout: Layout, exhibits: Sequence[Exhibit]) -> str:
    record = with_baseline(record)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    algorithms = {a.name for scenario in record.scenarios for a in scenario.algorithms}
    text = environment.from_string(template).render(
        record=record,
        size=f"{counted(len(record.scenarios), 'scenario')}, "
        f"{counted(len(algorithms), 'algorithm')}",
        advice=advice_sections(record),
        design=_design(record),
        findings=findings(record, layout),
        exhibits=exhibits,
        has_predictions=any(a.kept for s in record.scenarios for a in s.algorithms),
        tables=_tables(record, layout),
        failures=_failures(record),
        versions=record.versions or versions(),
    )
    return "\n".join(map(printable, text.split("\n")))


def _tables(record: StudyRecord, layout: Layout) -> list[Section]:
    if len(record.scenarios) <= _MOST_SCENARIOS or record.view.layout == "wide":
        return layout.sections(record)[len(advice_sections(record)) :]
    started = [s for s in record.scenarios if s.has_started]
    shown = spread(started, _MOST_SCENARIOS)
    lead = (
        f"Showing {len(shown)} of {len(record.scenarios):,} scenarios. "
        "The printed tables and the CSV have them all."
    )
    return [
        Section("", lead),
        *(section for scenario in shown for section in scenario_sections(record, scenario)),
        *map(rank_section, layout.rank_groups(record)),
    ]


def _failures(record: StudyRecord) -> Section:
    notes = [note for scenario in record.scenarios for note in failure_notes(scenario)]
    if not notes:
        return Section("", "No algorithm failed on any replicate.")
    lead = "A failed replicate is left out for that algorithm, and its data is never redrawn."
    if len(notes) > _MOST_FAILURES:
        lead += f" These are the first {_MOST_FAILURES} of {len(notes):,} notes."
    return Section("", lead, notes=notes[:_MOST_FAILURES])


def _design(record: StudyRecord) -> list[Section]:
    """What was studied, and how."""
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
        unit = "fold" if scenario.splitting in ("", "groups") else "split"
        return f"{counted(scenario.folds, unit)}, {counted(scenario.requested, 'repeat')}"
    return counted(scenario.requested, "replicate")


def _listing(title: str, header: list[str], rows: list[list[str]]) -> Section:
    lead = f"The first {_MOST_ROWS} of {len(rows):,}." if len(rows) > _MOST_ROWS else ""
    return Section(title, lead, Table(header, rows[:_MOST_ROWS], len(header)))


def exhibits(record: StudyRecord, layout: Layout, extension: str) -> Iterator[Exhibit]:
    """All the figures that apply to the study."""
    is_faceted = len(axis_for(record.scenarios, None).facets) > 1
    for kind, title in _TITLES.items():
        is_split = kind in ("nested_loop", "map") or (kind == "metrics" and is_faceted)
        for stem, caption, options in _by_metric(record) if is_split else [("", "", {})]:
            try:
                figure = draw(record, layout, kind, options)
            except InputError:
                continue
            svg = render(figure, "svg")
            content = svg if extension == "svg" else render(figure, extension)
            yield Exhibit(f"{kind}{stem}.{extension}", title + caption, content, svg)


def _by_metric(record: StudyRecord) -> Iterator[tuple[str, str, dict[str, str]]]:
    """What each metric's own figure adds to the file's name, the caption and the options."""
    rest = len(record.metrics) - MOST_METRICS
    for i, metric in enumerate(record.metrics[:MOST_METRICS], 1):
        stem = metric.name if metric.name in BUILT_IN else i  # Only our names reach a file's name.
        more = f" (and {rest} more, not drawn)" if i == MOST_METRICS and rest else ""
        yield f"-{stem}", f": {metric.name}{more}", {"metric": metric.name}
