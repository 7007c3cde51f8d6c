"""A folder of tables: which of its files are read, and what the user is told about them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeGuard

import numpy as np

from dgps.datasets.columns.doubts import EasyClassWarning
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.cross_validation import CrossValidation
from simulation_infrastructure.common.errors import InputError, first_few, listed
from simulation_infrastructure.common.progress import Progress
from simulation_infrastructure.reporting.document import Table
from simulation_infrastructure.reporting.markup import markdown_table

_DOCUMENT = re.compile(r"(readme|licen[cs]e|copying)(\..*|-\w+)?", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = re.compile(rf"(?<!\w)(?:{_QUOTED}|\d+(?:[,.]\d+)*)")
_COLUMN = re.compile(rf"column (?:{_QUOTED}|\d+)")
_MOST_SKIPPED, _MOST_COLUMNS = 10, 5


def holds_folder(data: object) -> bool:
    return any(map(_is_folder, _items(data)))


def with_folders_listed(data: object, progress: Progress) -> list[object]:
    """The data, with each folder replaced by the tables in it."""
    return [
        source
        for item in _items(data)
        for source in (
            _tables_in(Path(item).expanduser(), progress) if _is_folder(item) else [item]
        )
    ]


def _items(data: object) -> Iterable[object]:
    return data if isinstance(data, (list, tuple)) else [data]


def _is_folder(item: object) -> TypeGuard[str | Path]:
    return isinstance(item, str | os.PathLike) and os.path.isdir(os.path.expanduser(item))


def _tables_in(folder: Path, progress: Progress) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}.") from error
    skipped = dict.fromkeys(p for p in paths if p.is_dir() or _DOCUMENT.fullmatch(p.name))
    if len(skipped) == len(paths):
        raise InputError(
            f"the folder {folder} holds no table. Folders inside it are not searched, so give "
            "the folder that holds the files themselves."
        )
    if skipped:
        names = (path.name + "/" * path.is_dir() for path in skipped)
        progress.explain(f"{folder}: Skipped {first_few(names, _MOST_SKIPPED)}")
    return [path for path in paths if path not in skipped]


def introduce_together(tables: Mapping[str, CrossValidation], progress: Progress) -> None:
    """Print one table of the datasets, and one line for each kind of remark about them."""
    progress.explain_table(
        "These are the datasets. To see in full how one is read, run compare on its file alone.",
        markdown_table(_overview({name: table.dataset for name, table in tables.items()})),
    )
    for line in _gathered((name, line) for name, t in tables.items() for line in t.opening_lines()):
        progress.explain(line)
    warnings = [
        (n, line) for n, t in tables.items() for line in (*t.dataset.warnings, *t.warnings())
    ]
    if easy := [pair for pair in warnings if isinstance(pair[1], EasyClassWarning)]:
        progress.explain(
            f"One column alone separates some class from the others in {_places(easy)}."
        )
    for line in _gathered(pair for pair in warnings if not isinstance(pair[1], EasyClassWarning)):
        progress.warn(line)


def _overview(datasets: Mapping[str, LabelledTable]) -> Table:
    """Tabulate the datasets. The imbalance ratio is the largest class's size over the smallest."""
    header = ["dataset", "rows", "features", "classes", "imbalance ratio"]
    has_positive = any(dataset.n_classes == 2 for dataset in datasets.values())
    rows = []
    for name, dataset in datasets.items():
        counts = np.unique_counts(dataset.y).counts
        sizes = len(dataset.y), len(dataset.columns), dataset.n_classes
        row = [name, *(f"{size:,}" for size in sizes), f"{counts.max() / counts.min():.2f}"]
        positive = dataset.classes(counts).names[1] if dataset.n_classes == 2 else "-"
        rows.append(row + [positive] * has_positive)
    return Table(header + ["positive class"] * has_positive, rows)


def _gathered(remarks: Iterable[tuple[str, str]]) -> Iterator[str]:
    """One line for each kind of remark: the first in full, and then where else it applies."""
    by_kind = defaultdict(list)
    for name, line in remarks:
        by_kind[_kind(line)].append((name, line))
    for (name, line), *others in by_kind.values():
        rest = f". Likewise in {_places(others)}" if others else ""
        yield f"{name}: {line.removesuffix('.')}{rest}."


def _kind(line: str) -> str:
    """The first sentence without its names, numbers and plurals, which vary with the table."""
    sentence = _VALUE.sub("#", line).partition(". ")[0]
    return re.sub(r"#((, | and | or )#)*( more)?|e?s\b", "", sentence)


def _places(remarks: Iterable[tuple[str, str]]) -> str:
    """List the tables and columns of the remarks, as in "iris (column 3, column 4) and wine"."""
    columns: dict[str, list[str]] = defaultdict(list)
    for name, line in remarks:
        columns[name] += _COLUMN.findall(line)
    return listed(
        f"{name} ({first_few(dict.fromkeys(own), _MOST_COLUMNS)})" if own else name
        for name, own in columns.items()
    )
