"""Reading a stored run.

Nothing is imported, unpickled or written, so it is safe to read a run that someone else made.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from simulation_infrastructure.common.errors import InputError, chosen_by_name, option
from simulation_infrastructure.metrics.lookup import MetricChoice, goal_first, resolve_metrics
from simulation_infrastructure.metrics.metric import COUNTS, Metric
from simulation_infrastructure.records.rows import STRAY_RANDOMNESS, Block, Rows, column_names
from simulation_infrastructure.records.study import (
    Component,
    ScenarioRecord,
    StudyRecord,
    with_companions_attached,
)
from simulation_infrastructure.storage.blocks import DamagedError, StoredBlock
from simulation_infrastructure.storage.manifest import MANIFEST, Manifest, read_manifest
from simulation_infrastructure.storage.prediction_files import decode_predictions
from simulation_infrastructure.storage.provenance import Provenance
from simulation_infrastructure.storage.row_files import decode_rows

ROWS, PREDICTIONS = "rows", "predictions"


def require_manifest(folder: Path, warn: Callable[[str], None]) -> Manifest:
    manifest = read_manifest(folder, warn) if folder.is_dir() else None
    if manifest is None:
        fault = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"{folder} {fault}, so it is not a stored run. To store a run, use {option('out')}."
        )
    return manifest


def block_files(folder: Path, place: str = ROWS) -> Iterator[Path]:
    return (folder / place).glob("[!.]*.parquet")


def stored_blocks(
    folder: Path,
    manifest: Manifest,
    provenance: Provenance,
    on_damage: Callable[[Path], None],
    warn: Callable[[str], None],
) -> Iterator[tuple[str, Block]]:
    """Yield each block with its scenario's name. At the end, refuse any that do not belong."""
    names = column_names(manifest.measured())
    read = partial(decode_rows, names=names, factors=manifest.factor_columns)
    return _admitted(block_files(folder), read, provenance, on_damage, warn)


def stored_predictions(
    folder: Path,
    stored: Manifest,
    coming: Manifest,
    on_damage: Callable[[Path], None],
    warn: Callable[[str], None],
) -> Iterator[tuple[str, Block]]:
    """Like `stored_blocks`, for the blocks that hold only kept predictions."""
    provenance = Provenance(folder / PREDICTIONS, stored, coming)
    files = block_files(folder, PREDICTIONS)
    return _admitted(files, decode_predictions, provenance, on_damage, warn)


def _admitted(
    files: Iterable[Path],
    read: Callable[[Path], StoredBlock],
    provenance: Provenance,
    on_damage: Callable[[Path], None],
    warn: Callable[[str], None],
) -> Iterator[tuple[str, Block]]:
    for path in sorted(files):
        try:
            stored = read(path)
        except DamagedError:
            on_damage(path)
            continue
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from error
        if provenance.admits(path.name, stored):
            yield stored.scenario, stored.block
    provenance.conclude(warn)


def _chosen_metrics(manifest: Manifest, wanted: MetricChoice) -> tuple[Metric, ...]:
    stored = manifest.measured()
    metrics = resolve_metrics(wanted, stored)
    if manifest.goal:
        metrics = goal_first(resolve_metrics([manifest.goal], stored)[0], metrics)
    for metric in metrics:
        if metric.needs != COUNTS and metric.column not in column_names(stored):
            raise InputError(
                f"the run did not measure {metric.name}, which does not follow from the stored "
                f"confusion counts. To add {metric.name}, run the study again with this metric "
                f"and the same folder in {option('out')}."
            )
    return metrics


def _unmeasured_notes(scenario: ScenarioRecord, metrics: Sequence[Metric]) -> Iterator[str]:
    for metric in metrics:
        counts = {a.name: len(a.unmeasured.get(metric.column, ())) for a in scenario.algorithms}
        if lacking := ", ".join(f"{count:,} of {name}" for name, count in counts.items() if count):
            yield (
                f"{metric.name} was not measured on some rows ({lacking}), so it is undefined "
                "there. To fill in the values, run the study again into the same folder, with "
                f"these algorithms and with {metric.name} among the metrics."
            )


def load_record(
    folder: Path,
    warn: Callable[[str], None],
    metrics: MetricChoice | None = None,
    scenarios: str | Iterable[str] | None = None,
    describe: Callable[[object], list[Component]] = lambda _: [],
) -> StudyRecord:
    """Read a stored run: by default all its scenarios, with the metrics of the latest run.

    `describe` gives the components of a specification that was stored without them.
    """
    manifest = require_manifest(folder, warn)
    for stored in manifest.scenarios:
        stored.components = stored.components or describe(stored.spec)
        for member in stored.algorithms:
            member.components = member.components or describe(member.spec)
    record = manifest.record()
    if metrics is not None:
        record.metrics = _chosen_metrics(manifest, metrics)
    chosen = chosen_by_name("scenario", with_companions_attached(record.scenarios), scenarios)
    record.scenarios = [*chosen, *(scenario.resamples for scenario in chosen if scenario.resamples)]
    for shown, metric in product(chosen, record.metrics if metrics is not None else ()):
        metric.require_defined(shown.design.classes)
    by_name = {scenario.name: scenario for scenario in record.scenarios}
    earlier_looks = {entry.name: entry.earlier_looks for entry in manifest.scenarios}
    parts = defaultdict(list)

    def skip(path: Path) -> None:
        warn(f"{path} is damaged and was left out. Running the study again recomputes its rows.")

    names = column_names(manifest.measured())
    provenance = Provenance(folder / ROWS, manifest, manifest)
    for name, block in stored_blocks(folder, manifest, provenance, skip, warn):
        if scenario := by_name.get(name):
            scenario.sample = scenario.sample or block.sample
            if block.used_global_random and STRAY_RANDOMNESS not in scenario.notes:
                scenario.notes.append(STRAY_RANDOMNESS)
            for algorithm, rows in block.rows.items():
                parts[name, algorithm].append(rows)
    for name, block in stored_predictions(folder, manifest, manifest, skip, warn):
        for entry in by_name[name].algorithms if name in by_name else ():
            entry.kept |= block.kept.get(entry.name, {})
    for gap in provenance.gaps:
        for entry in by_name[gap.scenario].algorithms if gap.scenario in by_name else ():
            for column in gap.lacks.get(entry.name, ()):
                rows = gap.rows[entry.name]
                numbers = rows.without(rows.errors).replicates.tolist()
                entry.unmeasured.setdefault(column, set()).update(numbers)
    for scenario in record.scenarios:
        for note in _unmeasured_notes(scenario, record.metrics):
            scenario.notes.append(note)
            warn(f"scenario {scenario.name!r}: {note}")
        for entry in scenario.algorithms:
            own = parts.pop((scenario.name, entry.name), [])
            entry.rows = Rows.merge(own, names, scenario.design.classes)
            # Rows from other runs must not move a verdict that was reached without them.
            if scenario.looks > 1 and scenario.stopping_note:
                entry.rows = entry.rows.first(entry.stopped_at or scenario.requested)
        if any(len(entry.rows) > scenario.requested for entry in scenario.algorithms):
            scenario.looks = max(scenario.looks, earlier_looks[scenario.name])
        if scenario.finished > scenario.requested:
            # A note on where the latest command stopped would not describe these rows.
            scenario.stopping_note = ""
            scenario.notes.append(
                f"All stored rows are shown. The latest run used {scenario.requested:,} replicates."
            )
    record.scenarios = list(chosen)
    return record
