"""A folder that one run is adding to. No number is overwritten, or mixed with other results."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from simulation_infrastructure.common.errors import InputError, first_few
from simulation_infrastructure.common.paths import UNFINISHED_PREFIX, write_atomically
from simulation_infrastructure.compat.earlier_tables import lacks_details
from simulation_infrastructure.metrics.metric import COUNTS
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.records.rows import Block, Rows, column_names
from simulation_infrastructure.records.study import Counts, StudyRecord
from simulation_infrastructure.storage import changes
from simulation_infrastructure.storage.blocks import finish_renaming, replace_file
from simulation_infrastructure.storage.fingerprints import fingerprints, without
from simulation_infrastructure.storage.loading import (
    PREDICTIONS,
    ROWS,
    block_files,
    stored_blocks,
    stored_predictions,
)
from simulation_infrastructure.storage.manifest import MANIFEST, SPARE, describe, read_manifest
from simulation_infrastructure.storage.prediction_files import encode_predictions
from simulation_infrastructure.storage.provenance import Gap, Provenance
from simulation_infrastructure.storage.row_files import amended, encode_rows

_LOCK, _DAMAGED = ".lock", "damaged"
_HARMLESS = (_LOCK, ".DS_Store", ".gitkeep", ".gitignore")
_MOST_CHANGES_SHOWN = 5
_MOST_WRITERS = 8


@contextmanager
def open_store(folder: Path, warn: Callable[[str], None]) -> Iterator["Store"]:
    """Hold the folder's lock, making the folder if need be."""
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
    with lock, ThreadPoolExecutor(_MOST_WRITERS, "imbsim-writer") as writers:
        yield Store(folder, warn, writers)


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
    """The folder of a stored run, open for adding to it.

    A run calls `widen`, `admit`, `blocks` and `begin`, then `add` for each block, then `finish`.

    Attributes:
        versions: The library versions that computed the stored rows. Empty for a new folder.
        undetailed: The stored scenarios whose table is from before format 3.
        gaps: After `blocks`, the files whose rows lack a metric, which `amend` can add.
    """

    def __init__(self, folder: Path, warn: Callable[[str], None], writers: Executor) -> None:
        self._folder, self._warn, self._writers = folder, warn, writers
        self._writing: deque[Future[None]] = deque()
        stored = read_manifest(folder, warn)
        # With no rows there is nothing to protect, so a corrected study may start afresh.
        has_results = any(block_files(folder)) or any(block_files(folder, PREDICTIONS))
        self._stored = stored if has_results else None
        self.versions = self._stored.versions if self._stored else {}
        scenarios = self._stored.scenarios if self._stored else []
        self.undetailed = [s for s in scenarios if lacks_details(s) and not s.parent]
        self.gaps: list[Gap] = []
        with self._writing_to(folder / ROWS):
            finish_renaming(folder / ROWS)

    @property
    def has_new_columns(self) -> bool:
        """Whether the study adds columns to the stored rows.

        Every file must get them before the manifest does, so that the files read as one table.
        """
        return self._stored is not None and self._columns != column_names(self._stored.measured())

    def has_gaps_in(self, column: str) -> bool:
        """Whether some stored rows lack this metric. Call `blocks` first."""
        return any(column in lacks for gap in self.gaps for lacks in gap.lacks.values())

    def widen(self, plans: Sequence[Plan], keep_predictions: int | None) -> list[Plan]:
        """Add to the plans each built-in metric that the stored rows have, even if not shown."""
        if self._stored is None:
            return list(plans)
        built_in = {entry.name for entry in self._stored.metrics if entry.is_built_in}
        unasked = built_in - {metric.name for metric in plans[0].metrics}
        # The table holds only the cost columns that this study names.
        measurable = (m for m in self._stored.measured() if not m.cost_columns)
        extra = tuple(m for m in measurable if m.name in unasked and m.needs != COUNTS)
        return [
            self._stored.continued_by(replace(p, metrics=p.metrics + extra), keep_predictions)
            for p in plans
        ]

    def admit(self, record: StudyRecord, plans: Sequence[Plan]) -> dict[str, str]:
        """Refuse a study that would change stored rows. Return the versions of its libraries."""
        wanted = describe(record, plans, self._folder, self._stored)
        if self._stored:
            self.refuse(list(dict.fromkeys(changes.clashes(self._stored, wanted))))
        self._manifest = changes.merged(self._stored, wanted) if self._stored else wanted
        self._fingerprints = fingerprints(self._manifest)
        self._columns = column_names(self._manifest.measured())
        self._left_out = set(self._columns) - set(column_names(plans[0].metrics))
        self._scenarios = {scenario.name: scenario for scenario in record.scenarios}
        return wanted.versions

    def blocks(self) -> Iterator[tuple[str, Block]]:
        """Yield every stored block with its scenario's name.

        Scenarios that the study has dropped are among them. Damaged blocks are set aside.
        """
        if self._stored is None:
            return
        provenance = Provenance(self._folder / ROWS, self._stored, self._manifest)
        yield from stored_blocks(
            self._folder, self._stored, provenance, self._set_aside, self._warn
        )
        self.gaps = provenance.gaps
        self._manifest.unmarked_blocks = self._stored.unmarked_blocks or provenance.unmarked
        yield from stored_predictions(
            self._folder, self._stored, self._manifest, self._set_aside, self._warn
        )

    def amend(self, gap: Gap, measured: Mapping[str, Rows]) -> None:
        """Add each algorithm's measured columns to a file. Other missing columns become NaN."""
        made_by = {}
        for name, lacks in gap.lacks.items():
            left = set(lacks).difference(measured[name].columns if name in measured else ())
            if (gap.scenario, name) in self._fingerprints:
                made_by[name] = without(self._fingerprints[gap.scenario, name], left)
        path, factors = self._folder / ROWS / gap.file, self._manifest.factor_columns
        with self._writing_to(path):
            replace_file(path, *amended(path, measured, gap.lacks, factors, made_by), self._folder)

    def amended_blocks(self) -> Iterator[tuple[str, Block]]:
        """Like `blocks`, for use after every file has the new columns."""
        self._stored = self._stored and msgspec.structs.replace(
            self._stored,
            metrics=self._manifest.metrics,
            factor_columns=self._manifest.factor_columns,
        )
        return self.blocks()

    def begin(self, versions: Mapping[str, str]) -> None:
        """Write the manifest, in which the study is merged with what is already stored."""
        self._manifest.move_to(versions)
        # Format 1 left its unfinished files among the rows.
        for place in (self._folder, self._folder / ROWS):
            for unfinished in place.glob(f"{UNFINISHED_PREFIX}*"):
                unfinished.unlink()
        self._write_manifest()

    def add(self, scenario: str, block: Block) -> None:
        """Store a finished block of the named scenario.

        Other threads encode and write it, so that the workers do not wait for their next blocks.
        """
        writing = self._writing
        writing.append(self._writers.submit(self._write_block, scenario, block))
        while writing and (writing[0].done() or len(writing) > _MOST_WRITERS):
            writing.popleft().result()

    def _write_block(self, scenario: str, block: Block) -> None:
        manifest = self._manifest
        record = self._scenarios[scenario]
        made_by = {
            name: without(self._fingerprints[scenario, name], self._left_out)
            for name in (*block.rows, *block.kept)
        }
        if block.rows:
            name, content = encode_rows(
                block, record, manifest.run_id, manifest.factor_columns, made_by, self._columns
            )
            self._write(self._folder / ROWS / name, content)
        if block.kept:
            name, content = encode_predictions(block, record, manifest.run_id, made_by)
            self._write(self._folder / PREDICTIONS / name, content)

    def finish(self, record: StudyRecord) -> None:
        """Store what is known only at the end, such as the notes and the number of replicates."""
        while self._writing:
            self._writing.popleft().result()
        latest = {scenario.name: scenario for scenario in record.scenarios}
        for entry in self._manifest.scenarios:
            if scenario := latest.get(entry.name):
                entry.requested, entry.notes = scenario.requested, scenario.notes
                entry.stopping_note, entry.subgroups = scenario.stopping_note, scenario.subgroups
                by_name = {algorithm.name: algorithm for algorithm in scenario.algorithms}
                for algorithm in entry.algorithms:
                    own = by_name.get(algorithm.name, algorithm)
                    algorithm.cut, algorithm.achieved = own.cut, own.achieved
                    algorithm.stopped_at = own.stopped_at
        self._write_manifest()

    def cuts(self, goal: str) -> dict[tuple[str, str], tuple[float | None, Counts | None]]:
        """Return the cuts that the latest run found for this goal, by scenario and algorithm.

        They are stored because finding them again would take more fits.
        """
        scenarios = self._stored.scenarios if self._stored and self._stored.goal == goal else []
        return {(s.name, a.name): (a.cut, a.achieved) for s in scenarios for a in s.algorithms}

    def refuse(self, clashes: list[str]) -> None:
        """Raise an InputError that lists the clashes, if there are any."""
        if clashes:
            shown = first_few(clashes, _MOST_CHANGES_SHOWN, "; ")
            raise InputError(
                f"{self._folder} holds results that this study would change: {shown}. "
                "Undo the change, give the changed part a new name, or use another folder."
            )

    def _write_manifest(self) -> None:
        """Write two copies, because the rows are of little use without their manifest."""
        content = self._manifest.encode()
        for name in (MANIFEST, SPARE):
            self._write(self._folder / name, content)

    def _set_aside(self, path: Path) -> None:
        place = self._folder / _DAMAGED
        try:
            place.mkdir(exist_ok=True)
            path.replace(place / f"{uuid.uuid4().hex[:6]}-{path.name}")
        except OSError as error:
            raise InputError(
                f"{path} is damaged, and cannot be moved: {error.strerror}. Take the file out of "
                "the folder, then run the same command again."
            ) from error
        self._warn(f"{path} is damaged. It was moved to {place}, and its rows are recomputed.")

    def _write(self, path: Path, content: bytes) -> None:
        with self._writing_to(path):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, content, self._folder)

    @staticmethod
    @contextmanager
    def _writing_to(path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"could not write {path}: {error.strerror}. All that was stored before is safe. "
                "Make room or fix the folder, and run the same command again to resume."
            ) from error
