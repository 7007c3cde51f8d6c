"""Adding a separate test table below the training table. Nothing is learnt from the test rows."""

from dataclasses import replace

import numpy as np

from dgps.datasets.columns.amounts import Amounts, positive_share, zero_weights_note
from dgps.datasets.columns.encoding import UNSEEN_CODE
from dgps.datasets.columns.labels import class_sizes
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.raw_table import RawTable, shown
from dgps.datasets.formats.slipped_rows import with_slipped_rows
from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, counted
from simulation_infrastructure.numerics import Floats, Ints


def with_test_rows(
    training: LabelledTable, schema: Schema, table: RawTable, weights: Amounts | None
) -> LabelledTable:
    table.check_has_rows()
    try:
        features, labels = schema.read(table), schema.read_labels(table)
    except InputError as error:
        raise with_slipped_rows(error, table) from None
    is_void = np.zeros(len(labels), np.bool_) if weights is None else weights.values.numbers == 0
    unlabelled = np.flatnonzero(np.isnan(labels) | is_void)
    features, y = np.delete(features, unlabelled, 0), np.delete(labels, unlabelled).astype(np.int64)
    if not len(y):
        wanted = "a label and a weight above 0" if is_void.any() else "a label"
        raise InputError(f"no test row has {wanted}, so nothing can be scored. Add the labels.")
    warnings = list(table.warnings)
    if n_void := int(is_void.sum()):
        warnings.append(zero_weights_note(n_void))
    if len(unlabelled) > n_void:
        warnings.append(f"Left out {counted(len(unlabelled) - n_void, 'row')} with no label.")
    for name, is_category, values in zip(
        schema.names, training.is_category, features.T, strict=True
    ):
        if np.isnan(values).all():
            warnings.append(f"All the values of {shown(name)} are missing.")
        elif is_category and (unseen := int(np.sum(values == UNSEEN_CODE))):
            warnings.append(
                f"In {counted(unseen, 'row')}, {shown(name)} has a category that the training "
                "table lacks."
            )
    known = set(_as_bytes(training.features, training.y))
    if copies := sum(row in known for row in _as_bytes(features, y)):
        warnings.append(
            f"{copies:,} of the {counted(len(y), 'test row')} can be found in the training table "
            "too, with the same features and label. If these rows are the same cases, the scores "
            "are too good. Remove them from one of the two tables."
        )
    later, sample_weight = None, None
    if weights is not None or training.sample_weight is not None:
        rows = np.delete(np.arange(len(labels)), unlabelled)
        earlier = (
            np.ones(len(training.y)) if training.sample_weight is None else training.sample_weight
        )
        later = np.ones(len(y)) if weights is None else weights.of(rows)
        sample_weight = np.concatenate([earlier, later])
        if weights is None or training.sample_weight is None:
            warnings.append(
                "Only one of the two files has weights. Each row of the other file gets the "
                "weight 1."
            )
    size = f"{counted(len(y), 'row')}, {_classes_of(y, later, schema.target.names)}"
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
        sample_weight=sample_weight,
        unlabelled=(*training.unlabelled, *(before + unlabelled).tolist()),
    )


def _classes_of(y: Ints, weights: Floats | None, names: tuple[object, ...]) -> str:
    if len(names) > 2:
        return class_sizes([shown(str(name)) for name in names], y, weights)
    share = f"{y.mean():.1%}" if weights is None else positive_share(y, weights)
    return f"{y.sum():,} positive ({share})"


def _as_bytes(features: Floats, y: Ints) -> list[bytes]:
    # Adding zero makes -0.0 the same as 0.0.
    return [
        row.tobytes() for row in np.column_stack([np.nan_to_num(features, nan=np.inf), y]) + 0.0
    ]
