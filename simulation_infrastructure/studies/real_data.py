"""Studies that cross-validate on real data."""

import inspect
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.cross_validation import CrossValidation
from dgps.datasets.splits.feasibility import DEFAULT_FOLDS, check_folds, split_arguments
from simulation_infrastructure.common.errors import (
    InputError,
    counted,
    located,
    no_effect,
    option,
    unknown,
)
from simulation_infrastructure.common.paths import anchored
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.metrics.built_in import Cost
from simulation_infrastructure.metrics.lookup import find_metric, resolve_metrics
from simulation_infrastructure.metrics.metric import Metric
from simulation_infrastructure.planning.recipes import Variant, make_recipe
from simulation_infrastructure.protocols import Params, Splitter, tags_of
from simulation_infrastructure.scenarios import SimulationScenario
from simulation_infrastructure.studies.option_checks import no_stopping
from simulation_infrastructure.studies.study import Study
from simulation_infrastructure.studies.table_folders import introduce_together


def dataset_scenario(
    name: str, data: LabelledTable, split: Params, algorithms: Sequence[object]
) -> SimulationScenario:
    arguments = {"dataset": data, **split}
    return SimulationScenario(name, CrossValidation, arguments, algorithms, n_simulations=1)


def check_keywords(reading: Params, others: Iterable[str]) -> None:
    """Refuse any keyword that is not an option of `read_dataset`.

    `others` are the caller's own keywords, which the user may have misspelt.
    """
    from dgps.datasets.reading import read_dataset

    _, *options = inspect.signature(read_dataset).parameters
    for name in reading:
        if name in ("until", "min_replicates"):
            raise no_stopping(name)
        if name in ("test_on", "points"):
            raise InputError(
                f"{option(name)} is for simulations, whose true posterior is known. To simulate "
                "from your table, use the DGP FromData."
            )
        if name not in options:
            raise unknown("keyword", name, [*options, *others])


def _by_path(
    file: str | Path, sources: Sequence[tuple[object, object]], out: str | Path | None
) -> str:
    """Name a table by its path, because another file has the same stem.

    An absolute path loses the folders that those files share, unless a stored run has the full
    path.
    """
    from simulation_infrastructure.storage.manifest import read_manifest

    stored = read_manifest(anchored(out), lambda _: None) if out else None
    if not os.path.isabs(file) or (stored and any(s.name == str(file) for s in stored.scenarios)):
        return str(file)
    files = [Path(path).absolute() for _, path in sources if isinstance(path, str | os.PathLike)]
    alike = [other for other in files if other.stem == Path(file).stem]
    shared = (p for p in Path(file).parents if all(other.is_relative_to(p) for other in alike))
    return Path(file).relative_to(next(shared, Path(file).anchor)).as_posix()


def comparison_study(
    data: object,
    algorithms: Sequence[object],
    folds: int | Splitter | None,
    reading: Params,
    progress: Progress,
    out: str | Path | None = None,
    is_folder: bool = False,
) -> Study:
    """Read the tables, describe them to the user, and return a study that cross-validates them.

    `data` is files or data frames: one, a list, or a dict by name. The files of a folder are
    described together, and any other tables one by one.
    """
    if folds == DEFAULT_FOLDS and reading.get("test") is not None:
        progress.warn(no_effect("folds", f"with {option('test')}, which makes one split."))
    folds = DEFAULT_FOLDS if folds is None else folds
    check_folds(folds)
    items: Sequence[Any] = data if isinstance(data, (list, tuple)) else [data]
    sources = list(data.items()) if isinstance(data, Mapping) else [(None, item) for item in items]
    if not sources:
        raise InputError("data is empty. Give a path or a DataFrame.")
    if unnamed := [name for name, _ in sources if not isinstance(name, str | None)]:
        raise InputError(f"the names in data must be text, got {unnamed[0]!r}.")
    if is_folder:
        progress.start(len(sources), f"checking {counted(len(sources), 'table')}", "tables")
    try:
        datasets, faults = _read(sources, reading, progress)
    finally:
        progress.close()
    stems = Counter(dataset.name for dataset in datasets.values())
    scenarios, tables = [], {}
    for position, dataset in datasets.items():
        name, source = sources[position]
        if name is None and stems[dataset.name] > 1:
            numbered = f"{dataset.name} {position + 1}"
            name = _by_path(source, sources, out) if dataset.reader else numbered
        name = name or dataset.name
        if not is_folder:
            _tell(name, dataset.understood, dataset.warnings, progress)
        try:
            with located(name):
                split = split_arguments(dataset, folds)
        except InputError as error:
            faults.append(error)
            continue
        tables[name] = CrossValidation(dataset, **split)
        if not is_folder:
            _tell(name, tables[name].opening_lines(), tables[name].warnings(), progress)
        scenarios.append(dataset_scenario(name, dataset, split, algorithms))
    _refuse(faults, len(sources))
    if is_folder:
        introduce_together(tables, progress)
    return Study("compare", scenarios, aim="Compare corrections for class imbalance on real data.")


def _read(
    sources: Sequence[tuple[object, Any]], reading: Params, progress: Progress
) -> tuple[dict[int, LabelledTable], list[InputError]]:
    """The tables by position, and the errors of those that cannot be read."""
    from dgps.datasets.reading import read_dataset

    datasets, faults = {}, []
    for position, (_, source) in enumerate(sources):
        try:
            datasets[position] = read_dataset(source, **reading)
        except InputError as error:
            faults.append(error)
        progress.advance(1, 0)
    return datasets, faults


def _tell(name: str, lines: Iterable[str], warnings: Iterable[str], progress: Progress) -> None:
    for line in lines:
        progress.explain(f"{name}: {line}")
    for line in warnings:
        progress.warn(f"{name}: {line}")


def _refuse(faults: Sequence[InputError], n_tables: int) -> None:
    """Refuse the tables in one message. An error that several tables share is named once."""
    messages = dict.fromkeys(map(str, faults))
    if len(messages) > 1:
        lead = f"{len(faults):,} of the {n_tables:,} tables cannot be used. Fix or remove each:"
        raise InputError("\n  ".join([lead, *messages]))
    if faults:
        raise faults[0]


def showing_cost_matrix(study: Study) -> Study:
    """The study with `cost` among its metrics, if the user gave a cost matrix."""
    if not any(scenario.dgp_kwargs["dataset"].cost_matrix for scenario in study.scenarios):
        return study
    goal = find_metric(study.goal, study.metrics) if study.goal else None
    if goal and goal.family == Cost.family and not goal.reads_cost_matrix:
        raise InputError(
            f"the goal {goal.name} has costs of its own, and {option('costs')} gives others. "
            f"Give {option('goal', 'cost')} to decide by the matrix, or leave the matrix out."
        )
    if any(metric.reads_cost_matrix for metric in study.metrics):
        return study
    return replace(study, metrics=(*study.metrics, *resolve_metrics("cost")))


def with_cost_columns(study: Study) -> Study:
    """Give each table the columns that the metrics and the algorithms' objectives name."""
    scenarios = []
    for scenario in study.scenarios:
        models = [*scenario.algorithms, *(named.recipe for named in study.references.values())]
        metrics = [*study.metrics, *(metric for model in models for metric in _objectives(model))]
        with located(scenario.name):
            columns = (name for metric in metrics for name in metric.cost_columns)
            table = scenario.dgp_kwargs["dataset"].with_costs(columns)
        scenarios.append(replace(scenario, dgp_kwargs={**scenario.dgp_kwargs, "dataset": table}))
    return replace(study, scenarios=scenarios)


def _objectives(model: object) -> Iterator[Metric]:
    """The objectives at any depth. A library's `objective`, such as XGBoost's, does not count."""
    if isinstance(model, Variant):
        yield from _objectives(model.recipe)
        yield from _objectives(model.reference)
    elif model is not None:
        for part in make_recipe(model).walk():
            objective = part.params.get("objective")
            if isinstance(objective, str) and tags_of(part.kind).takes_objective:
                with suppress(InputError):  # Planning refuses it, and names the algorithm.
                    yield from resolve_metrics(objective)
