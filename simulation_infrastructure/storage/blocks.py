"""One block of rows as one Parquet file, whose name ends with the hash of its content."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeGuard

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from simulation_infrastructure.metrics.catalog import CORE, COUNTS, Metric
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.records import (
    Block,
    Rows,
    ScenarioRecord,
    column_names,
    factor_columns,
)

# Written for those who read the rows directly. imbsim derives them from the counts again.
_DERIVED = [m for m in CORE.values() if m.needs == COUNTS and not m.arguments]


class DamagedError(Exception):
    """The file is not as it was written."""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def factor_types(scenarios: Iterable[ScenarioRecord], metrics: Sequence[Metric]) -> dict[str, str]:
    """A column has one type in every file, or the folder could not be read as one table."""
    types: dict[str, str] = {}
    for scenario in scenarios:
        for algorithm in scenario.algorithms:
            for name, value in factor_columns(scenario, algorithm, column_names(metrics)).items():
                is_number = types.get(name) != "string" and (value is None or _is_number(value))
                types[name] = "float64" if is_number else "string"
    return types


def encode(
    block: Block, scenario: ScenarioRecord, run_id: str, factors: Mapping[str, str]
) -> tuple[str, bytes]:
    """The file's name and content."""
    parts = list(block.rows.values())
    names = list(parts[0].columns)
    stacked = Rows(
        np.concatenate([part.replicates for part in parts]),
        {name: np.concatenate([part.columns[name] for part in parts]) for name in names},
    )
    owner = pa.array(np.arange(len(parts)).repeat(len(block.replicates)))
    by_name = {algorithm.name: algorithm for algorithm in scenario.algorithms}
    levels = [factor_columns(scenario, by_name[name], names) for name in block.rows]
    columns = {
        "scenario": pa.repeat(scenario.name, len(stacked)),
        "replicate": stacked.replicates,
        "algorithm": pa.array(list(block.rows)).take(owner),
        **{name: _levels(levels, name, kind).take(owner) for name, kind in factors.items()},
        **{metric.name: stacked.values(metric) for metric in _DERIVED},
        **stacked.columns,
        "error": _texts([part.errors for part in parts], block.replicates),
        "warnings": _texts(
            [{i: "\n".join(texts) for i, texts in part.warnings.items()} for part in parts],
            block.replicates,
        ),
    }
    about = {
        "run_id": run_id,
        "sample": block.sample,
        "used_global_random": block.used_global_random,
    }
    sink = pa.BufferOutputStream()
    parquet.write_table(
        pa.table(columns, metadata={"imbsim": json.dumps(about)}),
        sink,
        use_dictionary=["scenario", "algorithm", "error", "warnings", *factors],
        write_statistics=False,
    )
    content = sink.getvalue().to_pybytes()
    stem = f"{_digest(scenario.name.encode())[:8]}-{block.replicates.start:010}"
    return f"{stem}-{_digest(content)}.parquet", content


def _levels(levels: list[dict[str, object]], name: str, kind: str) -> pa.Array:
    values = [level.get(name) for level in levels]
    if kind == "string":
        return pa.array([None if value is None else str(value) for value in values], kind)
    return pa.array([float(value or 0) if _is_number(value) else None for value in values], kind)


def _texts(parts: list[dict[int, str]], replicates: range) -> pa.Array:
    if not any(parts):
        return pa.nulls(len(parts) * len(replicates), pa.string())
    return pa.array([part.get(i) for part in parts for i in replicates], pa.string())


def decode(path: Path, names: Sequence[str]) -> tuple[str, str, Block]:
    """The run's identifier, the scenario's name and the rows."""
    content = path.read_bytes()
    if not path.stem.endswith(_digest(content)):
        raise DamagedError
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = json.loads(file.schema_arrow.metadata[b"imbsim"])
        table = file.read(use_threads=False)
        if not set(names) <= set(table.column_names):
            return "", "", Block(range(0), {}, 0, [], False)
        owners = table["algorithm"].combine_chunks().dictionary_encode()
        replicates = table["replicate"].to_numpy().astype(np.int64)
        # Copied, so that the rest of the table can be freed.
        columns = {name: table[name].to_numpy().astype(np.float64) for name in names}
        rows = {}
        for index, name in enumerate(owners.dictionary.to_pylist()):
            (own,) = (owners.indices.to_numpy() == index).nonzero()
            heard = _sparse(table["warnings"], own, replicates)
            rows[name] = Rows(
                replicates[own],
                {name: column[own] for name, column in columns.items()},
                _sparse(table["error"], own, replicates),
                {i: tuple(text.split("\n")) for i, text in heard.items()},
            )
        sample = [[float(value) for value in row] for row in about["sample"]]
        block = Block(range(0), rows, 0, sample, bool(about["used_global_random"]))
        return about["run_id"], table["scenario"][0].as_py(), block
    except (pa.ArrowException, OSError, LookupError, TypeError, ValueError) as error:
        raise DamagedError from error


def _sparse(column: pa.ChunkedArray, own: Ints, replicates: Ints) -> dict[int, str]:
    if column.null_count == len(column):
        return {}
    texts = zip(replicates[own].tolist(), column.take(own).to_pylist(), strict=True)
    return {i: str(text) for i, text in texts if text is not None}
