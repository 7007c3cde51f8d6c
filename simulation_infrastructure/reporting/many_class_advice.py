"""The parts of a recommendation for more than two classes: the decision rule, and its counts."""

import math

import numpy as np

from simulation_infrastructure.analysis.confusions import mean_confusion
from simulation_infrastructure.analysis.recommendation import Standings
from simulation_infrastructure.metrics.built_in import Accuracy, Cost
from simulation_infrastructure.records.study import AlgorithmRecord
from simulation_infrastructure.reporting.document import Table


def rule_in_words(table: Standings, chosen: AlgorithmRecord) -> str:
    """The words that follow "use LR", or nothing if the algorithm keeps its usual decisions."""
    if chosen.role not in ("cut", "tuned"):
        return ""
    is_cost = isinstance(table.goal, Cost)
    best = "the least expected cost" if is_cost else "the largest probability"
    rule = f"; predict the class with {best}"
    if chosen.role == "tuned":
        power = "" if chosen.cut is None else f" of {chosen.cut:.2f}"
        return (
            f"{rule}, after dividing each probability by its class's share to the power{power} "
            f"that {chosen.name} tunes out of fold"
        )
    if not (is_cost or isinstance(table.goal, Accuracy)):
        rule += ", after dividing each probability by its class's share"
    return f"{rule} ({chosen.name})"


def class_counts(table: Standings, chosen: AlgorithmRecord) -> tuple[str, Table | None]:
    """How many held-out cases of each class the algorithm finds: a sentence, and a table."""
    if (confusion := mean_confusion(chosen)) is None:
        return "", None
    design, actual = table.scenario.design, confusion.actual
    names, smallest = design.classes.names, actual[actual > 0].min()
    decimals = max(0, 1 - math.floor(math.log10(smallest))) if design.is_weighted else 0
    cases, found = actual.round(decimals), confusion.hits.round(decimals)
    errors = confusion.cells - np.diag(confusion.hits)
    columns = cases, found, cases - found, errors.sum(axis=0)
    rows = [
        [
            name,
            names[errors[k].argmax()] if cases[k] > found[k] else "",
            *(f"{column[k]:,.{decimals}f}" for column in columns),
        ]
        for k, name in enumerate(names)
    ]
    text = (
        f"of {cases.sum():,.{decimals}f} held-out cases{' (by weight)' * design.is_weighted} it "
        f"puts {found.sum():,.{decimals}f} in the right class"
        + ", on average over the repeats"
        * (len(chosen.rows) > 1)
    )
    if np.count_nonzero(confusion.predicted) == 1:
        text = f"it always predicts {names[confusion.predicted.argmax()]}, and {text}"
    header = ["class", "most often mistaken for", "cases", "found", "missed", "false alarms"]
    return text, Table(header, rows, text_columns=2)
