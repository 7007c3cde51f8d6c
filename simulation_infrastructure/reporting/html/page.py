"""What the page holds: the findings, the figures, the tables and the design."""

import base64
from collections.abc import Sequence
from importlib import resources

from jinja2 import Environment, StrictUndefined

from simulation_infrastructure.analysis.paired import with_baseline
from simulation_infrastructure.analysis.recommendation import standings
from simulation_infrastructure.common.errors import counted, listed, printable
from simulation_infrastructure.common.version import versions
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.advice import advice_sections
from simulation_infrastructure.reporting.classes import cost_sections
from simulation_infrastructure.reporting.decision_tables import cut_sections, subgroup_sections
from simulation_infrastructure.reporting.document import Section
from simulation_infrastructure.reporting.figures.sheet import spread
from simulation_infrastructure.reporting.html.decision import decision
from simulation_infrastructure.reporting.html.design import design, parameters
from simulation_infrastructure.reporting.html.exhibits import Exhibit
from simulation_infrastructure.reporting.html.findings import findings
from simulation_infrastructure.reporting.notes import failure_notes
from simulation_infrastructure.reporting.tables import Layout, rank_section, scenario_sections
from simulation_infrastructure.reporting.wins import wins_sections

_MOST_SCENARIOS = _MOST_FAILURES = 40
_MOST_IN_TITLE = 3


def page(
    record: StudyRecord,
    layout: Layout,
    exhibits: Sequence[Exhibit],
    headline: Exhibit | None = None,
) -> str:
    record = with_baseline(record)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    used = record.versions or versions()
    text = environment.from_string(template).render(
        record=record,
        title=_title(record),
        subtitle=_subtitle(record),
        decisions=[decision(table) for table in standings(record)],
        cuts=cut_sections(record),
        subgroups=subgroup_sections(record),
        design=design(record, used),
        parameters=parameters(record),
        headline=headline,
        findings=findings(record, layout),
        exhibits=exhibits,
        has_predictions=any(a.kept for s in record.scenarios for a in s.algorithms),
        tables=_tables(record, layout),
        failures=_failures(record),
        versions=used,
    )
    return "\n".join(map(printable, text.split("\n")))


def _title(record: StudyRecord) -> str:
    """The study's name, or a title made from its data if the study was not named."""
    if record.name not in ("compare", "study"):
        return f"Study: {record.name}"
    names = [scenario.name for scenario in record.scenarios]
    data = listed(names) if len(names) <= _MOST_IN_TITLE else _scenario_count(record)
    return f"Which model to use for {data}" if record.goal else f"Algorithms compared on {data}"


def _subtitle(record: StudyRecord) -> str:
    algorithms = {a.name for scenario in record.scenarios for a in scenario.algorithms}
    size = f"{counted(len(algorithms), 'algorithm')}, tested on {_scenario_count(record)}."
    return f"{record.aim} {size}" if record.aim and not record.goal else size


def _scenario_count(record: StudyRecord) -> str:
    is_simulation = any(scenario.design.is_simulation for scenario in record.scenarios)
    return counted(len(record.scenarios), "scenario" if is_simulation else "dataset")


def _tables(record: StudyRecord, layout: Layout) -> list[Section]:
    if len(record.scenarios) <= _MOST_SCENARIOS or record.view.layout == "wide":
        above = [*advice_sections(record), *subgroup_sections(record)]
        return [section for section in layout.sections(record) if section not in above]
    started = [s for s in record.scenarios if s.has_started]
    shown = spread(started, _MOST_SCENARIOS)
    lead = (
        f"Showing {len(shown)} of {len(record.scenarios):,} scenarios. "
        "The printed tables and the CSV have them all."
    )
    return [
        Section("", lead),
        *(section for scenario in shown for section in scenario_sections(record, scenario)),
        *cost_sections(record.scenarios),
        *wins_sections(record),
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
