"""A separate test table, put under the training table. Nothing is learnt from it."""

from dataclasses import replace

import numpy as np

from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.raw_table import RawTable, shown
from dgps.datasets.formats.slipped_rows import with_slipped_rows
from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, counted
from simulation_infrastructure.numerics import Floats, Ints


def with_test_rows(training: LabelledTable, schema: Schema, table: RawTable) -> LabelledTable:
    if not table.columns or not len(table.columns[0].cells):
        raise InputError("it has no rows of data.")
    try:
        features, labels = schema.read(table), schema.read_labels(table)
    except InputError as error:
        raise with_slipped_rows(error, table) from None
    unlabelled = np.flatnonzero(np.isnan(labels))
    features, y = np.delete(features, unlabelled, 0), np.delete(labels, unlabelled).astype(np.int64)
    if not len(y):
        raise InputError("none of its rows has a label, so nothing can be scored. Add the labels.")
    warnings = list(table.warnings)
    if len(unlabelled):
        warnings.append(f"Left out {counted(len(unlabelled), 'row')} with no label.")
    for name, is_category, values in zip(
        schema.names, training.is_category, features.T, strict=True
    ):
        if np.isnan(values).all():
            warnings.append(f"All the values of {shown(name)} are missing.")
        elif is_category and (unseen := int(np.sum(values == UNSEEN_CODE))):
            warnings.append(
                f"{shown(name)} has a category that training lacks in {counted(unseen, 'row')}."
            )
    known = set(_as_bytes(training.features, training.y))
    if copies := sum(row in known for row in _as_bytes(features, y)):
        warnings.append(
            f"{counted(copies, 'row')} of its {len(y):,} can be found in the training table too, "
            "with the same features and label. If they are the same cases, the scores are "
            "too good: remove them from one of the two."
        )
    size = f"{counted(len(y), 'row')}, {y.sum():,} positive ({y.mean():.1%})"
    before = len(training.y) + len(training.unlabelled)
    return replace(
        training,
        features=np.vstack([training.features, features]),
        y=np.concatenate([training.y, y]),
        understood=(
            *training.understood,
            f"Test table: {size}. Read as: {', '.join(table.parsed)}",
        ),
        warnings=(*training.warnings, *(f"Test table: {warning}" for warning in warnings)),
        test_start=len(training.y),
        test_offset=before,
        unlabelled=(*training.unlabelled, *(before + unlabelled).tolist()),
    )


def _as_bytes(features: Floats, y: Ints) -> list[bytes]:
    # Adding zero makes -0.0 the same as 0.0.
    return [
        row.tobytes() for row in np.column_stack([np.nan_to_num(features, nan=np.inf), y]) + 0.0
    ]
