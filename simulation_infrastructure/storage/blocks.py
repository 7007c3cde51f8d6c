"""What files of rows and of predictions share: Parquet, with a hash of the content in the name."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import pyarrow as pa
from pyarrow import parquet

from simulation_infrastructure.common.paths import write_atomically
from simulation_infrastructure.records.rows import (
    Block,
)

_RENAMING = ".renaming-"

Fingerprint = dict[str, str]
"""A hash for each part of what made an algorithm's rows."""


class About(msgspec.Struct):
    """A file's metadata. `fingerprints` has one entry per algorithm, and is None in format 1."""

    run_id: str
    sample: list[Annotated[list[float], msgspec.Meta(min_length=1, max_length=3)]]
    used_global_random: bool
    fingerprints: dict[str, Fingerprint] | None = None


class StoredBlock(NamedTuple):
    about: About
    scenario: str
    block: Block
    lacks: list[str]
    """The columns that were asked for and are not there."""


class DamagedError(Exception):
    """The file is not as it was written."""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def as_file(
    columns: Mapping[str, object], repeating: list[str], about: About, scenario: str, first: int
) -> tuple[str, bytes]:
    """Return a file's name and content. `repeating` names the columns with few distinct values."""
    sink = pa.BufferOutputStream()
    parquet.write_table(
        pa.table(columns, metadata={"imbsim": json.dumps(msgspec.structs.asdict(about))}),
        sink,
        use_dictionary=repeating,
        write_statistics=False,
    )
    content = sink.getvalue().to_pybytes()
    stem = f"{_digest(scenario.encode())[:8]}-{first:010}"
    return f"{stem}-{_digest(content)}.parquet", content


def replace_file(path: Path, name: str, content: bytes, workplace: Path) -> None:
    """Replace a file so that no row is ever missing or stored twice, even after a crash.

    The content is replaced first, and then the name. In between, a hidden file holds the new hash.
    """
    marker = _marker(path, content)
    write_atomically(marker, b"", workplace)
    write_atomically(path, content, workplace)
    path.replace(path.with_name(name))
    marker.unlink()


def finish_renaming(place: Path) -> None:
    """Complete any `replace_file` that a crash interrupted."""
    for marker in place.glob(f"{_RENAMING}*"):
        stem, _, digest = marker.name.removeprefix(_RENAMING).rpartition("-")
        path = place / f"{stem}.parquet"
        if path.is_file() and _digest(path.read_bytes()) == digest:
            path.replace(path.with_stem(f"{stem.rpartition('-')[0]}-{digest}"))
        marker.unlink()


def _marker(path: Path, content: bytes) -> Path:
    return path.with_name(f"{_RENAMING}{path.stem}-{_digest(content)}")


@contextmanager
def opened(path: Path) -> Iterator[tuple[About, str, pa.Table]]:
    """Give a file's metadata, scenario and table.

    A fault in reading the file, here or in the caller's `with` block, becomes a DamagedError.
    """
    if not path.is_file():
        raise DamagedError
    content = path.read_bytes()
    if not (path.stem.endswith(_digest(content)) or _marker(path, content).exists()):
        raise DamagedError
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = msgspec.convert(json.loads(file.schema_arrow.metadata[b"imbsim"]), About)
        table = file.read(use_threads=False)
        (scenario,) = table["scenario"].unique().to_pylist()
        if not isinstance(scenario, str) or len({len(row) for row in about.sample}) > 1:
            raise DamagedError
        yield about, scenario, table
    except (
        pa.ArrowException,
        OSError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
        msgspec.ValidationError,
    ) as error:
        raise DamagedError from error
