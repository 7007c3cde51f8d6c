"""A study's design in words, with every effective parameter, for a methods section."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from simulation_infrastructure.analysis.summaries import statistic_name
from simulation_infrastructure.common.errors import counted, listed
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.records.study import AlgorithmRecord, ScenarioRecord, StudyRecord
from simulation_infrastructure.reporting.cells import notes_by_scenario, training_sets
from simulation_infrastructure.reporting.classes import classes_sentence, rare_class
from simulation_infrastructure.reporting.dataset_intervals import interval_basis
from simulation_infrastructure.reporting.document import Section, Table
from simulation_infrastructure.reporting.figures.factors import Member, stem
from simulation_infrastructure.reporting.figures.sheet import direction

_MOST_ROWS, _MOST_VALUES = 40, 30


def design(record: StudyRecord, versions: Mapping[str, str]) -> list[Section]:
    has_more_classes = any(len(scenario.design.classes) > 2 for scenario in record.scenarios)
    metrics = [_meaning(metric, has_more_classes) for metric in record.metrics]
    return [
        *([Section("Aim", record.aim)] if record.aim else []),
        *_data(record.scenarios),
        _methods([a for scenario in record.scenarios for a in scenario.algorithms]),
        Section("Metrics", _estimation(record), notes=metrics),
        Section("Seeds and software", _software(record, versions)),
    ]


def _meaning(metric: Metric, has_more_classes: bool) -> str:
    text = f"{metric.name} ({direction(metric) or 'no direction is stated'}): {metric.meaning}"
    if has_more_classes and metric.with_more_classes:
        return f"{text}. With more than two classes, it is {metric.with_more_classes}."
    return text.removesuffix(": ")


def _shape(member: Member) -> tuple[object, ...]:
    """Equal for those that differ only in their parameters' values."""
    shape = tuple((c["place"], c["kind"], *sorted(c["parameters"])) for c in member.components)
    return shape or (member.description,)


def _values(alike: Sequence[Member], position: int) -> dict[str, list[str]]:
    """The distinct values of each parameter of one component."""
    tables = [member.components[position]["parameters"] for member in alike]
    return {key: list(dict.fromkeys(table[key] for table in tables)) for key in tables[0]}


def _either(values: Sequence[str]) -> str:
    if len(values) > _MOST_VALUES:
        return f"one of {len(values):,} values, from {values[0]} to {values[-1]}"
    return listed(values, "or")


def _in_words(alike: Sequence[Member], name: str = "") -> str:
    """A sentence for each component, where `name` needs no repeating."""
    sentences = []
    for position, component in enumerate(alike[0].components):
        place, kind = component["place"], component["kind"]
        settings = [f"{key} = {_either(v)}" for key, v in _values(alike, position).items()]
        if not component["has_defaults"]:
            settings.append("defaults that the run did not record")
        if not place:
            sentences.append(component["summary"])
        if settings:
            subject = f"In its {place}, {kind}" if place else "It" if kind == name else kind
            sentences.append(f"{subject} has {listed(settings)}.")
        elif not place and kind != name:
            sentences.append(f"It is {kind}, which has no parameters.")
    return " ".join(filter(None, sentences)) or "No parameters are recorded."


def _data(scenarios: Sequence[ScenarioRecord]) -> list[Section]:
    families = defaultdict(list)
    for scenario in scenarios:
        if scenario.design.is_simulation:
            families[_shape(scenario)].append(scenario)
    sections = [_simulated(alike) for alike in list(families.values())[:_MOST_ROWS]]
    if len(families) > _MOST_ROWS:
        sections.append(Section("", _cap(len(families), "DGPs")))
    if real := [scenario for scenario in scenarios if not scenario.design.is_simulation]:
        notes = [_dataset(scenario) for scenario in real[:_MOST_ROWS]]
        sections.append(Section("Data", _cap(len(real), "datasets"), notes=notes))
    return sections


def _dataset(scenario: ScenarioRecord) -> str:
    text = f"{scenario.description}, with {counted(scenario.requested, 'repeat')}."
    for component in scenario.components[:1]:
        if table := component["parameters"].get("dataset"):
            text += f" It was read as {table}."
    return f"{text} {classes_sentence(scenario)}".rstrip()


def _simulated(alike: Sequence[ScenarioRecord]) -> Section:
    """One DGP, and a table of what varies between its scenarios."""
    varied = [
        (position, key)
        for position in range(len(alike[0].components))
        for key, values in _values(alike, position).items()
        if len(values) > 1
    ]
    rows = [
        [
            s.name,
            *(s.components[position]["parameters"][key] for position, key in varied),
            f"{s.finished:,}",
            *(training_sets(s) or ("-", "-")),
        ]
        for s in alike[:_MOST_ROWS]
    ]
    names = ["scenario", *(key for _, key in varied)]
    header = [*names, "replicates", "mean training rows", f"in {rare_class(alike)}"]
    notes = notes_by_scenario(alike[:_MOST_ROWS], lambda s: [*filter(None, [classes_sentence(s)])])
    lead = (
        f"In {counted(len(alike), 'scenario')}, each replicate draws a training set and a test "
        f"set from one DGP, and all algorithms get the same ones. {_in_words(alike)} "
    )
    return Section(
        "Data", lead + _cap(len(alike), "scenarios"), Table(header, rows, len(names)), notes
    )


def _methods(algorithms: Sequence[AlgorithmRecord]) -> Section:
    families = defaultdict(list)
    for algorithm in algorithms:
        families[stem(algorithm) or algorithm.name, _shape(algorithm)].append(algorithm)
    notes = [f"{name}: {_in_words(alike, name)}" for (name, _), alike in families.items()]
    return Section("Methods", _cap(len(notes), "methods"), notes=notes[:_MOST_ROWS])


def _cap(count: int, what: str) -> str:
    return f"These are the first {_MOST_ROWS} of {count:,} {what}." if count > _MOST_ROWS else ""


def _estimation(record: StudyRecord) -> str:
    statistic = statistic_name(record.view.statistic)
    sentences = [f"The goal is {record.goal}."] * bool(record.goal)
    for scenario in record.scenarios:
        if scenario.design.is_simulation:
            sentences.append(
                f"Each estimate is the {statistic} over replicates, with its Monte Carlo standard "
                "error."
            )
            continue
        repeats = f", and is the {statistic} over repeats" * (scenario.requested > 1)
        sentences.append(f"Each estimate comes from predictions for held-out rows{repeats}.")
        if scenario.has_intervals:
            sentences.append(interval_basis(scenario))
    return " ".join(dict.fromkeys(sentences))


def _software(record: StudyRecord, versions: Mapping[str, str]) -> str:
    seed = f"The study's seed is {record.seed}"
    if record.seed is None:
        seed = "There is no study seed, so replicate i is drawn or split with the seed i"
    used = listed(f"{name} {version}" for name, version in versions.items())
    return (
        f"{seed}. An algorithm's random_state, unless it is listed above, is derived for each fit. "
        f"The study ran on the {record.engine} engine"
        + (f", with {used}." if record.versions else f". This report was made with {used}.")
    )
