"""The first screen of a decision, for a reader who is no statistician."""

import re
from typing import NamedTuple

from simulation_infrastructure.analysis.recommendation import Standings
from simulation_infrastructure.metrics.built_in import Cost, Price, RowCost
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import AlgorithmRecord
from simulation_infrastructure.reporting.advice import advice_for, sentence
from simulation_infrastructure.reporting.decision_tables import recommended_cut
from simulation_infrastructure.reporting.document import Section, Table, number
from simulation_infrastructure.reporting.notes import leak_notes
from simulation_infrastructure.reporting.two_class_advice import count_decimals, held_out_counts

_TERMS = {
    "LR": "Logistic regression, a simple model that gives each case a probability.",
    "correction": "A way to make up for a rare class while a model is trained, such as SMOTE.",
    "cut": "A case is flagged when its probability is above the cut. The usual cut is 0.5.",
    "Threshold": "The same model, deciding by the rule that theory gives for the goal.",
    "TunedThreshold": "The same model, deciding by the rule that did best on the training data.",
    "Prevalence": "No model: every case gets the same probability.",
    "held-out": "Not used to train the model that judged the case.",
    "trivial rule": "A rule that needs no model, such as flagging every case or none.",
    "recall": "The share of a class's cases that are found.",
    "precision": "The share of the flagged cases that are truly positive.",
    "interval": "The range in which the true gain probably lies.",
    "calibration": "How well the probabilities match how often things really happen.",
}


class Decision(NamedTuple):
    dataset: str
    goal: str
    action: str
    """What to do, in everyday words."""
    exact_action: str
    """The rule as the printed advice gives it, if `action` is in other words."""
    warnings: list[str]
    outcome: Section
    reasons: list[str]
    terms: dict[str, str]
    """The technical words that the other parts use, with their meanings."""


def decision(table: Standings) -> Decision:
    advice, scenario = advice_for(table), table.scenario
    goal = _goal_in_words(table.goal) + _positive_class(table)
    reasons = [*filter(None, [advice.gain]), *advice.remarks]
    text = " ".join([goal, advice.action, advice.counts, *reasons])
    rule, exact = _rule_in_words(table), sentence(advice.action)
    return Decision(
        scenario.name,
        goal,
        f"{sentence(advice.action.removesuffix(advice.how))} {rule}" if rule else exact,
        f"To be exact: {advice.how.removeprefix('; ')}." if rule else "",
        [*filter(None, [scenario.merged_classes]), *leak_notes(scenario, table.record.metrics)],
        Section("", advice.counts, advice.by_class or _outcomes(table)),
        reasons,
        {term: meaning for term, meaning in _TERMS.items() if re.search(rf"\b{term}s?\b", text)},
    )


def _rule_in_words(table: Standings) -> str:
    """Explain a moved cut in everyday words. Any other advice already says whom to flag."""
    chosen, goal = table.recommended(), table.goal
    if chosen is None or chosen.role not in ("cut", "tuned") or not goal.reads_labels:
        return ""
    if len(table.scenario.design.classes) > 2 or not chosen.gives_posteriors:
        return ""
    if goal.cost_columns:
        rule = "Flag a case when missing it is expected to cost more than a false alarm"
        return rule + (", after allowing for a tuned factor." if chosen.role == "tuned" else ".")
    if (cut := recommended_cut(table, chosen)) is None:
        return ""
    chance = f"{100 * cut:.3g}%"
    return f"Flag a case when its predicted chance of being positive is above {chance}."


def _goal_in_words(goal: Metric) -> str:
    start = "The goal is the lowest cost per case"
    prices = start + ", where a false alarm costs {} and a missed positive costs {}."
    if isinstance(goal, RowCost):
        return prices.format(*map(_price_in_words, (goal.fp, goal.fn)))
    if isinstance(goal, Cost):
        if goal.has_prices:
            return prices.format(*(f"{goal.arguments[key]:,.12g}" for key in ("fp", "fn")))
        if goal.classes.costs is None:
            return f"{start}, where every error costs 1."
        return f"{start}, with the costs that are listed under Tables."
    best = "highest" if goal.better == "higher" else "lowest"
    if goal.constraint:
        return f"The goal is the {best} {goal.meaning}."
    meaning = f" ({goal.meaning.removesuffix('.')})" * bool(goal.meaning)
    return f"The goal is the {best} {goal.name}{meaning}."


def _price_in_words(price: Price) -> str:
    if not price.column:
        return str(price)
    return f"{price.factor:,.12g} times " * (price.factor != 1) + f'its "{price.column}"'


def _positive_class(table: Standings) -> str:
    classes = table.scenario.design.classes
    if len(classes) > 2 or not classes.names[1]:
        return ""
    return f' A positive is a case of the class "{classes.names[1]}".'


def _outcomes(table: Standings) -> Table | None:
    """For two classes: the held-out counts of the recommendation, beside the alternatives."""
    chosen = table.recommended()
    if chosen is None or len(table.scenario.design.classes) > 2:
        return None
    if (own := held_out_counts(table, chosen)) is None:
        return None
    decimals, goal = count_decimals(table, own), table.goal
    columns = {"": ["Cases flagged", "Positives found", "Positives missed", "False alarms"]}
    if goal.reads_labels:
        columns[""].append("Cost per case" if isinstance(goal, Cost | RowCost) else goal.name)
    for title, algorithm in _choices(table, chosen).items():
        if counts := held_out_counts(table, algorithm):
            tp, fp, fn, _ = (round(count, decimals) for count in counts)
            columns[title] = [f"{count:,.{decimals}f}" for count in (tp + fp, tp, fn, fp)]
            columns[title] += [number(table.value(algorithm))] * goal.reads_labels
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def _choices(table: Standings, chosen: AlgorithmRecord) -> dict[str, AlgorithmRecord]:
    """The algorithms to show, by column title. Rivals appear only for a goal of the labels."""
    choices = {"Recommended": chosen}
    if not table.goal.reads_labels:
        return choices
    if (plain := table.plain_of(chosen)) and plain is not chosen:
        choices[f"{plain.name}, usual cut"] = plain
    if (trivial := next(iter(table.ranked("trivial")), None)) and trivial is not chosen:
        choices[f"No model: {trivial.name}"] = trivial
    return choices
