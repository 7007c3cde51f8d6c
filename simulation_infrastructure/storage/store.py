"""A folder that one run is adding to. Nothing in it is overwritten, or mixed with other results."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from simulation_infrastructure.errors import InputError
from simulation_infrastructure.ledger import Ledger
from simulation_infrastructure.metrics.catalog import COUNTS, Metric
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records import Block, StudyRecord
from simulation_infrastructure.storage import blocks, changes
from simulation_infrastructure.storage.atomic import UNFINISHED_PREFIX, write_atomically
from simulation_infrastructure.storage.drift import check_versions
from simulation_infrastructure.storage.manifest import (
    MANIFEST,
    SPARE,
    Manifest,
    describe,
    read_manifest,
    stored_metrics,
    write_manifest,
)
from simulation_infrastructure.storage.reading import ROWS, block_files, stored_blocks

_LOCK, _DAMAGED = ".lock", "damaged"
_HARMLESS = (_LOCK, ".DS_Store", ".gitkeep", ".gitignore")
_MOST_CHANGES_SHOWN = 5


@contextmanager
def open_store(folder: Path, warn: Callable[[str], None]) -> Iterator["Store"]:
    try:
        _refuse_other_content(folder)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"another run is using {folder}. Wait for it to end, or use another folder."
        ) from None
    except OSError as error:
        raise InputError(f"cannot store a run in {folder}: {error.strerror}.") from error
    with lock:
        yield Store(folder, warn)


def _refuse_other_content(folder: Path) -> None:
    if not folder.exists():
        return
    names = sorted(path.name for path in folder.iterdir())
    others = [n for n in names if n not in _HARMLESS and not n.startswith(UNFINISHED_PREFIX)]
    if MANIFEST in names or SPARE in names:
        read_manifest(folder, lambda _: None)
    elif others:
        raise InputError(
            f"{folder} holds something other than a stored run, such as {others[0]!r}. "
            "Use a new or empty folder."
        )


class Store:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        stored = read_manifest(folder, warn)
        # With no rows there is nothing to protect, so a corrected study may start afresh.
        self._stored = stored if any(block_files(folder)) else None

    def widen(self, plans: Sequence[Plan]) -> list[Plan]:
        """New rows measure all that the stored ones did, shown or not."""
        kept = stored_metrics(self._stored) if self._stored else ()
        asked = {metric.name for metric in plans[0].metrics}
        extra = tuple(m for m in kept if m.name not in asked and self._is_built_in(m))
        return [replace(plan, metrics=plan.metrics + extra) for plan in plans]

    def _is_built_in(self, metric: Metric) -> bool:
        assert self._stored is not None
        return metric.needs != COUNTS and {"name": metric.name} in self._stored["metrics"]

    def resume(self, record: StudyRecord, ledgers: Mapping[str, Ledger]) -> None:
        """Refuse a clash, put the stored rows in the ledgers, and write the study down."""
        plans = [ledger.plan for ledger in ledgers.values()]
        wanted = describe(record, plans, self._folder)
        types = blocks.factor_types(record.scenarios, plans[0].metrics)
        self._manifest: Manifest = wanted | {"run_id": uuid.uuid4().hex, "factor_columns": types}
        if (stored := self._stored) is not None:
            self._refuse(list(dict.fromkeys(changes.clashes(stored, wanted))))
            for _, scenario, block in stored_blocks(self._folder, stored, self._set_aside):
                if scenario in ledgers:
                    ledgers[scenario].add(block)
            if any(ledger.next_jobs() for ledger in ledgers.values()):
                self._refuse(
                    check_versions(stored["versions"], record.versions, ledgers, self._warn)
                )
            else:
                wanted["versions"] = record.versions = stored["versions"]
            self._manifest = changes.merged(stored, wanted)
            self._manifest["factor_columns"] = types | stored["factor_columns"]
        self._scenarios = {scenario.name: scenario for scenario in record.scenarios}
        for unfinished in (self._folder / ROWS).glob(f"{UNFINISHED_PREFIX}*"):
            unfinished.unlink()
        write_manifest(self._folder, self._manifest)

    def add(self, scenario: str, block: Block) -> None:
        manifest = self._manifest
        name, content = blocks.encode(
            block, self._scenarios[scenario], manifest["run_id"], manifest["factor_columns"]
        )
        write_atomically(self._folder / ROWS / name, content)

    def finish(self, record: StudyRecord) -> None:
        """Keep what is known only at the end: the notes, and how many replicates were needed."""
        latest = {scenario.name: scenario for scenario in record.scenarios}
        for entry in self._manifest["scenarios"]:
            if scenario := latest.get(entry["name"]):
                entry.update(requested=scenario.requested, notes=scenario.notes)
        write_manifest(self._folder, self._manifest)

    def _refuse(self, clashes: list[str]) -> None:
        if clashes:
            hidden = len(clashes) - _MOST_CHANGES_SHOWN
            shown = "; ".join(clashes[:_MOST_CHANGES_SHOWN]) + f"; and {hidden} more" * (hidden > 0)
            raise InputError(
                f"{self._folder} holds results that this study would change: {shown}. "
                "Undo the change, give the changed part a new name, or use another folder."
            )

    def _set_aside(self, path: Path) -> None:
        place = self._folder / _DAMAGED
        try:
            place.mkdir(exist_ok=True)
            path.replace(place / f"{uuid.uuid4().hex[:6]}-{path.name}")
        except OSError as error:
            raise InputError(
                f"{path} is damaged, and cannot be moved: {error.strerror}."
            ) from error
        self._warn(f"{path} is damaged. It was moved to {place}, and its rows are recomputed.")
