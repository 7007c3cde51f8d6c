"""A block's rows, and its kept predictions, as Parquet files named by their content's hash."""

import hashlib
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated, NamedTuple, TypeGuard

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from simulation_infrastructure.common.paths import write_atomically
from simulation_infrastructure.metrics.built_in import CORE
from simulation_infrastructure.metrics.metric import COUNTS
from simulation_infrastructure.numerics import Bools, Floats, Ints
from simulation_infrastructure.records.rows import (
    Block,
    Kept,
    KeptByReplicate,
    Rows,
    chosen_column,
    kept_classes,
)
from simulation_infrastructure.records.study import ScenarioRecord, factor_columns

_AMOUNT = "amount:"
"""In a file of predictions, the prefix of each table column that holds costs."""
# These columns are for people who read the files directly. imbsim derives them from the counts.
_DERIVED = [m for m in CORE.values() if m.needs == COUNTS and not m.arguments]
# No metric or grid factor can have these names, because they are not Python identifiers.
_RETRY, _CELLS = "machine-failure", "confusion-matrix"
_RENAMING = ".renaming-"
_REPEATING = ("scenario", "algorithm", "error", "warnings")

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


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _in_file(column: str, factors: Collection[str]) -> str:
    """Return a metric's column name in a file: it gets a prefix if a factor has the same name."""
    return f"metric_{column}" if column in factors else column


def factor_types(scenarios: Iterable[ScenarioRecord], taken: Collection[str]) -> dict[str, str]:
    """Return each grid factor's type. All files use this type, so that they read as one table."""
    types: dict[str, str] = {}
    for scenario in scenarios:
        for algorithm in scenario.algorithms:
            for name, value in factor_columns(scenario, algorithm, taken).items():
                is_number = types.get(name) != "string" and (value is None or _is_number(value))
                types[name] = "float64" if is_number else "string"
    return types


def encode(
    block: Block,
    scenario: ScenarioRecord,
    run_id: str,
    factors: Mapping[str, str],
    fingerprints: dict[str, Fingerprint],
    names: Sequence[str],
) -> tuple[str, bytes]:
    """Return the name and content of a file of rows. A column that the block lacks is NaN."""
    parts, blank = list(block.rows.values()), np.full(len(block.replicates), math.nan)
    stacked = Rows(
        np.concatenate([part.replicates for part in parts]),
        {name: np.concatenate([part.columns.get(name, blank) for part in parts]) for name in names},
        classes=scenario.design.classes,
    )
    matrices = {}
    if len(stacked.classes) > 2:
        stacked.cells = np.concatenate([part.cells for part in parts if part.cells is not None])
        matrices[_CELLS] = pa.FixedSizeListArray.from_arrays(
            stacked.cells.ravel(), len(stacked.classes) ** 2
        )
    taken = [name for name in names if name not in factors]
    owner = pa.array(np.arange(len(parts)).repeat(len(block.replicates)))
    by_name = {algorithm.name: algorithm for algorithm in scenario.algorithms}
    levels = [factor_columns(scenario, by_name[name], taken) for name in block.rows]
    columns = {
        "scenario": pa.repeat(scenario.name, len(stacked)),
        "replicate": stacked.replicates,
        "algorithm": pa.array(list(block.rows)).take(owner),
        **{name: _levels(levels, name, kind).take(owner) for name, kind in factors.items()},
        **{metric.name: stacked.values(metric) for metric in _DERIVED},
        **{_in_file(name, factors): column for name, column in stacked.columns.items()},
        **matrices,
        "error": _texts([part.errors for part in parts], block.replicates),
        "warnings": _texts(
            [{i: "\n".join(texts) for i, texts in part.warnings.items()} for part in parts],
            block.replicates,
        ),
        _RETRY: np.concatenate([np.isin(part.replicates, list(part.retry)) for part in parts]),
    }
    if any(choices := [part.chosen for part in parts]):
        columns[chosen_column(columns)] = _texts(choices, block.replicates)
    about = About(run_id, block.sample, block.used_global_random, fingerprints)
    return _as_file(columns, [*_REPEATING, *factors], about, scenario.name, block.replicates.start)


def _as_file(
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


def amended(
    path: Path,
    measured: Mapping[str, Rows],
    blanked: Mapping[str, Sequence[str]],
    factors: Collection[str],
    fingerprints: dict[str, Fingerprint],
) -> tuple[str, bytes]:
    """Return the new name and content of a file of rows to which metrics are added.

    `blanked` lists the columns to fill for each algorithm. A column gets its values from
    `measured`, and is NaN if `measured` lacks it.
    """
    with _opened(path) as (about, scenario, table):
        columns = dict(zip(table.column_names, table.columns, strict=True))
    owners, replicates = np.array(table["algorithm"].to_pylist()), table["replicate"].to_pylist()
    for algorithm, names in blanked.items():
        own = measured[algorithm].columns if algorithm in measured else {}
        for name in names:
            stored = _in_file(name, factors)
            values = np.full(len(table), math.nan)
            if stored in columns:
                values[:] = columns[stored]
            values[owners == algorithm] = own.get(name, math.nan)
            columns[stored] = values
    heard = table["warnings"].to_pylist()
    for row, (algorithm, replicate) in enumerate(zip(owners.tolist(), replicates, strict=True)):
        if algorithm in measured and (more := measured[algorithm].warnings.get(replicate)):
            earlier = heard[row].split("\n") if heard[row] else []
            heard[row] = "\n".join(dict.fromkeys([*earlier, *more]))
    columns["warnings"] = pa.array(heard, pa.string())
    about = msgspec.structs.replace(about, fingerprints=(about.fingerprints or {}) | fingerprints)
    repeating = [*_REPEATING, *(name for name in factors if name in columns)]
    return _as_file(columns, repeating, about, scenario, replicates[0])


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


def _levels(levels: list[dict[str, object]], name: str, kind: str) -> pa.Array:
    values = [level.get(name) for level in levels]
    if kind == "string":
        return pa.array([None if value is None else str(value) for value in values], kind)
    return pa.array([float(value or 0) if _is_number(value) else None for value in values], kind)


def _texts(parts: list[dict[int, str]], replicates: range) -> pa.Array:
    if not any(parts):
        return pa.nulls(len(parts) * len(replicates), pa.string())
    return pa.array([part.get(i) for part in parts for i in replicates], pa.string())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[About, str, pa.Table]]:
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


def decode(path: Path, names: Sequence[str], factors: Collection[str] = ()) -> StoredBlock:
    """Read a file of rows. `names` are the columns to read."""
    with _opened(path) as (about, scenario, table):
        lacks = [name for name in names if _in_file(name, factors) not in table.column_names]
        rows = {} if lacks else _rows(table, names, factors)
    block = Block(range(0), rows, 0, about.sample, about.used_global_random)
    return StoredBlock(about, scenario, block, lacks)


def _rows(table: pa.Table, names: Sequence[str], factors: Collection[str]) -> dict[str, Rows]:
    if table["algorithm"].null_count or table["replicate"].null_count:
        raise DamagedError
    owners = table["algorithm"].cast(pa.string()).combine_chunks().dictionary_encode()
    replicates = table["replicate"].cast(pa.int64()).to_numpy()
    is_retried = np.zeros(len(table), bool)
    if _RETRY in table.column_names:
        is_retried = table[_RETRY].to_numpy().astype(bool)
    columns = {name: table[_in_file(name, factors)].to_numpy().astype(np.float64) for name in names}
    cells = None
    if _CELLS in table.column_names:
        flat = table[_CELLS].combine_chunks().flatten().cast(pa.float64()).to_numpy()
        size = math.isqrt(len(flat) // len(table))
        cells = flat.reshape(len(table), size, size)
    rows, chosen = {}, _chosen(table, factors)
    for index, name in enumerate(owners.dictionary.to_pylist()):
        # Indexing copies, so that the rest of the table can be freed.
        (own,) = (owners.indices.to_numpy() == index).nonzero()
        numbers = replicates[own]
        if numbers[0] < 0 or np.any(numbers[1:] <= numbers[:-1]):
            raise DamagedError
        heard = _texts_by_replicate(table["warnings"], own, replicates)
        errors = _texts_by_replicate(table["error"], own, replicates)
        rows[name] = Rows(
            numbers,
            {name: column[own] for name, column in columns.items()},
            errors,
            {i: tuple(text.split("\n")) for i, text in heard.items()},
            errors.keys() & numbers[is_retried[own]].tolist(),
            None if cells is None else cells[own],
            chosen=_texts_by_replicate(chosen, own, replicates),
        )
    return rows


def _chosen(table: pa.Table, factors: Collection[str]) -> pa.ChunkedArray:
    """Return the arguments that tuning chose, or nulls if the block has no tuned algorithm."""
    numbers = [column.name for column in table.schema if column.type != pa.string()]
    if (name := chosen_column([*numbers, *factors])) not in table.column_names:
        return pa.chunked_array([pa.nulls(len(table))])
    for text in table[name].drop_null().unique().to_pylist():
        for line in text.split("\n"):
            msgspec.convert(json.loads(line), dict[str, object])  # Anything else is damage.
    return table[name]


def _texts_by_replicate(column: pa.ChunkedArray, own: Ints, replicates: Ints) -> dict[int, str]:
    if column.null_count == len(column):
        return {}
    texts = zip(replicates[own].tolist(), column.take(own).to_pylist(), strict=True)
    return {i: str(text) for i, text in texts if text is not None}


def encode_predictions(
    block: Block, scenario: ScenarioRecord, run_id: str, fingerprints: dict[str, Fingerprint]
) -> tuple[str, bytes]:
    """Return the name and content of a file of predictions.

    Scores have their own column, so the column `p` always holds posteriors.
    """
    with_posteriors = {a.name for a in scenario.algorithms if a.gives_posteriors}
    parts = [(name, i, kept) for name, own in block.kept.items() for i, kept in own.items()]
    names, replicates, all_kept = zip(*parts, strict=True)
    sizes = [len(kept.y) for kept in all_kept]
    row, y, label, p, weight, amounts = Kept.joined(all_kept)
    is_posterior = np.repeat([name in with_posteriors for name in names], sizes)
    columns = {
        "scenario": pa.array([scenario.name]).dictionary_encode().take(np.zeros(len(y), np.int8)),
        "replicate": np.repeat(replicates, sizes),
        "algorithm": pa.array(names).dictionary_encode().take(np.arange(len(parts)).repeat(sizes)),
        "row": row,
        "y": y.astype(np.int8 if p.ndim == 1 else np.int16),
        "label": label.astype(np.int8 if p.ndim == 1 else np.int16),
        **_posterior_columns(p, is_posterior),
        **({} if weight is None else {"sample_weight": weight}),
        **{_AMOUNT + name: values for name, values in amounts.items()},
    }
    repeating = ["scenario", "replicate", "algorithm", "y", "label"]
    about = About(run_id, [], False, fingerprints)
    return _as_file(columns, repeating, about, scenario.name, block.replicates.start)


def _posterior_columns(p: Floats, is_posterior: Bools) -> dict[str, pa.Array]:
    if p.ndim == 1:
        return {"p": pa.array(p, mask=~is_posterior), "score": pa.array(p, mask=is_posterior)}
    return {f"p_{k}": pa.array(column, mask=~is_posterior) for k, column in enumerate(p.T)}


def _posteriors_in(table: pa.Table) -> Floats:
    """Return the posteriors or scores in a file, laid out like `Kept.p`."""
    n_classes = sum(name.startswith("p_") for name in table.column_names)
    names = [f"p_{k}" for k in range(n_classes)] or ["p"]
    p = np.column_stack([table[name].cast(pa.float64()).to_numpy() for name in names])
    if np.any((p < 0) | (p > 1.001)):
        raise DamagedError
    if n_classes:
        return p
    return np.where(np.isnan(p[:, 0]), table["score"].cast(pa.float64()).to_numpy(), p[:, 0])


def decode_predictions(path: Path) -> StoredBlock:
    """Read kept predictions, as a block that has no rows."""
    with _opened(path) as (about, scenario, table):
        if about.fingerprints is None:
            raise DamagedError
        kept = _kept(table)
    return StoredBlock(about, scenario, Block(range(0), {}, 0, [], False, kept=kept), [])


def _kept(table: pa.Table) -> dict[str, KeptByReplicate]:
    whole = [table[name].cast(pa.int64()) for name in ("replicate", "row", "y", "label")]
    if any(column.null_count for column in (table["algorithm"], *whole)):
        raise DamagedError
    replicates, row, y, label = (column.to_numpy() for column in whole)
    p = _posteriors_in(table)
    n_classes = 2 if p.ndim == 1 else p.shape[1]
    if not np.isin([y, label], range(n_classes)).all():
        raise DamagedError
    others = {
        name: table[name].cast(pa.float64()).to_numpy()
        for name in table.column_names
        if name == "sample_weight" or name.startswith(_AMOUNT)
    }
    if not all(np.all((values >= 0) & (values < np.inf)) for values in others.values()):
        raise DamagedError
    weight = others.pop("sample_weight", None)
    amounts = {name.removeprefix(_AMOUNT): values for name, values in others.items()}
    joined = Kept(
        row, kept_classes(y, n_classes), kept_classes(label, n_classes), p, weight, amounts
    )
    owners = table["algorithm"].combine_chunks().dictionary_encode()
    is_last = (np.diff(owners.indices.to_numpy()) != 0) | (np.diff(replicates) != 0)
    kept: dict[str, KeptByReplicate] = {}
    for start, stop in pairwise([0, *(np.flatnonzero(is_last) + 1).tolist(), len(table)]):
        own = kept.setdefault(str(owners[start].as_py()), {})
        own[int(replicates[start])] = joined.take(slice(start, stop))
    return kept
