"""Cross-validation of a table, which takes the place of a DGP in a scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dgps.datasets.labelled import LabelledTable, encode_fold, own_frame
from dgps.datasets.splits.feasibility import unsupported_classes
from dgps.datasets.splits.folds import OwnSplitter, are_same, folds_of
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.designs import Design, Splitting, TableSplit
from simulation_infrastructure.common.errors import InputError, check_integer, counted
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Split, Supplies, built_in
from simulation_infrastructure.routing.facts import RowFacts
from simulation_infrastructure.routing.row_folds import Fold

if TYPE_CHECKING:
    import pandas as pd


@built_in
@dataclass(eq=False)
class CrossValidation:
    """The splits of a table. A replicate is one pass over the folds that its seed gives.

    The folds come from the user's splitter, or follow the table's test file, times or groups. With
    none of these, the folds are those of scikit-learn's StratifiedKFold, shuffled.
    """

    dataset: LabelledTable
    folds: int = 10
    splitter: OwnSplitter | None = None

    def __post_init__(self) -> None:
        if self._splitting() not in ("test", "splitter"):
            check_integer("folds", self.folds, 2, len(self.dataset.y))

    def __repr__(self) -> str:
        return f"{self._in_words} on {self.dataset!r}"

    @property
    def _in_words(self) -> str:
        apart = ", with no group on both sides," * (self.dataset.groups is not None)
        if self.dataset.gap:
            apart = f"{apart.removesuffix(',')}, with a gap of {self.dataset.gap},"
        return {
            "": f"Stratified {self.folds}-fold cross-validation",
            "groups": f"{self.folds}-fold cross-validation by group",
            "time": f"Forward chaining over {self.folds} test periods{apart}",
            "test": f"One split into the training file and the test file{apart}",
            "splitter": f"{counted(self.folds, 'split')} by {self.splitter}{apart}",
        }[self._splitting()]

    def opening_lines(self) -> list[str]:
        """Return the lines that describe the split. Plain stratified folds need none."""
        if not self._splitting():
            return []
        y, folds = self.dataset.y, self._folds(0)
        sizes = [len(fold.rows(len(y))[0]) for fold in folds]
        trained = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
        tested = y[np.unique(np.concatenate([fold.test for fold in folds]))]
        lines = [f"Split: {self._in_words.removesuffix(',')}"]
        if self._repeats_alike():
            positives = f", {tested.sum():,} of them positive" * (self.dataset.n_classes == 2)
            lines.append(f"Rows: {trained} train, and {len(tested):,} are tested{positives}")
        return lines

    def warnings(self) -> list[str]:
        """Return the warnings about classes that these splits cannot score."""
        return (
            unsupported_classes(self.dataset, self._folds(0)) if self.dataset.n_classes > 2 else []
        )

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def n_train_samples(self) -> int:
        if self._splitting() == "splitter":
            return len(self.dataset.y)  # An upper bound, which avoids making the splits.
        if self.dataset.test_start is not None:
            return self.dataset.test_start
        return len(self.dataset.y) * (self.folds - 1) // self.folds

    @property
    def n_features(self) -> int:
        """Roughly the number of features after one-hot encoding."""
        codes = self.dataset.features[:, list(self.dataset.is_category)]
        n_columns = len(self.dataset.is_category) + len(self.dataset.indicated)
        return n_columns + int(np.fmax.reduce(codes, initial=0).sum())

    @property
    def weights(self) -> tuple[float, ...]:
        """The classes' shares in the rows that the final model gets, so without a test file."""
        rows = np.arange(self.dataset.test_start or len(self.dataset.y))
        weights = self.dataset.facts(rows).sample_weight
        y, others = self.dataset.y[rows], range(1, self.dataset.n_classes)
        shares = [float(np.average(y == k, weights=weights)) for k in others]
        return 1 - sum(shares), *shares

    def _classes(self) -> Classes:
        return self.dataset.classes(self.weights)

    def _design(self) -> Design:
        is_weighted, alike = self.dataset.sample_weight is not None, self._repeats_alike()
        return TableSplit(
            self.folds,
            self._splitting(),
            repeats_alike=alike,
            is_weighted=is_weighted,
            gap=self.dataset.gap,
        )

    def _dataset(self, seed: int, fold: int) -> tuple[Split, Supplies]:
        y, (train, test) = self.dataset.y, self._rows(seed, fold)
        X_train, X_test, groups = encode_fold(self.dataset, train, test)
        return (X_train, X_test, y[train], y[test]), {"category_columns": groups}

    def _columns(self) -> dict[str, bool]:
        return dict(zip(self.dataset.columns, self.dataset.is_category, strict=True))

    def _facts(self, seed: int, fold: int) -> tuple[RowFacts, RowFacts]:
        train, test = self._rows(seed, fold)
        return self.dataset.training_facts(train), self.dataset.facts(test)

    def _test_labels(self, seed: int, fold: int) -> Ints:
        return self.dataset.y[self._folds(seed)[fold].test]

    def _number_labels(self, labels: Sequence[object]) -> list[int] | None:
        return self.dataset.number_labels(labels)

    def _merged_classes(self) -> str:
        return self.dataset.merged_classes

    def _frames(self, seed: int, fold: int, raw: bool) -> "tuple[pd.DataFrame, pd.DataFrame]":
        import pandas as pd

        table, (train, test) = self.dataset, self._rows(seed, fold)
        if raw:
            return own_frame(table, train), own_frame(table, test)
        (X_train, X_test, _), names = encode_fold(table, train, test), table.scaled_columns
        return pd.DataFrame(X_train, columns=names), pd.DataFrame(X_test, columns=names)

    def _splitting(self) -> Splitting:
        if self.splitter is not None:
            return "splitter"
        if self.dataset.test_start is not None:
            return "test"
        if self.dataset.times is not None:
            return "time"
        return "" if self.dataset.groups is None else "groups"

    def _test_rows(self, seed: int, fold: int) -> Ints:
        """Return the test rows' positions in the user's table. A test file counts from 0 again."""
        return self.dataset.positions[self._rows(seed, fold)[1]] - self.dataset.test_offset

    def _repeats_alike(self) -> bool:
        return bool(self._splitting()) and all(
            are_same(self._folds(0), self._folds(seed)) for seed in (1, 2, 3)
        )

    def _rows(self, seed: int, fold: int) -> tuple[Ints, Ints]:
        folds = self._folds(seed)
        if len(folds) != self.folds:
            raise InputError(
                f"{self.splitter} gave {counted(self.folds, 'split')} at first, and then "
                f"{len(folds):,}. Every repeat needs the same number of splits, so give the "
                "splitter a fixed random_state."
            )
        return folds[fold].rows(len(self.dataset.y))

    def _folds(self, seed: int) -> list[Fold]:
        return folds_of(self.dataset, self.folds, self.splitter, seed)
