"""How tables and figures name the classes, their shares and their costs."""

from collections import defaultdict
from collections.abc import Sequence

from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import first_few, listed
from simulation_infrastructure.records.study import ScenarioRecord
from simulation_infrastructure.reporting.document import Section, Table

_MOST_SCENARIOS = 8


def class_names(classes: Classes) -> Sequence[str]:
    """The classes' labels, or their numbers if an old stored run did not record the labels."""
    return classes.names if any(classes.names) else [str(k) for k in range(len(classes))]


def shares_text(classes: Classes) -> str:
    """List the classes and their shares, as in "early (60%), late (9.5%) and never (30.5%)"."""
    pairs = zip(class_names(classes), classes.shares, strict=True)
    return listed(f"{name} ({100 * share:.3g}%)" for name, share in pairs)


def classes_sentence(scenario: ScenarioRecord) -> str:
    """A sentence that lists more than two classes. For two, the share of class 1 is enough."""
    classes = scenario.design.classes
    if len(classes) == 2:
        return ""
    by_weight = ", by weight," * scenario.design.is_weighted
    return f"The {len(classes)} classes{by_weight} are {shares_text(classes)}."


def rare_class(scenarios: Sequence[ScenarioRecord]) -> str:
    """What to call the class whose share of the training rows is recorded."""
    return " or ".join(sorted({_rare_class_of(scenario) for scenario in scenarios}))


def _rare_class_of(scenario: ScenarioRecord) -> str:
    if len(scenario.design.classes) > 2:
        return "the rarest class"
    # In a user's table, the label 1 need not be the positive class.
    return "class 1" if scenario.design.is_simulation else "the positive class"


def cost_sections(scenarios: Sequence[ScenarioRecord]) -> list[Section]:
    """A table for each distinct cost matrix."""
    users = defaultdict(list)
    for scenario in scenarios:
        if (classes := scenario.design.classes).costs:
            users[classes.names, classes.costs].append(scenario.name)
    sections = []
    for (names, costs), own in users.items():
        rows = [[n, *(f"{c:.12g}" for c in row)] for n, row in zip(names, costs, strict=True)]
        whose = f" for {first_few(own, _MOST_SCENARIOS)}" * (len(own) < len(scenarios))
        lead = "The metric cost charges these, with a column for each decision."
        sections.append(Section(f"Costs{whose}", lead, Table(["true class", *names], rows)))
    return sections
