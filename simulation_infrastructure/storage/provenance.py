"""Holding each block against the manifest, so that rows of two specifications never meet."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.records.rows import Rows, column_names
from simulation_infrastructure.storage.blocks import About, StoredBlock
from simulation_infrastructure.storage.fingerprints import column_of, fingerprints
from simulation_infrastructure.storage.manifest import Manifest

_MOST_FAULTS_SHOWN, _MOST_FILES_SHOWN = 3, 10


class _Part(NamedTuple):
    file: str
    rows: Rows
    is_marked: bool


class Gap(NamedTuple):
    """A file with rows on which some metric was not measured."""

    file: str
    scenario: str
    rows: dict[str, Rows]
    lacks: dict[str, list[str]]
    """The columns, by algorithm."""


class Provenance:
    """`stored` is the folder's manifest, and `coming` what a run is about to make of it.

    Attributes:
        unmarked: The files admitted so far that have no fingerprints, as in format 1.
        gaps: Those that lack any of the metrics of `coming`.
    """

    def __init__(self, folder: Path, stored: Manifest, coming: Manifest) -> None:
        self._folder, self._run_id = folder, stored.run_id
        self._expected = fingerprints(coming)
        self._listed = {(s.name, a.name) for s in stored.scenarios for a in s.algorithms}
        self._vouched = None if stored.unmarked_blocks is UNSET else set(stored.unmarked_blocks)
        self._faults: dict[str, list[str]] = defaultdict(list)
        self._parts: dict[tuple[str, str], list[_Part]] = defaultdict(list)
        self._unlisted: set[tuple[str, str]] = set()
        self._columns = column_names(stored.measured())
        self._new = [c for c in column_names(coming.measured()) if c not in self._columns]
        self.unmarked: list[str] = []
        self.gaps: list[Gap] = []

    def admits(self, file: str, stored: StoredBlock) -> bool:
        """A block that it does not admit makes `conclude` refuse the folder."""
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
            elif self._vouched is None or self._vouched:
                self._parts[key].append(_Part(file, rows, is_marked))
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
        for key, parts in self._parts.items():
            for files in _disagreements(parts):
                self._faults[f"{_rows_of(key)} differ on the same replicate"] += files
        if self._faults:
            shown = [f"{fault} ({_some(files)})" for fault, files in self._faults.items()]
            hidden = len(shown) - _MOST_FAULTS_SHOWN
            raise InputError(
                f"{self._folder} would mix results: {'; '.join(shown[:_MOST_FAULTS_SHOWN])}"
                + f"; and {hidden} more" * (hidden > 0)
                + ". Move those files out, or restore the manifest and the study that made them."
            )
        if self._unlisted:
            others = len(self._unlisted) - 1
            warn(
                f"{self._folder} holds {_rows_of(min(self._unlisted))}"
                + f" and {others} more" * (others > 0)
                + ", which the manifest does not list, so they are left out."
            )

    def _block_faults(self, file: str, stored: StoredBlock) -> Iterator[str]:
        about = stored.about
        if about.run_id != self._run_id:
            yield "a block belongs to another run"
        elif stored.lacks:
            yield f"a block lacks the manifest's column {stored.lacks[0]!r}"
        elif about.fingerprints is None and not (self._vouched is None or file in self._vouched):
            yield "a block has no fingerprint, and came after the folder was upgraded from format 1"
        else:
            for name in (*stored.block.rows, *stored.block.kept):
                if (key := (stored.scenario, name)) in self._expected:
                    yield from self._row_faults(key, about)

    def _row_faults(self, key: tuple[str, str], about: About) -> Iterator[str]:
        if about.fingerprints is not None:
            found = about.fingerprints.get(key[1], {})
            # A metric may be absent, or left over from an addition that never reached the manifest.
            binding = (
                (part, digest)
                for part, digest in self._expected[key].items()
                if column_of(part) is None or (part in found and column_of(part) in self._columns)
            )
            if parts := [part for part, digest in binding if found.get(part) != digest]:
                yield f"{_rows_of(key)} were made with another specification of the {parts[0]}"
        elif key not in self._listed:
            yield f"{_rows_of(key)} are older than that name's place in the manifest"


def _disagreements(parts: list[_Part]) -> Iterator[list[str]]:
    """Without a fingerprint, only a replicate that is stored twice can tell two makers apart."""
    reaching: list[_Part] = []
    for part in sorted(parts, key=lambda part: part.rows.replicates[0]):
        reaching = [p for p in reaching if p.rows.replicates[-1] >= part.rows.replicates[0]]
        for other in reaching:
            if not ((part.is_marked and other.is_marked) or _agree(part.rows, other.rows)):
                yield [other.file, part.file]
        reaching.append(part)


def _agree(first: Rows, second: Rows) -> bool:
    first, second = first.without(first.retry), second.without(second.retry)
    _, here, there = np.intersect1d(first.replicates, second.replicates, return_indices=True)
    return first.take(here).agrees_with(second.take(there))


def _rows_of(key: tuple[str, str]) -> str:
    return f"rows of {key[1]!r} in scenario {key[0]!r}"


def _some(files: list[str]) -> str:
    files = list(dict.fromkeys(files))
    hidden = len(files) - _MOST_FILES_SHOWN
    return ", ".join(files[:_MOST_FILES_SHOWN]) + f" and {hidden} more" * (hidden > 0)
