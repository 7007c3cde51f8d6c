"""What a study found, in sentences computed from its verdicts or its ranks."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from simulation_infrastructure.analysis.paired import LEVEL, Difference, differences
from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.cells import (
    NO_INTERVAL,
    compared_quantity,
    difference_texts,
    notes_by_scenario,
    shared_caption,
    verdict_text,
)
from simulation_infrastructure.reporting.dataset_intervals import interval_basis
from simulation_infrastructure.reporting.document import Section, decimals_for, number, p_text
from simulation_infrastructure.reporting.notes import leak_notes, tied_share
from simulation_infrastructure.reporting.tables import Layout, rank_finding
from simulation_infrastructure.reporting.wins import shown_wins

_MOST_SENTENCES, _MOST_NAMES, _MOST_CHARACTERS = 20, 8, 60

_PHRASES = {
    "better": "better than",
    "worse": "worse than",
    "higher": "higher than",
    "lower": "lower than",
    "equivalent": "equivalent to",
    "undecided": "undecided against",
    NO_INTERVAL: "without an interval against",
}


def leading_metric(record: StudyRecord) -> Metric:
    """The metric that the page opens with: the goal, or else gm, or else the first."""
    return min(record.metrics, key=lambda m: (m.name != record.goal, m.name != "gm"))


def findings(record: StudyRecord, layout: Layout) -> list[Section]:
    """The findings as sections. The page opens with the first, and folds the others."""
    if record.view.statistic == "sd":
        return [Section("", "Standard deviations get no paired verdicts. See the tables.")]
    sections = (
        _from_wins(record)
        + [
            Section(group.title, notes=[rank_finding(*item) for item in group.by_metric.items()])
            for group in layout.rank_groups(record)
        ]
        + _from_verdicts(record)
    )
    if len(record.scenarios) == 1 and not record.scenarios[0].has_intervals:
        sections += _from_one_dataset(record, record.scenarios[0])
    sections = sections or [Section("", "No two algorithms have results that can be compared.")]
    # Merged classes and leaks change what every finding means, so the first screen shows them.
    sections[0].notes += notes_by_scenario(
        record.scenarios,
        lambda s: [*filter(None, [s.merged_classes]), *leak_notes(s, record.metrics)],
    )
    return sections


def _from_wins(record: StudyRecord) -> list[Section]:
    metric = leading_metric(record)
    sentences = [
        f"{w.algorithm} beats {w.baseline} on {counted(w.wins, 'dataset')}, ties on {w.ties} and "
        f"loses on {w.losses} (p-value after Holm's correction: {p_text(w.p_holm)})."
        for w in shown_wins(record)
        if w.metric is metric
    ]
    title = f"Wins and losses on {compared_quantity(metric)}"
    return [Section(title, notes=sentences[:_MOST_SENTENCES])] if sentences else []


def _from_verdicts(record: StudyRecord) -> list[Section]:
    by_metric = defaultdict(list)
    for scenario in record.scenarios:
        for d in differences(record, scenario) if scenario.has_intervals else []:
            if d.n or d.left_out:
                by_metric[d.metric.name].append((scenario.name, d))
    if not any(d.n for found in by_metric.values() for _, d in found):
        return []
    is_named = all(d.baseline == record.view.baseline for f in by_metric.values() for _, d in f)
    baseline = record.view.baseline if is_named else "its own plain learner"
    looks = " and looks" * any(scenario.looks > 1 for scenario in record.scenarios)
    lead = (
        f"Each algorithm is compared with {baseline} on the same datasets, by the "
        f"{record.view.statistic} difference and its {LEVEL:.0%} interval, adjusted for all the "
        f"comparisons{looks} in a scenario. Equivalent means that the whole interval is within "
        "the margin. Undecided means that these replicates cannot tell."
    )
    bases: list[str] = []
    if not any(scenario.design.is_simulation for scenario in record.scenarios):
        judged = [scenario for scenario in record.scenarios if scenario.has_intervals]
        basis, bases = shared_caption(judged, interval_basis)
        lead = (
            f"Each algorithm is compared with {baseline} on the same rows. {basis} "
            "Equivalent means that the whole interval is within the margin. Undecided means that "
            "these rows cannot tell."
        )
    leading = leading_metric(record)
    first, *others = [
        Section(
            f"{compared_quantity(metric)} ({_margins(found)})",
            notes=[
                *_sentences(found, len(record.scenarios)),
                *_extremes(found),
                *_caveats(found),
            ],
        )
        for metric in sorted(record.metrics, key=lambda metric: metric is not leading)
        if (found := by_metric[metric.name])
    ]
    return [first, Section("", lead, notes=bases), *others]


def _margins(found: Sequence[tuple[str, Difference]]) -> str:
    least, most = (pick(d.margin for _, d in found) for pick in (min, max))
    return f"margin {least:g}" if least == most else f"margins {least:g} to {most:g}, by prevalence"


def _caveats(found: Sequence[tuple[str, Difference]]) -> list[str]:
    """Sentences on the pairs that were left out of a verdict, and on many tied pairs."""
    left_out = [
        f"{d.left_out:,} of {d.n + d.left_out:,} for {d.algorithm} in {scenario}"
        for scenario, d in sorted(found, key=lambda pair: -pair[1].left_out)
        if d.left_out
    ]
    tied = [
        f"{tied_share(d)} for {d.algorithm} in {scenario}"
        for scenario, d in found
        if d.is_mostly_tied
    ]
    leads = "Pairs were left out where a value is undefined or a fit failed", "Many pairs are tied"
    return [
        f"{lead}: {_some(cases)}."
        for lead, cases in zip(leads, (left_out, tied), strict=True)
        if cases
    ]


def _sentences(found: Sequence[tuple[str, Difference]], total: int) -> list[str]:
    """The verdicts as sentences. Algorithms with the same verdicts share a sentence."""
    places: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for scenario, d in found:
        places[d.algorithm, d.baseline][verdict_text(d)].append(scenario)
    alike = defaultdict(list)
    for (algorithm, baseline), by_verdict in places.items():
        first, *others = (verdict for verdict in _PHRASES if verdict in by_verdict)
        clauses = [f"{_PHRASES[first]} {baseline} in {_where(by_verdict[first], total)}"]
        for verdict in others:
            words = "without an interval" if verdict == NO_INTERVAL else verdict
            clauses.append(f"{words} in {_where(by_verdict[verdict], total)}")
        # Equal counts are not enough: a shared sentence implies the same scenarios.
        alike["; ".join(clauses), str(by_verdict)].append(algorithm)
    sentences = [
        f"{_some(names)} {'is' if len(names) == 1 else 'are'} {said}."
        for (said, _), names in alike.items()
    ]
    if rest := sum(map(len, list(alike.values())[_MOST_SENTENCES:])):
        return [*sentences[:_MOST_SENTENCES], f"See the tables for {counted(rest, 'other')}."]
    return sentences


def _where(scenarios: Sequence[str], total: int) -> str:
    if len(scenarios) == total > 1:
        return "both scenarios" if total == 2 else f"all {total:,} scenarios"
    if total == 1 or (total <= 6 and len(listed(scenarios)) <= _MOST_CHARACTERS):
        return listed(scenarios)
    return f"{len(scenarios):,} of {total:,} scenarios"


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return listed([*names[:_MOST_NAMES], counted(rest, "other")] if rest > 0 else names)


def _extremes(found: Sequence[tuple[str, Difference]]) -> list[str]:
    """Name the largest gain and the largest loss, since a verdict does not give a size."""
    sentences = []
    for verdict, word in (("better", "gain"), ("worse", "loss")):
        if decided := [pair for pair in found if pair[1].verdict == verdict]:
            scenario, d = max(decided, key=lambda pair: abs(pair[1].estimate.value))
            decimals = decimals_for([d.estimate.mcse])
            value, interval = difference_texts(d, decimals)
            sentences.append(
                f"The largest {word} is that of {d.algorithm} in {scenario}: "
                f"a difference of {value} ({interval})."
            )
    return sentences


def _from_one_dataset(record: StudyRecord, scenario: ScenarioRecord) -> list[Section]:
    notes, statistic = [], record.view.statistic
    for metric in record.metrics:
        summaries = {a.name: summarise(scenario, a, metric) for a in scenario.algorithms}
        values = {name: s.estimate(statistic).value for name, s in summaries.items()}
        values = {name: value for name, value in values.items() if not math.isnan(value)}
        if metric.better is not None and len(values) > 1:
            losses = metric.as_loss(np.array(list(values.values()))).round(12)
            best = [name for name, loss in zip(values, losses, strict=True) if loss == losses.min()]
            value = number(values[best[0]])
            notes.append(f"The best {metric.name} is {value}, from {_some(best)}.")
    lead = "One dataset gives no standard error and no ranks, so a small lead may be chance."
    return [Section("", lead, notes=notes)] if notes else []
