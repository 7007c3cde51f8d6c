"""Checking each block against the manifest, so that rows of different studies are never mixed."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from simulation_infrastructure.common.errors import InputError, first_few
from simulation_infrastructure.compat.format_1 import UnmarkedBlocks
from simulation_infrastructure.records.rows import Rows, column_names
from simulation_infrastructure.storage.blocks import About, StoredBlock
from simulation_infrastructure.storage.fingerprints import TABLE, column_of, fingerprints
from simulation_infrastructure.storage.manifest import Manifest

_MOST_FAULTS_SHOWN, _MOST_FILES_SHOWN = 3, 10


class Gap(NamedTuple):
    """A file with rows on which some metric was not measured."""

    file: str
    scenario: str
    rows: dict[str, Rows]
    lacks: dict[str, list[str]]
    """The columns of the metrics that were not measured, by algorithm."""


class Provenance:
    """Checks that each block in a folder belongs to the folder's study.

    `stored` is the folder's manifest. `coming` is the manifest that the run will write.

    Attributes:
        unmarked: The files admitted so far that have no fingerprints, as in format 1.
        gaps: The files that lack any of the metrics of `coming`.
    """

    def __init__(self, folder: Path, stored: Manifest, coming: Manifest) -> None:
        self._folder, self._run_id = folder, stored.run_id
        self._expected = fingerprints(coming)
        self._listed = {(s.name, a.name) for s in stored.scenarios for a in s.algorithms}
        self._format_1 = UnmarkedBlocks(stored.unmarked_blocks)
        self._faults: dict[str, list[str]] = defaultdict(list)
        self._unlisted: set[tuple[str, str]] = set()
        self._columns = column_names(stored.measured())
        self._new = [c for c in column_names(coming.measured()) if c not in self._columns]
        self.unmarked: list[str] = []
        self.gaps: list[Gap] = []

    def admits(self, file: str, stored: StoredBlock) -> bool:
        """Whether the block belongs in the folder. If it does not, `conclude` raises an error."""
        faults = list(self._block_faults(file, stored))
        for fault in faults:
            self._faults[fault].append(file)
        if faults:
            return False
        is_marked = stored.about.fingerprints is not None
        if not is_marked:
            self.unmarked.append(file)
        for name, rows in stored.block.rows.items():
            if (key := (stored.scenario, name)) not in self._expected:
                self._unlisted.add(key)
            else:
                self._format_1.add(key, file, rows, is_marked)
        lacks = {name: self._unmeasured(stored, name) for name in stored.block.rows}
        if any(lacks.values()):
            self.gaps.append(Gap(file, stored.scenario, stored.block.rows, lacks))
        return True

    def _unmeasured(self, stored: StoredBlock, name: str) -> list[str]:
        expected = self._expected.get((stored.scenario, name))
        found = (stored.about.fingerprints or {}).get(name, {})
        if stored.about.fingerprints is None or expected is None:
            return [column for column in self._new if column not in map(column_of, found)]
        others = (column_of(part) for part in expected if found.get(part) != expected[part])
        return [column for column in others if column is not None]

    def conclude(self, warn: Callable[[str], None]) -> None:
        """Raise an InputError that names the files at fault, if there are any."""
        for key, files in self._format_1.disagreements():
            self._faults[f"{_rows_of(key)} differ on the same replicate"] += files
        if self._faults:
            shown = [
                f"{fault} ({first_few(dict.fromkeys(files), _MOST_FILES_SHOWN)})"
                for fault, files in self._faults.items()
            ]
            raise InputError(
                f"{self._folder} would mix results: {first_few(shown, _MOST_FAULTS_SHOWN, '; ')}. "
                "Move those files out, or restore the manifest and the study that made them."
            )
        if self._unlisted:
            rows = first_few(map(_rows_of, sorted(self._unlisted)), 1)
            warn(
                f"{self._folder} holds {rows}, which the manifest does not list. "
                "These rows are left out."
            )

    def _block_faults(self, file: str, stored: StoredBlock) -> Iterator[str]:
        about = stored.about
        if about.run_id != self._run_id:
            yield "a block belongs to another run"
        elif stored.lacks:
            yield f"a block lacks the manifest's column {stored.lacks[0]!r}"
        elif about.fingerprints is None and not self._format_1.allows(file):
            yield "a block in format 1 was added after the folder was upgraded from that format"
        else:
            for name in (*stored.block.rows, *stored.block.kept):
                if (key := (stored.scenario, name)) in self._expected:
                    yield from self._row_faults(key, about)

    def _row_faults(self, key: tuple[str, str], about: About) -> Iterator[str]:
        if about.fingerprints is not None:
            found = about.fingerprints.get(key[1], {})
            # A block may lack a metric, or have one that a crash kept out of the manifest.
            binding = (
                (part, digest)
                for part, digest in self._expected[key].items()
                if column_of(part) is None or (part in found and column_of(part) in self._columns)
                if part in found or not part.startswith(TABLE)
            )
            if parts := [part for part, digest in binding if found.get(part) != digest]:
                yield f"{_rows_of(key)} were made with another specification of the {parts[0]}"
        elif key not in self._listed:
            yield f"{_rows_of(key)} were stored before the manifest listed that algorithm"


def _rows_of(key: tuple[str, str]) -> str:
    return f"rows of {key[1]!r} in scenario {key[0]!r}"
