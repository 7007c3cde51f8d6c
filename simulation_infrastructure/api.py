"""The short way in from Python."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulation_infrastructure.coordinator import Venue, run_study
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.planning.recipes import Variant, as_variant, make_recipe
from simulation_infrastructure.progress import Progress, ProgressBar
from simulation_infrastructure.published import find_study
from simulation_infrastructure.results import Results
from simulation_infrastructure.scenarios import DEFAULT_ALGORITHMS, SimulationScenario
from simulation_infrastructure.studies.catalog import ALGORITHMS, DGPS, find
from simulation_infrastructure.studies.grids import cross, vary
from simulation_infrastructure.studies.study import Study


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `results` holds what was finished."""

    def __init__(self, results: Results) -> None:
        super().__init__("the finished replicates are in this exception's `results`")
        self.results = results


def grid(source: Any, /, **values: Any) -> list[Any]:
    """A DGP or an algorithm, as a class or an instance, at every combination of the values."""
    return vary(as_variant(source), values)


def run(
    study: Any = "default",
    algorithms: Any = None,
    *,
    replicates: int | None = None,
    seed: int | None = None,
    metrics: Any = None,
    scenarios: Any = None,
    engine: str | None = None,
    data: str | Path | None = None,
    baseline: str | None = None,
    margin: Any = None,
    statistic: str | None = None,
    until: Mapping[str, float] | None = None,
    min_replicates: int | None = None,
    workers: int | None = None,
    executor: str = "auto",
    scheduler: str | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
) -> Results:
    """Run a built-in study, a study file, a list of SimulationScenario, or some DGPs.

    DGPs and `algorithms` are classes, instances or grids: one, a list, or a dict by name.
    The other arguments are those of the command line.
    """
    venue = Venue(workers, executor, scheduler, out, Progress() if quiet else ProgressBar())
    if isinstance(study, (str, os.PathLike)):
        name = study if isinstance(study, str) else Path(study)
        study = find_study(name, data, scenarios, venue.progress)
    chosen = _as_study(study, algorithms).adjusted(replicates, seed, metrics, engine, scenarios)
    chosen = chosen.viewed(baseline, margin, statistic).until(until, min_replicates, replicates)
    return _finish(chosen, venue)


def compare(
    data: Any,
    algorithms: Any = None,
    *,
    folds: int = 10,
    replicates: int | None = None,
    seed: int | None = None,
    metrics: Any = None,
    engine: str | None = None,
    workers: int | None = None,
    executor: str = "auto",
    scheduler: str | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    **reading: Any,
) -> Results:
    """Cross-validate on files or data frames: one, a list, or a dict by name.

    `reading` takes `target`, `positive` and the command line's other options for reading a file.
    """
    from simulation_infrastructure.studies.real_data import comparison_study

    venue = Venue(workers, executor, scheduler, out, Progress() if quiet else ProgressBar())
    items = data if isinstance(data, (list, tuple)) else [data]
    sources = list(data.items()) if isinstance(data, Mapping) else [(None, item) for item in items]
    study = comparison_study(sources, _algorithms(algorithms), folds, reading, venue.progress)
    return _finish(study.adjusted(replicates, seed, metrics, engine), venue)


def load(folder: str | Path, *, metrics: Any = None, scenarios: Any = None) -> Results:
    """Open a stored run. No plug-in is imported and nothing is unpickled."""
    from simulation_infrastructure.storage.reading import load_record

    return Results(load_record(Path(folder).expanduser(), Progress().warn, metrics, scenarios))


def _finish(study: Study, venue: Venue) -> Results:
    results = Results(run_study(study, venue))
    if results.partial:
        raise Interrupted(results)
    return results


def _algorithms(given: Any) -> list[Variant]:
    return list(_variants(DEFAULT_ALGORITHMS if given is None else given))


def _as_study(source: Any, algorithms: Any) -> Study:
    chosen = _algorithms(algorithms)
    items = source if isinstance(source, (list, tuple)) else [source]
    if isinstance(source, Study):
        study = source
    elif any(isinstance(item, SimulationScenario) for item in items):
        study = Study("study", items)
    else:
        return Study("study", cross(list(_variants(source)), chosen, 1000))
    if algorithms is None:
        return study
    swapped = [replace(s, algorithms=chosen, algorithm_kwargs_list=None) for s in study.scenarios]
    return replace(study, scenarios=swapped, published="")


def _variants(source: Any) -> Iterator[Variant]:
    if isinstance(source, Mapping):
        for name, item in source.items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"a name must be some text, got {name!r}.")
            yield from (replace(variant, name=name) for variant in _variants(item))
    elif isinstance(source, (list, tuple)):
        for item in source:
            yield from _variants(item)
    elif isinstance(source, str):
        yield Variant(make_recipe(find(source, DGPS | ALGORITHMS, Path())))
    else:
        yield source if isinstance(source, Variant) else as_variant(source)
