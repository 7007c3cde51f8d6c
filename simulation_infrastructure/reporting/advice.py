"""The recommendation in a few sentences: what to do, what it gains, and what is in doubt."""

import math
from typing import NamedTuple

from simulation_infrastructure.analysis.decisions import brings_a_cut
from simulation_infrastructure.analysis.recommendation import Standings, standings
from simulation_infrastructure.analysis.resampled import ENOUGH_POSITIVES
from simulation_infrastructure.common.errors import listed
from simulation_infrastructure.metrics.built_in import CORE, Cost, RowCost
from simulation_infrastructure.metrics.lookup import CALIBRATION
from simulation_infrastructure.metrics.operating_points import FEWEST_FLAGGED
from simulation_infrastructure.records.study import AlgorithmRecord, StudyRecord
from simulation_infrastructure.reporting.document import Section, Table, decimals_for, number
from simulation_infrastructure.reporting.many_class_advice import class_counts, rule_in_words
from simulation_infrastructure.reporting.two_class_advice import cut_in_words, operating_point


class Advice(NamedTuple):
    """A recommendation in parts, which the text joins and the HTML report sets out.

    Attributes:
        action: What to do. It completes "For the goal, ".
        how: The end of `action`, which says how the model is to decide. It can be empty.
        gain: A sentence on what that gains.
        counts: A sentence on the held-out cases that are flagged, found and missed.
        remarks: Sentences on the other algorithms, and on what is in doubt.
        by_class: The counts of each class, where there are more than two.
    """

    action: str
    how: str = ""
    gain: str = ""
    counts: str = ""
    remarks: tuple[str, ...] = ()
    by_class: Table | None = None


def advice_sections(record: StudyRecord) -> list[Section]:
    sections, found = [], standings(record)
    for table in found:
        advice = advice_for(table)
        opening = f"For {table.goal.name}, {advice.action}."
        text = " ".join(filter(None, [opening, advice.gain, advice.counts, *advice.remarks]))
        title = "Recommendation" + f" for {table.scenario.name}" * (len(found) > 1)
        sections.append(Section(title, text, advice.by_class))
    return sections


def sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."


def _has_two_classes(table: Standings) -> bool:
    return len(table.scenario.design.classes) == 2


def advice_for(table: Standings) -> Advice:
    chosen = table.recommended()
    if chosen is None and (closest := table.best_reach()):
        return _unmet_floor(table, *closest)
    if chosen is None or (plain := table.plain_of(chosen)) is None:
        lack = f"The plain learner has no value of {table.goal.name}, for the reason in the notes."
        action = f"use {chosen.name}" if chosen else "nothing can be recommended"
        return Advice(action, remarks=(lack,))
    counts, by_class = (
        (operating_point(table, chosen), None)
        if _has_two_classes(table)
        else class_counts(table, chosen)
    )
    remarks = [
        _usual_cut_warning(table, chosen),
        _other_learner(table, chosen),
        _weights_warning(chosen, plain),
        "; ".join(_doubts(table, chosen)),
        _passed_over_rule(table, chosen),
    ]
    in_words = cut_in_words if _has_two_classes(table) else rule_in_words
    how = "" if chosen.role == "trivial" else in_words(table, chosen)
    return Advice(
        _opening(table, chosen, plain) + how,
        how,
        sentence(f"{_gain(table, chosen, plain)}, and {_calibration(table, chosen, plain)}"),
        sentence(counts),
        tuple(sentence(remark) for remark in remarks if remark),
        by_class,
    )


def _unmet_floor(table: Standings, closest: AlgorithmRecord, reach: float) -> Advice:
    floor = table.goal.constraint
    assert floor is not None
    where = " on the test rows" * (table.scenario.design.splitting == "test")
    return Advice(
        f"nothing can be recommended: no cut that flags at least {FEWEST_FLAGGED} rows has a "
        f"{floor.name} of {floor.level:g}{where}",
        remarks=(
            f"The most that can be reached is {number(reach)}, by {closest.name}.",
            "Lower the floor, or try another learner.",
        ),
    )


def _opening(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    """Say which model to use. If no model beats a trivial rule, say that first."""
    if chosen.role == "trivial":
        return f"no model clearly beats the trivial rule {chosen.name}, so use that rule"
    action = f"use {plain.name} with no correction" if chosen.role else f"use {chosen.name}"
    if (trivial := _unbeaten_rule(table, chosen)) is None:
        return action
    beats = "clearly beats" if table.is_ahead(chosen, trivial) else "beats"
    return (
        f"no model {beats} the trivial rule {trivial.name}, which scores "
        f"{number(table.value(trivial))}. If you need a model all the same, {action}"
    )


def _unbeaten_rule(table: Standings, chosen: AlgorithmRecord) -> AlgorithmRecord | None:
    """The best trivial rule, if the chosen model ties with it or no model clearly beats it."""
    if (trivial := next(iter(table.ranked("trivial")), None)) is None:
        return None
    models = table.ranked("plain", "cut", "tuned", "")
    is_close = all(table.gain(model, trivial).low <= 0 for model in models)
    return trivial if is_close or not table.is_ahead(chosen, trivial) else None


def _gain(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    other = next(iter(table.ranked("trivial")), plain) if chosen is plain else plain
    gain = table.gain(chosen, other)
    decimals = decimals_for([gain.estimate.mcse])
    ours, theirs, size, low, high = (
        number(value, decimals)
        for value in (
            *(table.value(chosen), table.value(other)),
            *(gain.estimate.value, gain.low, gain.high),
        )
    )
    is_cost = isinstance(table.goal, Cost | RowCost)
    score = f"It costs {ours} per case" if is_cost else f"It scores {ours}"
    if other is chosen:
        return score
    resamples = table.scenario.resamples
    rough = "rough " if resamples and resamples.design.minority < ENOUGH_POSITIVES else ""
    interval = "" if math.isnan(gain.low) else f" ({rough}95% interval {low} to {high})"
    # A moved cut keeps the plain learner, which must not seem to be compared with itself.
    usual = "cut" if _has_two_classes(table) else "decisions"
    rival = f"with its usual {usual}" if chosen.role in ("cut", "tuned") else f"for {other.name}"
    return f"{score} against {theirs} {rival}, a gain of {size}{interval}"


def _calibration(table: Standings, chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    if not chosen.gives_posteriors:
        return "gives no probabilities to calibrate"
    if chosen.role == "trivial":
        return "gives every row the same probability, so it says nothing of any one row's risk"
    if chosen.role:
        return "leaves the probabilities, and so their calibration, as they are"
    if not _has_two_classes(table):
        brier, old_brier = (number(table.value(a, CORE["brier"])) for a in (chosen, plain))
        if not plain.gives_posteriors:
            return f"has a Brier score of {brier}"
        return f"takes the Brier score (lower is better) from {old_brier} to {brier}"
    brier, intercept = (number(table.value(chosen, metric)) for metric in CALIBRATION)
    if not plain.gives_posteriors:
        return f"has a Brier score of {brier} and a calibration intercept of {intercept}"
    old_brier, old_intercept = (number(table.value(plain, metric)) for metric in CALIBRATION)
    return (
        f"takes the calibration intercept (ideally 0) from {old_intercept} to {intercept} and the "
        f"Brier score from {old_brier} to {brier}"
    )


def _usual_cut_warning(table: Standings, chosen: AlgorithmRecord) -> str:
    """Warn that the other metrics are read at the usual cut, where the goal has its own cut."""
    names = [metric.name for metric in table.record.metrics if metric.reads_labels]
    if not names or not brings_a_cut(table.goal, chosen):
        return ""
    return (
        f"The table of all algorithms gives {listed(names)} at each algorithm's usual cut, "
        "and not at the goal's cut"
    )


def _other_learner(table: Standings, chosen: AlgorithmRecord) -> str:
    """Say how the second-best learner does at its own best cut."""
    rows, own = table.ranked("plain", "cut", "tuned"), table.plain_of(chosen)
    rival = next((row for row in rows if table.plain_of(row) is not own), None)
    if rival is None or chosen.role not in ("plain", "cut", "tuned"):
        return ""
    text = f"The best with another learner is {rival.name}, at {number(table.value(rival))}"
    if math.isnan(low := table.gain(chosen, rival).low):
        return text
    return f"{text}, which is {'clearly' if low > 0 else 'not clearly'} worse"


def _weights_warning(chosen: AlgorithmRecord, plain: AlgorithmRecord) -> str:
    if not chosen.ignores_weights or chosen.role == "trivial":
        return ""
    warning = f"Beware that {plain.name} takes no weights, and was fitted without them"
    if not chosen.gives_posteriors:
        return warning
    return f"{warning}: its probabilities are those of the sample, and not of the population"


def _passed_over_rule(table: Standings, chosen: AlgorithmRecord) -> str:
    rule = next(iter(table.ranked("rule")), None)
    if rule is None or not table.is_ahead(rule, chosen):
        return ""
    return (
        f"{rule.name} scores {number(table.value(rule))}, but a rebalancing rule is never "
        "recommended: on two classes it only moves the cut, and it spoils the probabilities"
    )


def _doubts(table: Standings, chosen: AlgorithmRecord) -> list[str]:
    others = [a for a in table.ranked("plain", "trivial", "") if a is not chosen]
    gains = [(other, table.gain(chosen, other)) for other in others]
    if table.scenario.design.intervals == "none" and chosen.role:
        return [
            "intervals were turned off, so no correction can be recommended, and the data cannot "
            "tell whether a model beats a trivial rule"
        ]
    if all(math.isnan(gain.low) for _, gain in gains):
        return [
            "there is no interval, so the data cannot tell whether a correction would help, "
            "or whether a model beats a trivial rule"
        ]
    doubts = []
    close = [other for other, gain in gains if other.role == "trivial" and not gain.low > 0]
    if close and chosen.role != "trivial" and not _unbeaten_rule(table, chosen):
        doubts.append(
            f"it is not clearly better than the trivial rule {close[0].name}, "
            f"which scores {number(table.value(close[0]))}"
        )
    plain = table.plain_of(chosen)
    if chosen.role in ("cut", "tuned") and plain and table.gain(chosen, plain).low <= 0:
        doubts.append(f"its gain over plain {plain.name} may be chance, as the interval includes 0")
    simplest = table.simplest()
    if not chosen.role and simplest and all(simplest is not other for other in close):
        is_clear = table.gain(chosen, simplest).low > 0
        if simplest.role != "plain":
            doubts.append(
                f"it is {'clearly' if is_clear else 'not clearly'} better than {simplest.name}, "
                f"which needs no correction and scores {number(table.value(simplest))}"
            )
        elif not is_clear:
            doubts.append(f"it is not clearly better than {simplest.name}")
    if ahead := [(o, gain) for o, gain in gains if not o.role and gain.estimate.value < 0]:
        rival, gain = ahead[0]
        why = "the data cannot tell" if math.isnan(gain.low) else "its lead may well be chance"
        doubts.append(f"although {rival.name} scores {number(table.value(rival))}, {why}")
    return doubts
