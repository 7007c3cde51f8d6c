"""A table after it has been read, and the encoding of its rows for one fold."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dgps.datasets.columns.encoding import MISSING_CODE, Encoding, indicator_names
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.errors import InputError
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.protocols import COST_DETAIL
from simulation_infrastructure.routing.facts import RowFacts

if TYPE_CHECKING:
    import pandas as pd

    from dgps.datasets.columns.schema import Schema
    from dgps.datasets.columns.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class LabelledTable:
    """A table's features, and each row's class, numbered from 0.

    Attributes:
        name: The table's name in the results.
        features: A row for each case. NaN is a missing value, and categories are numbered from 0.
        is_category: Whether each feature holds categories.
        y: The class of each row.
        columns: The name of each feature.
        categories: For each feature, the text of each category.
        schema: Reads new rows in the same way as these rows were read.
        understood: Lines that tell the user how the file was read.
        warnings: What was left out or assumed.
        reader: The `module:function` that reads the table again. None for a data frame.
        arguments: The arguments of `reader`, which are plain values or lists.
        groups: Each row's group, numbered from 0. No split divides a group.
        times: Each row's place among the distinct times, from 0. Only earlier rows train.
        test_start: The first row of a separate test file, whose rows come last.
        test_offset: With a test file, the number of rows in the training file, labelled or not.
        unlabelled: The positions in the user's table of the rows with no label or a weight of 0.
        sample_weight: How many cases each row stands for.
        amounts: The columns that costs read, under the names that the costs give them.
        indicated: The features that get a 0/1 column for whether their value is missing.
        gap: The least time between a training row and a test row, in words. Empty for none.
        horizons: With a gap, how many of the distinct times are early enough to train for each row.
        source: The cells that were read. They are not pickled, so workers never get them.
    """

    name: str
    features: Floats
    is_category: tuple[bool, ...]
    y: Ints
    understood: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    reader: str | None = None
    arguments: Mapping[str, object] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()
    schema: "Schema | None" = None
    groups: Ints | None = None
    times: Ints | None = None
    test_start: int | None = None
    test_offset: int = 0
    unlabelled: tuple[int, ...] = ()
    sample_weight: Floats | None = None
    amounts: Mapping[str, Floats] = field(default_factory=dict)
    indicated: tuple[int, ...] = ()
    gap: str = ""
    horizons: Ints | None = None
    source: "Source | None" = None

    def __repr__(self) -> str:
        size = f"{len(self.y):,} rows, {len(self.is_category):,} features"
        return " ".join([f"{self.name} ({'; '.join(self.understood) or size})", *self.warnings])

    def __deepcopy__(self, _: object) -> Self:
        """Share the table. It never changes, and a copy for every replicate would be slow."""
        return self

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"source": None}

    def values_of(self, column: str | int, asker: str = "values_of") -> "pd.Series[Any]":
        """Return any column of the user's table, with one value for each row of `y`, or NA.

        Args:
            column: A name, or a number from 1. It need not be a feature.
            asker: The option that an error about an unknown column names.
        """
        return self._source_of(column).values(str(column), self.positions, asker)

    def with_costs(self, columns: Iterable[str]) -> "LabelledTable":
        """Return the table with these columns checked and added to its `amounts`."""
        from dgps.datasets.costs import with_cost_column

        table = self
        for name in sorted(set(columns) - set(self.amounts)):
            table = with_cost_column(table, self._source_of(name), name)
        return table

    def with_cost_matrix(self, costs: Iterable[Iterable[float]]) -> "LabelledTable":
        """Return the table with a cost matrix, whose rows are the true classes."""
        assert self.schema is not None
        target = replace(self.schema.target, costs=tuple(tuple(map(float, row)) for row in costs))
        return replace(self, schema=replace(self.schema, target=target))

    @property
    def cost_matrix(self) -> tuple[tuple[float, ...], ...] | None:
        return self.schema.target.costs if self.schema else None

    @property
    def n_classes(self) -> int:
        return (
            len(self.schema.target.names) if self.schema else max(2, int(self.y.max(initial=0)) + 1)
        )

    def classes(self, shares: Iterable[float]) -> Classes:
        return self.schema.target.classes(shares) if self.schema else Classes.numbered(shares)

    def _source_of(self, column: str | int) -> "Source":
        if self.source is None:
            raise InputError(
                f"{self.name} is not a table of your own, so it has no column {column!r}. Only a "
                "table that you give to compare has columns that can be named."
            )
        return self.source

    @property
    def scaled_columns(self) -> list[str]:
        """The names of the encoded columns, in a table that has no categories."""
        return [*self.columns, *indicator_names(self.columns, self.indicated)]

    @cached_property
    def positions(self) -> Ints:
        """Each row's position in the user's table, from 0."""
        return np.delete(np.arange(len(self.y) + len(self.unlabelled)), list(self.unlabelled))

    def facts(self, rows: Ints) -> RowFacts:
        """Return the weights, groups, times and costs of these rows. The weights are not scaled."""
        amounts = self.amounts or None
        return RowFacts(self.sample_weight, self.groups, self.times, amounts, self.horizons).take(
            rows
        )

    def training_facts(self, rows: Ints) -> RowFacts:
        """Return `facts` with the weights scaled to a mean of 1, so their unit changes no fit."""
        return self.facts(rows).with_mean_weight_1()

    def number_labels(self, labels: Sequence[object]) -> list[int] | None:
        """Return the class number of each label, or None if the target lacks any of the labels."""
        import pandas as pd

        from dgps.datasets.formats.frames_and_workbooks import read_frame

        if self.schema is None:
            return None
        try:
            classes = self.schema.target.read(read_frame(pd.DataFrame({"y": labels})).columns[0])
        except InputError:
            return None
        return None if np.isnan(classes).any() else classes.astype(int).tolist()

    @property
    def merged_classes(self) -> str:
        """A caption's sentence on which labels count as one class. Empty if none were merged."""
        if self.schema is None or not self.schema.target.merges_labels:
            return ""
        target = self.schema.target
        labels = [repr(texts[0]) for texts in target.convention.spellings]
        others = len(labels) + target.blank_is_class - len(target.positive)
        rest = f"the other {others} classes together" if others > 1 else "the rest"
        return f"Class 1 is {' or '.join(labels[i] for i in target.positive)}, against {rest}."

    @cached_property
    def _sha256(self) -> str:
        digest = hashlib.sha256(bytes(self.is_category))
        digest.update(np.nan_to_num(self.features, nan=np.inf).astype("<f8").tobytes())
        digest.update(self.y.astype("<i8").tobytes())
        parts = {"g": self.groups, "t": self.times, "s": self.test_start, "h": self.horizons}
        for name, part in parts.items():
            if part is not None:
                digest.update(name.encode() + np.asarray(part, "<i8").tobytes())
        if self.indicated:
            digest.update(b"i" + np.asarray(self.indicated, "<i8").tobytes())
        if self.sample_weight is not None:
            digest.update(b"w" + self.sample_weight.astype("<f8").tobytes())
        return digest.hexdigest()

    def _specification(self) -> dict[str, object]:
        """Return what a stored run keeps, to notice changed data and to read the table again."""
        content: dict[str, object] = {"sha256": self._sha256}
        if self.cost_matrix:
            content["costs"] = [list(row) for row in self.cost_matrix]
        if self.reader is None:
            return {"opaque": "a data frame", **content}
        return {"call": self.reader, "arguments": dict(self.arguments), **content}

    def _details(self) -> dict[str, str]:
        """Hash what results can depend on besides the numbers. Messages quote the keys."""
        skipped = [row for row in self.unlabelled if row < self.positions[-1]]
        details = {
            "column names": self.columns,
            "category names": self.categories,
            "class labels": self.schema and [str(name) for name in self.schema.target.names],
            "row positions": [self.test_offset, skipped],
            **{COST_DETAIL + name: costs.tolist() for name, costs in self.amounts.items()},
        }
        return {
            name: hashlib.sha256(json.dumps(detail).encode()).hexdigest()[:16]
            for name, detail in details.items()
        }


def own_frame(dataset: LabelledTable, rows: Ints) -> "pd.DataFrame":
    """Return these rows as a data frame, not encoded, and with the categories' own names."""
    return as_frame(dataset.features[rows], dataset.columns, dataset.categories)


def as_frame(
    features: Floats, names: Sequence[str], categories: Sequence[Sequence[str]]
) -> "pd.DataFrame":
    """Turn features into a data frame. A category that the training table lacks becomes NaN."""
    import pandas as pd

    def column(values: Floats, texts: Sequence[str]) -> object:
        codes = np.fmax(values, MISSING_CODE).astype(int).tolist()
        return pd.Categorical.from_codes(codes, pd.Index(as_typed(texts))) if texts else values

    columns = map(column, features.T, categories)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def as_typed(texts: Sequence[str]) -> list[Any]:
    """Convert the texts to booleans or to whole numbers, if all of them are of that type.

    A model can then pass such a column through without encoding it.
    """
    if {text.lower() for text in texts} <= {"true", "false"}:
        return [text.lower() == "true" for text in texts]
    return (
        [*map(int, texts)] if all(re.fullmatch("0|-?[1-9][0-9]*", t) for t in texts) else [*texts]
    )


def encode_fold(
    dataset: LabelledTable, train: Ints, test: Ints
) -> tuple[Floats, Floats, tuple[tuple[int, int], ...]]:
    """Impute, scale and one-hot encode, learning from the training rows alone.

    Args:
        dataset: The whole table.
        train: The numbers of the fold's training rows.
        test: The numbers of its test rows.

    Returns:
        X_train, X_test, and the (start, stop) columns of each one-hot group.
    """
    rows = dataset.features[np.concatenate([train, test])]
    has_gaps = np.asarray(np.isnan(rows).any(axis=0))
    is_category = np.array(dataset.is_category)
    encoding = Encoding.learn(rows[: len(train)], is_category, has_gaps, dataset.indicated)
    X = encoding.apply(rows)
    return X[: len(train)], X[len(train) :], encoding.category_columns
