"""The results of replicates, by algorithm: rows of numbers, and kept predictions."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from simulation_infrastructure.common.classes import TWO_CLASSES, Classes
from simulation_infrastructure.metrics.cases import Cases, Confusion
from simulation_infrastructure.metrics.metric import COUNTS, ConfusionMetric, Metric
from simulation_infrastructure.metrics.operating_points import Cuts
from simulation_infrastructure.numerics import Bools, Floats, Ints

DATASET_COLUMNS = ("n_training", "train_prevalence", "test_prevalence")
COUNT_COLUMNS = ("tp", "fp", "fn", "tn")


def column_names(metrics: Sequence[Metric]) -> tuple[str, ...]:
    """Return the columns that a row stores. Metrics of the counts are derived when needed."""
    measured = dict.fromkeys(metric.column for metric in metrics if metric.needs != COUNTS)
    return (*DATASET_COLUMNS, *COUNT_COLUMNS, *measured)


def chosen_column(taken: Collection[str]) -> str:
    """Return the column name for `Rows.chosen`: "chosen", unless another column has it."""
    return "chosen-by-tuning" if "chosen" in taken else "chosen"


def kept_classes(numbers: Ints, n_classes: int) -> Bools:
    """Convert class numbers to the small type in which `Kept` holds them."""
    return numbers.astype(bool if n_classes == 2 else np.int16)


def count_columns(confusion: Confusion) -> dict[str, Floats]:
    """Return tp, fp, fn and tn. With more than two classes they are NaN: see `Rows.cells`."""
    if confusion.n_classes > 2:
        return {name: np.full(confusion.cells.shape[2:], math.nan) for name in COUNT_COLUMNS}
    (tn, fp), (fn, tp) = confusion.cells
    return dict(zip(COUNT_COLUMNS, (tp, fp, fn, tn), strict=True))


@dataclass
class Rows:
    """One algorithm's results in one scenario, in order of replicate. A failure gives NaN."""

    replicates: Ints
    columns: dict[str, Floats]
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, tuple[str, ...]] = field(default_factory=dict)
    retry: set[int] = field(default_factory=set)
    """The replicates that failed because of the machine. A resumed run tries them again."""
    cells: Floats | None = None
    """With more than two classes, the counts by replicate, true class and decision."""
    classes: Classes = TWO_CLASSES
    """The scenario's classes. A file does not hold them, so whoever reads one sets them."""
    chosen: dict[int, str] = field(default_factory=dict)
    """The arguments that tuning chose, as a line of JSON for each fold."""

    def __len__(self) -> int:
        return len(self.replicates)

    def values(self, metric: Metric) -> Floats:
        if not isinstance(metric, ConfusionMetric):
            return self.columns[metric.column]
        if len(self.classes) > 2 and metric.for_more_classes:
            return np.full(len(self), math.nan)
        return metric.on(self.classes).of(self.confusion())

    def confusion(self) -> Confusion:
        if self.cells is not None:
            return Confusion(np.moveaxis(self.cells, 0, -1))
        return Confusion.of_two_classes(*(self.columns[name] for name in COUNT_COLUMNS))

    def take(self, chosen: Bools | Ints) -> "Rows":
        replicates = self.replicates[chosen]
        kept = set(replicates.tolist()) if self.errors or self.warnings or self.chosen else set()
        return Rows(
            replicates,
            {name: column[chosen] for name, column in self.columns.items()},
            {i: self.errors[i] for i in sorted(self.errors) if i in kept},
            {i: self.warnings[i] for i in sorted(self.warnings) if i in kept},
            self.retry & kept,
            None if self.cells is None else self.cells[chosen],
            self.classes,
            {i: self.chosen[i] for i in sorted(self.chosen) if i in kept},
        )

    def only(self, names: Iterable[str]) -> "Rows":
        return replace(self, columns={name: self.columns[name] for name in names})

    def without(self, replicates: Collection[int]) -> "Rows":
        return self.take(~np.isin(self.replicates, list(replicates))) if replicates else self

    def first(self, count: int) -> "Rows":
        """Return the rows of the replicates that are numbered below `count`."""
        is_within = not len(self) or self.replicates[-1] < count
        return self if is_within else self.take(self.replicates < count)

    def agrees_with(self, other: "Rows") -> bool:
        """Whether the rows are equal up to rounding. Times are not compared."""
        pairs = [
            (c, other.columns[name]) for name, c in self.columns.items() if name != "fit_seconds"
        ]
        pairs.append((self.confusion().cells, other.confusion().cells))
        return all(np.allclose(*pair, rtol=1e-6, atol=1e-9, equal_nan=True) for pair in pairs)

    @staticmethod
    def merge(
        parts: Sequence["Rows"], names: Sequence[str], classes: Classes = TWO_CLASSES
    ) -> "Rows":
        """Join rows, keeping each replicate once. A result replaces a row marked `retry`."""
        if failed := {i for part in parts for i in part.retry}:
            settled = {i for p in parts for i in failed & set(p.replicates.tolist()) - p.retry}
            parts = [part.without(part.retry & settled) for part in parts]
        merged = Rows(
            np.concatenate([np.empty(0, np.int64), *(part.replicates for part in parts)]),
            {name: np.concatenate([[], *(part.columns[name] for part in parts)]) for name in names},
            {i: error for part in parts for i, error in part.errors.items()},
            {i: texts for part in parts for i, texts in part.warnings.items()},
            {i for part in parts for i in part.retry},
            classes=classes,
            chosen={i: text for part in parts for i, text in part.chosen.items()},
        )
        if (size := len(classes)) > 2:
            cells = (part.cells for part in parts if part.cells is not None)
            merged.cells = np.concatenate([np.empty((0, size, size)), *cells])
        if np.all(merged.replicates[1:] > merged.replicates[:-1]):
            return merged
        return merged.take(np.unique(merged.replicates, return_index=True)[1])


class Kept(NamedTuple):
    """One algorithm's test predictions on one replicate, over all of its folds."""

    row: Ints
    y: Bools
    label: Bools
    """With over two classes, `label` and `y` hold class numbers, and `p` has a column per class."""
    p: Floats
    """The posterior of class 1, or else its score. NaN where the algorithm gave neither."""
    weight: Floats | None = None
    amounts: Mapping[str, Floats] = {}
    """The columns of the user's table that costs read, by name."""

    @staticmethod
    def joined(parts: Sequence["Kept"]) -> "Kept":
        arrays = (np.concatenate([part[i] for part in parts]) for i in range(4))
        weights = [part.weight for part in parts if part.weight is not None]
        names = set(parts[0].amounts).intersection(*(part.amounts for part in parts))
        amounts = {n: np.concatenate([part.amounts[n] for part in parts]) for n in sorted(names)}
        return Kept._make([*arrays, np.concatenate(weights) if weights else None, amounts])

    @property
    def n_classes(self) -> int:
        return 2 if self.p.ndim == 1 else self.p.shape[1]

    def one_class(self, k: int) -> "Kept":
        """Return two-class predictions, with class `k` as class 1 and all the others as class 0."""
        p = self.p[:, k] if self.n_classes > 2 else self.p if k else 1 - self.p
        return self._replace(y=self.y == k, label=self.label == k, p=p)

    @property
    def cases(self) -> Cases:
        """The test rows as a stack of one test set, which is not divided into folds."""
        weights = None if self.weight is None else self.weight[None]
        amounts = {name: values[None] for name, values in self.amounts.items()}
        return Cases(
            self.y[None].astype(np.int64), weights, amounts=amounts, n_classes=self.n_classes
        )

    @property
    def confusion(self) -> Confusion:
        return Confusion(Confusion.of(self.cases, self.label[None].astype(np.int64)).cells[..., 0])

    @property
    def cuts(self) -> Cuts:
        return Cuts.of(self.y.astype(np.int64), self.p, self.weight)

    def take(self, rows: Ints | slice) -> "Kept":
        weight = None if self.weight is None else self.weight[rows]
        amounts = {name: values[rows] for name, values in self.amounts.items()}
        return Kept(self.row[rows], self.y[rows], self.label[rows], self.p[rows], weight, amounts)


KeptByReplicate = dict[int, Kept]


@dataclass
class Block:
    """The rows of consecutive replicates of one scenario, by algorithm."""

    replicates: range
    rows: dict[str, Rows]
    seconds: float
    sample: list[list[float]]
    used_global_random: bool
    """Whether something drew from a global random generator that imbsim had not seeded."""
    kept: dict[str, KeptByReplicate] = field(default_factory=dict, kw_only=True)


STRAY_RANDOMNESS = (
    "Something drew from a global random generator (np.random or random) without a seed, "
    "so these results may not be reproducible. Draw from np.random.default_rng(random_state)."
)
