"""Fingerprints: short hashes, stored in each block, of all that decided an algorithm's rows."""

import hashlib
from collections.abc import Collection, Iterator

from simulation_infrastructure.compat.format_1 import one_grid
from simulation_infrastructure.metrics.metric import COUNTS
from simulation_infrastructure.storage.blocks import Fingerprint
from simulation_infrastructure.storage.changes import canonical
from simulation_infrastructure.storage.manifest import AlgorithmEntry, Manifest, ScenarioEntry
from simulation_infrastructure.storage.tables import details_of, tables_in

_METRIC = "metric "
TABLE = "table's "
"""The prefix of the parts that hold a table's details. Blocks from before format 3 lack them."""


def fingerprints(manifest: Manifest) -> dict[tuple[str, str], Fingerprint]:
    """Return each algorithm's fingerprint, by the names of the scenario and the algorithm."""
    metrics = list(zip(manifest.measured(), manifest.metrics, strict=True))

    def columns(scenario: ScenarioEntry, algorithm: AlgorithmEntry) -> Iterator[tuple[str, object]]:
        for metric, entry in metrics:
            if not entry.is_built_in:
                yield metric.column, entry.spec
            elif metric.needs_reference and algorithm.gives_posteriors:
                yield (
                    metric.column,
                    _with_inputs(one_grid(algorithm.reference_spec), algorithm.reference_inputs),
                )
            elif metric.only_ranks:
                is_pooled = bool(scenario.folds) and scenario.pools_ranks
                pools_folds = metric.pools_fold_ranks and scenario.ranking == "within folds"
                yield metric.column, [is_pooled, algorithm.gives_scores, *["ranks"] * pools_folds]
            elif metric.needs != COUNTS:
                yield metric.column, None

    run = {"seed": _hash(manifest.seed), "engine": _hash(manifest.engine)}
    return {
        (scenario.name, algorithm.name): {
            **run,
            "scenario": source,
            **_table_parts(scenario),
            "algorithm": _hash(_with_inputs(algorithm.spec, algorithm.inputs)),
            **{_METRIC + name: _hash(spec) for name, spec in columns(scenario, algorithm)},
        }
        for scenario in manifest.scenarios
        for source in [
            _hash([scenario.spec, scenario.points] if scenario.points else scenario.spec)
        ]
        for algorithm in scenario.algorithms
    }


def _table_parts(scenario: ScenarioEntry) -> Fingerprint:
    table = next(tables_in(scenario.spec), {})
    return {TABLE + name: digest for name, digest in details_of(table).items()}


def column_of(part: str) -> str | None:
    """Return the column of the metric that this part of a fingerprint is for, or else None."""
    return part.removeprefix(_METRIC) if part.startswith(_METRIC) else None


def without(fingerprint: Fingerprint, columns: Collection[str]) -> Fingerprint:
    """Return the fingerprint without the parts for these metrics."""
    return {part: digest for part, digest in fingerprint.items() if column_of(part) not in columns}


def _with_inputs(spec: object, inputs: list[str]) -> object:
    """Add what else the fit is given, such as weights or groups, to what is hashed.

    If there is nothing else, the hash stays the same as in earlier formats.
    """
    return [spec, inputs] if inputs else spec


def _hash(spec: object) -> str:
    return hashlib.sha256(canonical(spec).encode()).hexdigest()[:16]
