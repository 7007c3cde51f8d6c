"""A study's design in words, with every effective parameter, for a methods section."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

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
    """The sections on the aim, the data, the metrics and the software."""
    has_more_classes = any(len(scenario.design.classes) > 2 for scenario in record.scenarios)
    metrics = [_meaning(metric, has_more_classes) for metric in record.metrics]
    return [
        *([Section("Aim", record.aim)] if record.aim else []),
        *_data(record.scenarios),
        Section("Metrics", _estimation(record), notes=metrics),
        Section("Seeds and software", _software(record, versions)),
    ]


def parameters(record: StudyRecord) -> list[Section]:
    """The sections that list every parameter of the data and the algorithms, defaults too."""
    sources = [_in_words(alike) for alike in _dgp_families(record.scenarios)]
    for scenario in record.scenarios:
        for component in scenario.components[:1] if not scenario.design.is_simulation else ():
            if table := component["parameters"].get("dataset"):
                sources.append(f"{scenario.name} was read as {table}.")
    data = Section("Data", _cap(len(sources), "sources of data"), notes=sources[:_MOST_ROWS])
    methods = _methods([a for scenario in record.scenarios for a in scenario.algorithms])
    return [data, methods] if sources else [methods]


def _meaning(metric: Metric, has_more_classes: bool) -> str:
    text = f"{metric.name} ({direction(metric) or 'no direction is stated'}): {metric.meaning}"
    if has_more_classes and metric.with_more_classes:
        return f"{text}. With more than two classes, it is {metric.with_more_classes}."
    return text.removesuffix(": ")


def _shape(member: Member) -> tuple[object, ...]:
    """A key that is equal for members which differ only in their parameters' values."""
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
    """A sentence for each component. A class called `name` is not named again."""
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


def _dgp_families(scenarios: Sequence[ScenarioRecord]) -> list[list[ScenarioRecord]]:
    families = defaultdict(list)
    for scenario in scenarios:
        if scenario.design.is_simulation:
            families[_shape(scenario)].append(scenario)
    return list(families.values())


def _data(scenarios: Sequence[ScenarioRecord]) -> list[Section]:
    families = _dgp_families(scenarios)
    real = [scenario for scenario in scenarios if not scenario.design.is_simulation]
    caps = _cap(len(families), "DGPs"), _cap(len(real), "datasets")
    return [
        *map(_simulated, families[:_MOST_ROWS]),
        *map(_dataset, real[:_MOST_ROWS]),
        *(Section("", cap) for cap in caps if cap),
    ]


def _dataset(scenario: ScenarioRecord) -> Section:
    split, facts = _split_and_facts(scenario.description)
    repeats = f", repeated {scenario.requested:,} times" * (scenario.requested > 1)
    lead = f"{split}{repeats}. {classes_sentence(scenario)}"
    return Section(f"Data: {scenario.name}", lead.rstrip(), notes=facts)


def _split_and_facts(description: str) -> tuple[str, list[str]]:
    """Take apart a table's description, stored as "split (Read as: fact; fact) warnings"."""
    split, opening, rest = description.partition(" (Read as: ")
    rest = opening.removeprefix(" (") + rest
    depths = list(accumulate((character == "(") - (character == ")") for character in rest))
    end = depths.index(-1) if -1 in depths else len(rest)
    # A semicolon within brackets belongs to its fact.
    breaks = [m.start() for m in re.finditer(r"; [A-Z\d]", rest[:end]) if not depths[m.start()]]
    facts = [rest[i:j].removeprefix("; ") for i, j in pairwise([0, *breaks, end]) if j > i]
    return split, [*(f"{fact}." for fact in facts), *filter(None, [rest[end + 1 :].strip()])]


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
            _replicates(s),
            *(training_sets(s) or ("-", "-")),
        ]
        for s in alike[:_MOST_ROWS]
    ]
    names = ["scenario", *(key for _, key in varied)]
    header = [*names, "replicates", "mean training rows", f"in {rare_class(alike)}"]
    notes = notes_by_scenario(
        alike[:_MOST_ROWS], lambda s: [*filter(None, [classes_sentence(s), s.stopping_note])]
    )
    dgp = next((component["kind"] for component in alike[0].components), "one DGP")
    drawn = f"a training set and a test set from {dgp}, and all algorithms get the same ones."
    if points := alike[0].design.points:
        drawn = (
            f"a training set from {dgp}, and all algorithms get the same one. Each fit is scored "
            f"on the population, in place of a test set: on about {points:,} points, each of "
            "which counts for every class by its true probability."
        )
    lead = f"In {counted(len(alike), 'scenario')}, each replicate draws {drawn} "
    return Section(
        "Data", lead + _cap(len(alike), "scenarios"), Table(header, rows, len(names)), notes
    )


def _replicates(scenario: ScenarioRecord) -> str:
    """The number of replicates, or a range if some algorithms have fewer than others."""
    counts = [len(algorithm.rows) for algorithm in scenario.algorithms]
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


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
            if scenario.looks > 1:
                sentences.append(
                    f"The verdicts were checked at up to {scenario.looks} looks, and the intervals "
                    "of the differences are adjusted for that. An algorithm stopped once its "
                    "verdicts were decided, so algorithms can have different numbers of replicates."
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
        f"{seed}. An algorithm's random_state, unless it is among its parameters, is derived for "
        f"each fit. The study ran on the {record.engine} engine"
        + (f", with {used}." if record.versions else f". This report was made with {used}.")
    )
