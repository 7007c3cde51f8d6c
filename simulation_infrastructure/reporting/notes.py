"""What a table's numbers leave out: failures, undefined values and warnings, with their counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.errors import counted
from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.records import ScenarioRecord
from simulation_infrastructure.reporting.document import listed

_MOST_CAUSES = 3


def scenario_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    return [
        *filter(None, [scenario.stopping_note]),
        *failure_notes(scenario),
        *_gap_notes(scenario, metrics),
        *_warning_notes(scenario),
        *_reference_notes(scenario, metrics),
        *scenario.notes,
    ]


def _grouped(findings: Sequence[tuple[str, str, str]]) -> list[str]:
    """One note for all the algorithms with the same words before and after their name."""
    names = defaultdict(list)
    for before, name, after in findings:
        names[before, after].append(name)
    return [f"{before}{listed(group)}{after}" for (before, after), group in names.items()]


def _share(count: int, total: int, scenario: ScenarioRecord) -> str:
    return f"{count:,} of {counted(total, 'repeat' if scenario.folds else 'replicate')}"


def failure_notes(scenario: ScenarioRecord) -> list[str]:
    findings = []
    for algorithm in scenario.algorithms:
        errors = algorithm.rows.errors
        causes = Counter(errors.values()).most_common(_MOST_CAUSES)
        for cause, count in causes:
            first = min(i for i, error in errors.items() if error == cause)
            share = _share(count, len(algorithm.rows), scenario)
            where = f"first on replicate {first} of {scenario.name}"
            findings.append(("", algorithm.name, f" failed on {share}, {where}: {cause}"))
        if others := len(errors) - sum(count for _, count in causes):
            findings.append(("", algorithm.name, f" failed on {others:,} more, for other causes."))
    return _grouped(findings)


def _gap_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    findings = []
    for algorithm in scenario.algorithms:
        by_count, by_reason = defaultdict(list), defaultdict(list)
        for metric in metrics:
            summary = summarise(scenario, algorithm, metric)
            if summary.undefined:
                by_count[summary.undefined].append(metric.name)
            elif not summary.is_available:
                reason = "the DGP has no true_posterior"
                if not algorithm.gives_posteriors:
                    reason = "no predict_proba"
                elif metric.name == "iloss":
                    reason = "the reference has no predict_proba"
                by_reason[reason].append(metric.name)
        for count, names in by_count.items():
            share = _share(count, len(algorithm.rows), scenario)
            findings.append(
                (f"Undefined, and left out: {listed(names)} of ", algorithm.name, f" in {share}.")
            )
        for reason, names in by_reason.items():
            findings.append(
                (f"Not available (n/a): {listed(names)} of ", algorithm.name, f" ({reason}).")
            )
    return _grouped(findings)


def _warning_notes(scenario: ScenarioRecord) -> list[str]:
    findings = []
    for algorithm in scenario.algorithms:
        heard = algorithm.rows.warnings.values()
        common = Counter(text for texts in heard for text in texts).most_common(_MOST_CAUSES)
        for text, count in common:
            share = _share(count, len(algorithm.rows), scenario)
            findings.append(("Warning from ", algorithm.name, f" in {share}: {text}"))
        shown = {text for text, _ in common}
        if others := sum(not shown.issuperset(texts) for texts in heard):
            share = _share(others, len(algorithm.rows), scenario)
            findings.append(("Other warnings from ", algorithm.name, f" in {share}."))
    return _grouped(findings)


def _reference_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    """Said only where the table's first row is not the reference of all."""
    references = {
        a.name: a.reference for a in scenario.algorithms if a.gives_posteriors and a.reference
    }
    is_obvious = set(references.values()) <= {scenario.algorithms[0].name}
    if is_obvious or all(metric.name != "iloss" for metric in metrics):
        return []
    return _grouped(
        [
            ("The iloss of ", name, f" is measured against {reference}.")
            for name, reference in references.items()
            if name != reference
        ]
    )
