"""Rebuilding one scenario of a stored run, to run one replicate of it again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from simulation_infrastructure.common.errors import InputError, unknown
from simulation_infrastructure.compat.moved import current_name
from simulation_infrastructure.metrics.user_metrics import UserMetric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.planner import plan_algorithms, plan_source
from simulation_infrastructure.planning.plugins import load_object
from simulation_infrastructure.planning.recipes import Recipe, Variant
from simulation_infrastructure.storage.loading import require_manifest
from simulation_infrastructure.storage.sources import HASH_MARK, SourceEntry, source_hash
from simulation_infrastructure.storage.tables import (
    Table,
    changed_details,
    cost_columns_of,
    files_of,
    stored_table,
)


def stored_plan(folder: Path, scenario: str, warn: Callable[[str], None]) -> Plan:
    """Rebuild the plan of a stored scenario. This imports the plug-ins that the manifest names."""
    manifest = require_manifest(folder, lambda _: None)
    scenarios = {entry.name: entry for entry in manifest.scenarios}
    if scenario not in scenarios:
        raise unknown("scenario", scenario, scenarios)
    rebuild = _Rebuilder(folder, manifest.sources)
    source = plan_source(rebuild(scenarios[scenario].spec))
    stored = scenarios[scenario].algorithms
    # The references are planned as entries too, so that each is the one that was stored.
    specs = [entry.spec for entry in stored] + [entry.reference_spec for entry in stored]
    variants = [Variant(rebuild(spec), str(i)) for i, spec in enumerate(specs)]
    planned = plan_algorithms(variants, source, {})
    algorithms = tuple(
        replace(own, name=entry.name, factors=entry.factors, reference=reference.step)
        for entry, own, reference in zip(stored, planned, planned[len(stored) :], strict=False)
    )
    metrics = tuple(
        metric
        if entry.is_built_in
        else UserMetric(metric.name, metric.needs, metric.better, function=rebuild(entry.spec))
        for metric, entry in zip(manifest.measured(), manifest.metrics, strict=True)
    )
    for title in rebuild.edited:
        warn(f"{title} has been edited since the run")
    plan = Plan(
        name=scenario,
        source=source,
        algorithms=algorithms,
        metrics=metrics,
        seed=manifest.seed,
        engine=manifest.engine,
    )
    return manifest.continued_by(plan.scored_on(scenarios[scenario].points), keep_predictions=0)


_MAKERS: dict[str, Callable[..., object]] = {"path": Path, "array": np.array}
_MAKERS |= {kind.__name__: kind for kind in (float, tuple, dict, set)}


class _Rebuilder:
    """Turns a stored specification back into objects. This is the inverse of `specify`."""

    def __init__(self, folder: Path, sources: dict[str, SourceEntry]) -> None:
        self._folder, self._sources = folder, sources
        self.edited: list[str] = []

    def __call__(self, spec: object) -> Any:
        match spec:
            case list():
                return [self(item) for item in spec]
            case {"class": str(location), "params": dict(params)}:
                return Recipe(self._find(location), self._each(params))
            case {"distribution": call}:
                name, arguments, keywords = self(call)
                return self._find(f"scipy.stats:{name}")(*arguments, **keywords)
            case {"opaque": str(location), "state": {"dict": _} as state} if ":" in location:
                rebuilt = (kind := self._find(location)).__new__(kind)
                vars(rebuilt).update(self(state))
                return rebuilt
            case {"partial": call}:
                function, arguments, keywords = self(call)
                return partial(function, *arguments, **keywords)
            case {"class": str(location), "state": dict(state)}:
                kind, members = self._find(location), self._each(state)
                prototype = object.__new__(kind)
                vars(prototype).update(members)
                return Recipe(kind, members, prototype)
            case {"call": str(location), "arguments": dict(arguments)}:
                return self._table(location, arguments, cast(Table, spec))
            case {"name": str(location)}:
                return self._find(location)
            case dict():
                (tag, content), *_ = spec.items()
                if tag in _MAKERS:
                    return _MAKERS[tag](self(content))
                raise InputError(
                    f"the study holds a Python object ({content}) that a manifest cannot describe "
                    "in full, so it cannot be replayed. Give such arguments as numbers, text or "
                    "lists."
                )
        return spec

    def _table(self, reader: str, arguments: dict[str, object], stored: Table) -> object:
        files = {key: str(self._folder / file) for key, file in files_of(stored).items()}
        table = self._find(reader)(**self._each(arguments) | files)
        table = table.with_costs(cost_columns_of(stored))
        if "costs" in stored:
            table = table.with_cost_matrix(stored["costs"])
        now, title = stored_table(table, self._folder), f"the table {table.name}"
        if now["sha256"] != stored.get("sha256") or changed_details(stored, now):
            self.edited.append(title)
        return table

    def _each(self, members: dict[str, object]) -> dict[str, object]:
        return {name: self(value) for name, value in members.items()}

    def _find(self, location: str) -> Any:
        if location not in self._sources:
            module, colon, name = location.partition(":")
            return load_object(current_name(module) + colon + name, Path())
        source, title = self._sources[location], location.rpartition(HASH_MARK)[0]
        name, file = title.rpartition(":")[2], self._folder / (source.file or "")
        is_script = source.module == "__main__"
        # Importing a script that never tests __name__ would run its whole study again.
        if "<" in name or (is_script and not (file.is_file() and b"__main__" in file.read_bytes())):
            raise InputError(
                f"{title} cannot be imported, because it was defined in a notebook, inside a "
                'function, or in a script without `if __name__ == "__main__":`. Put the '
                "definition in a file of its own."
            )
        found = load_object(f"{file}:{name}", Path())
        if source_hash(found) != source.sha256 and title not in self.edited:
            self.edited.append(title)
        return found
