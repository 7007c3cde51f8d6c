"""What a table's numbers leave out: failures, undefined values and warnings, with their counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from simulation_infrastructure.analysis.paired import Difference
from simulation_infrastructure.analysis.summaries import summarise
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.metrics.built_in import CORE
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import ScenarioRecord

_MOST_CAUSES = 3
_NEARLY_PERFECT = 0.995
# The name of LR when it has a row in the table, and when it has none.
_USUAL_REFERENCES = ("LR", "LR()")

# The words before an algorithm's name, the name, and the words after it.
_Finding = tuple[str, str, str]


def scenario_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    return [
        *failure_notes(scenario),
        *_grouped(_gaps(scenario, metrics)),
        *_grouped(_warnings(scenario)),
        *_references(scenario, metrics),
        *_meanings(scenario, metrics),
        *leak_notes(scenario, metrics),
        *filter(None, [scenario.stopping_note]),
        *ranking_notes(scenario, metrics),
        *scenario.notes,
    ]


def _meanings(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    """Notes on what metrics such as f1 mean with more than two classes."""
    names = defaultdict(list)
    for metric in metrics if len(scenario.design.classes) > 2 else ():
        if metric.with_more_classes and not metric.for_more_classes:
            names[metric.with_more_classes].append(metric.name)
    return [
        f"Here, {listed(own)} {'is' if len(own) == 1 else 'are'} {meaning}."
        for meaning, own in names.items()
    ]


def ranking_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> Iterator[str]:
    names, ranking = [m.name for m in metrics if m.only_ranks], scenario.design.ranking
    if not names or scenario.design.n_folds == 1:
        return
    if ranking == "pooled scores":
        yield (
            f"For {listed(names)}, the folds are pooled, which compares the scores of different "
            "fits and can mislead."
        )
        return
    yield f"For {listed(names)}, rows are ranked only within a fold."
    if ranking == "mean of folds" and (averaged := [m.name for m in metrics if m.pools_fold_ranks]):
        yield (
            f"In this stored run, {listed(averaged)} is a mean over the folds, which is too high "
            "where a fold has few positives. A run in a new folder corrects that."
        )


def leak_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    """Warn of a nearly perfect score on real data. GM is checked even if it is not shown."""
    if scenario.design.is_simulation:
        return []
    for metric in (*(m for m in metrics if m.only_ranks), CORE["gm"]):
        for algorithm in scenario.algorithms:
            score = summarise(scenario, algorithm, metric).estimate("mean").value
            if score >= _NEARLY_PERFECT:
                return [
                    f"{algorithm.name} is nearly perfect, with {score:.3f} for {metric.name}. That "
                    "usually means a leak. Look for a feature that is known only after the "
                    "outcome, and for rows of one case in both the training and the test set."
                ]
    return []


def tied_share(d: Difference) -> str:
    """The share of tied pairs. It is rounded down, so that 100% means all."""
    return f"{100 * d.ties // d.n}%"


def baseline_notes(baseline: str | None, pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Notes that name each algorithm's baseline, where that differs from `baseline`."""
    corrections: dict[str, list[str]] = {}
    for algorithm, learner in dict.fromkeys(pairs):
        if learner != baseline:
            corrections.setdefault(learner, []).append(algorithm)
    return [f"{learner} is the baseline of {listed(own)}." for learner, own in corrections.items()]


def tie_notes(found: Iterable[Difference]) -> list[str]:
    return _grouped(
        ("", d.algorithm, f": {tied_share(d)} of the pairs on {d.metric.name} are tied.")
        for d in found
        if d.is_mostly_tied
    )


def _grouped(findings: Iterable[_Finding]) -> list[str]:
    """One note for all the algorithms with the same words before and after their name."""
    names = defaultdict(list)
    for before, name, after in findings:
        names[before, after].append(name)
    return [f"{before}{listed(group)}{after}" for (before, after), group in names.items()]


def _share(count: int, total: int, scenario: ScenarioRecord) -> str:
    return f"{count:,} of {counted(total, scenario.design.unit)}"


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


def _gaps(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> Iterator[_Finding]:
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
                elif metric.needs_reference and algorithm.role == "trivial":
                    reason = "a trivial rule corrects no learner"
                elif metric.needs_reference:
                    reason = "the reference has no predict_proba"
                by_reason[reason].append(metric.name)
        for count, names in by_count.items():
            share = _share(count, len(algorithm.rows), scenario)
            yield f"Undefined, and left out: {listed(names)} of ", algorithm.name, f" in {share}."
        for reason, names in by_reason.items():
            yield f"Not available (n/a): {listed(names)} of ", algorithm.name, f" ({reason})."


def _warnings(scenario: ScenarioRecord) -> Iterator[_Finding]:
    for algorithm in scenario.algorithms:
        heard, total = algorithm.rows.warnings.values(), len(algorithm.rows)
        common = dict(Counter(text for texts in heard for text in texts).most_common(_MOST_CAUSES))
        for text, count in common.items():
            yield "Warning from ", algorithm.name, f" in {_share(count, total, scenario)}: {text}"
        if others := sum(any(text not in common for text in texts) for texts in heard):
            yield "Other warnings from ", algorithm.name, f" in {_share(others, total, scenario)}."


def _references(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> list[str]:
    """One note on all the algorithms whose ILoss is not measured against LR."""
    if not any(metric.needs_reference for metric in metrics):
        return []
    own: list[str] = []
    others: dict[str, list[str]] = defaultdict(list)
    for a in scenario.algorithms:
        if (
            scenario.offers(a, CORE["iloss"])
            and a.reference
            and a.reference not in _USUAL_REFERENCES
        ):
            (own if a.name == a.reference else others[a.reference]).append(a.name)
    clauses = [
        f"of {listed(names)} is measured against {reference}" for reference, names in others.items()
    ]
    if own:
        whose = "it is its" if len(own) == 1 else "each is its"
        clauses.append(f"of {listed(own)} is 0 by construction, as {whose} own reference")
    return [f"The iloss {'; that '.join(clauses)}."] if clauses else []
