"""A study's summary as one long table at full precision, for CSV, JSON and data frames."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from simulation_infrastructure.analysis.paired import Difference, differences
from simulation_infrastructure.analysis.recommendation import recommended_name
from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord, factor_columns
from simulation_infrastructure.reporting.classes import class_names
from simulation_infrastructure.reporting.dataset_intervals import interval_basis, interval_caveats
from simulation_infrastructure.reporting.notes import scenario_notes, tie_notes
from simulation_infrastructure.reporting.tables import Layout
from simulation_infrastructure.reporting.wins import shown_wins, wins_line

_PAIRED_COLUMNS = ("difference", "difference_mcse", "low", "high", "pairs", "margin", "verdict")


def long_table(record: StudyRecord) -> list[dict[str, object]]:
    """A line for each scenario, algorithm and metric."""
    lines = []
    has_more_classes = any(len(scenario.design.classes) > 2 for scenario in record.scenarios)
    for scenario in record.scenarios:
        paired = {(d.algorithm, d.metric.name): d for d in differences(record, scenario)}
        shares = {"class_shares": _shares_cell(scenario.design.classes)} if has_more_classes else {}
        for algorithm in scenario.algorithms:
            for metric in record.metrics:
                summary = summarise(scenario, algorithm, metric)
                mean, median = summary.mean, summary.median
                line: dict[str, object] = {
                    "scenario": scenario.name,
                    "algorithm": algorithm.name,
                    "metric": metric.name,
                    "mean": mean.value,
                    "mcse": mean.mcse,
                    "median": median.value,
                    "n": summary.n,
                    "median_mcse": median.mcse,
                    "undefined": summary.undefined,
                    "failed": len(algorithm.rows.errors),
                    "warned": len(algorithm.rows.warnings),
                    "partial": len(algorithm.rows) < (algorithm.stopped_at or scenario.requested),
                    **shares,
                }
                if record.view.statistic == "sd":
                    line["sd"], line["sd_mcse"] = summary.estimate("sd")
                if record.view.baseline is not None:
                    baseline = scenario.baseline_of(algorithm, record.view.baseline)
                    line["baseline"] = baseline.name if baseline else record.view.baseline
                    line |= _paired_columns(paired.get((algorithm.name, metric.name)))
                lines.append(line | factor_columns(scenario, algorithm, line))
    return lines


def _shares_cell(classes: Classes) -> str:
    """The classes' shares as JSON, which is unambiguous whatever characters the labels have."""
    shares = dict(zip(class_names(classes), classes.shares, strict=True))
    return json.dumps(shares, ensure_ascii=False)


def _paired_columns(d: Difference | None) -> dict[str, object]:
    values = d and (*d.estimate, d.low, d.high, d.n, d.margin, d.verdict)
    return dict(zip(_PAIRED_COLUMNS, values or [None] * len(_PAIRED_COLUMNS), strict=True))


def _paired_notes(scenario: ScenarioRecord, found: list[Difference]) -> list[str]:
    if not scenario.design.is_simulation and found:
        return [interval_basis(scenario), *interval_caveats(scenario, found)]
    return tie_notes(found)


def _or_none(value: object) -> object:
    """Turn NaN into None, and an infinite grid value into text, because JSON has neither."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _spreadsheet_safe(value: object) -> object:
    """Put a quote before text that a spreadsheet would otherwise run as a formula."""
    is_risky = isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    )
    return f"'{value}" if is_risky else _or_none(value)


def to_csv(record: StudyRecord) -> str:
    return csv_of(long_table(record))


def csv_of(lines: Sequence[Mapping[str, object]]) -> str:
    header = list(dict.fromkeys(key for line in lines for key in line))
    rows = (_csv_row([line.get(key) for key in header]) for line in lines)
    return _csv_row(header) + "".join(rows)


def _csv_row(cells: Iterable[object]) -> str:
    """One line of CSV. It is made with CRLF, so that Python 3.11 quotes both kinds of break."""
    text = io.StringIO()
    csv.writer(text).writerow(map(_spreadsheet_safe, cells))
    return text.getvalue().removesuffix("\r\n") + "\n"


def to_json(record: StudyRecord, layout: Layout) -> str:
    lines = long_table(record)
    content: dict[str, object] = {
        "study": record.name,
        "seed": record.seed,
        "engine": record.engine,
        "statistic": record.view.statistic,
        "partial": record.is_partial,
        **({"goal": record.goal, "recommended": recommended_name(record)} if record.goal else {}),
        "results": json_lines(lines),
        "ranks": [
            {"group": group.title, "metric": metric, "rejects": ranking.rejects, **asdict(ranking)}
            for group in layout.rank_groups(record)
            for metric, ranking in group.by_metric.items()
        ],
        "notes": {
            s.name: scenario_notes(s, record.metrics) + _paired_notes(s, differences(record, s))
            for s in record.scenarios
        },
    }
    if found := shown_wins(record):
        content["wins"] = json_lines(map(wins_line, found))
    classes = {s.name: s.design.classes for s in record.scenarios}
    if any(len(own) > 2 or own.costs for own in classes.values()):
        content["classes"] = {name: asdict(own) for name, own in classes.items()}
    if subgroups := {s.name: s.subgroups for s in record.scenarios if s.subgroups}:
        content["subgroups"] = subgroups
    return json_of(content)


def json_lines(lines: Iterable[Mapping[str, object]]) -> list[dict[str, object]]:
    return [{key: _or_none(value) for key, value in line.items()} for line in lines]


def json_of(content: Mapping[str, object]) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"
