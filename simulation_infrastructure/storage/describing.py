"""Writing a study down as a manifest. replaying.py is the inverse."""

import math
import os
import sys
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from simulation_infrastructure.metrics.catalog import Metric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.recipes import PLAIN
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.planning.specification import short_name, specify
from simulation_infrastructure.records import StudyRecord
from simulation_infrastructure.storage.blocks import factor_types
from simulation_infrastructure.storage.manifest import (
    HASH_MARK,
    AlgorithmEntry,
    Factors,
    Manifest,
    MetricEntry,
    ScenarioEntry,
    SourceEntry,
    ViewEntry,
)
from simulation_infrastructure.storage.sources import Named, is_user_code, source_hash


def describe(record: StudyRecord, plans: Sequence[Plan], folder: Path) -> Manifest:
    """As a new run. `record` holds what is to be shown, and `plans` what is to be computed."""
    locate = _Locator(folder)
    spec = cache(lambda recipe: specify(recipe, locate))
    scenarios = []
    for scenario, plan in zip(record.scenarios, plans, strict=True):
        algorithms = [
            AlgorithmEntry(
                algorithm.name,
                algorithm.description,
                _plain(algorithm.factors),
                algorithm.gives_posteriors,
                algorithm.reference,
                spec(planned.step.builder.recipe),
                spec(planned.reference.builder.recipe),
            )
            for algorithm, planned in zip(scenario.algorithms, plan.algorithms, strict=True)
        ]
        scenarios.append(
            ScenarioEntry(
                scenario.name,
                scenario.description,
                _plain(scenario.factors),
                scenario.first_class_weight,
                scenario.knows_truth,
                scenario.folds,
                scenario.requested,
                scenario.notes,
                spec(plan.source.builder.recipe),
                algorithms,
            )
        )
    return Manifest(
        study=record.name,
        aim=record.aim,
        seed=record.seed,
        first_dataset_seed=dataset_seed(record.seed, 0),
        engine=record.engine,
        command=record.command,
        versions=record.versions,
        earlier_versions=[],
        metrics=[_metric(metric, locate) for metric in plans[0].metrics],
        sources=locate.sources,
        shown_metrics=[metric.name for metric in record.metrics],
        published=record.published,
        view=ViewEntry(record.view.statistic, record.view.baseline, dict(record.view.margins)),
        scenarios=scenarios,
        run_id=uuid.uuid4().hex,
        factor_columns=factor_types(record.scenarios, plans[0].metrics),
    )


def _metric(metric: Metric, locate: "_Locator") -> MetricEntry:
    if metric.function is None:
        return MetricEntry(metric.name)
    spec = specify(metric.function, locate)
    return MetricEntry(metric.name, metric.needs, metric.better, metric.meaning, spec)


def _plain(factors: Mapping[str, object]) -> Factors:
    def plain(value: object) -> str | int | float | None:
        is_infinite = isinstance(value, float) and not math.isfinite(value)
        is_exact = type(value) in PLAIN and not is_infinite
        return value if is_exact and isinstance(value, int | float | None) else str(value)

    return {str(name): plain(value) for name, value in factors.items()}


class _Locator:
    """`module:Name` for installed code, and `file.py:Name#hash` for the user's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[int, str] = {}
        self.sources: dict[str, SourceEntry] = {}

    def __call__(self, named: Named) -> str:
        if id(named) not in self._known:
            locate = self._user_code if is_user_code(named) else _public_name
            self._known[id(named)] = locate(named)
        return self._known[id(named)]

    def _user_code(self, named: Named) -> str:
        file = getattr(sys.modules.get(named.__module__), "__file__", None)
        digest = source_hash(named)
        name = (
            f"{Path(file).name if file else '__main__'}:{short_name(named)}{HASH_MARK}{digest[:16]}"
        )
        relative = (
            file and Path(os.path.relpath(Path(file).resolve(), self._folder.resolve())).as_posix()
        )
        module = None if named.__module__.startswith("_plugin_") else named.__module__
        self.sources[name] = SourceEntry(digest, relative, module)
        return name


def _public_name(named: Named) -> str:
    """By the shortest module that exports it, as private module names change between releases."""
    name = short_name(named)
    parts = (getattr(named, "__module__", None) or "numpy").split(".")
    modules = [".".join(parts[: i + 1]) for i in range(len(parts))]
    exporters = (m for m in modules if vars(sys.modules.get(m, object)).get(name) is named)
    return f"{next(exporters, modules[-1])}:{name}"
