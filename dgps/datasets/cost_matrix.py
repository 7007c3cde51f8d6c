"""A table of costs, with a row for each true class and a column for each decision."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from dgps.datasets.columns.cells import read_values, settle_decimals
from dgps.datasets.columns.labels import Target
from dgps.datasets.formats.frames_and_workbooks import read_frame
from dgps.datasets.formats.raw_table import Column, RawTable, shown
from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, first_few, listed, option
from simulation_infrastructure.numerics import Floats

_LAYOUT = "The first column must name the true classes, and the header must name the decisions."


def with_cost_table(dataset: LabelledTable, table: RawTable, decimal: str | None) -> LabelledTable:
    """Return the dataset with the cost matrix that `table` holds.

    `decimal` is the data's decimal mark. It settles a cost, such as 1,234, that has two readings.
    """
    assert dataset.schema is not None
    target = dataset.schema.target
    columns = [column for column in table.columns if not column.is_padding]
    if not columns or not len(columns[0].cells):
        raise InputError(f"the table has no costs. {_LAYOUT}")
    truths, columns = _row_labels(columns, target)
    row_order = _class_positions(truths, "row", target)
    column_order = _class_positions([column.name for column in columns], "column", target)
    costs = _numbers(table, columns, truths, decimal)[np.ix_(row_order, column_order)]
    names = [shown(str(name)) for name in target.names]
    warnings = [*(table.warnings if columns[0].typed is None else ()), *_check_costs(costs, names)]
    truth, decision = np.unravel_index(costs.argmax(), costs.shape)
    line = (
        f"Costs: from {costs.min():,.7g} to {costs.max():,.7g}. The highest cost is for "
        f"deciding {names[decision]} when the true class is {names[truth]}"
    )
    return replace(
        dataset.with_cost_matrix(costs),
        understood=(*dataset.understood, line),
        warnings=(*dataset.warnings, *(f"Costs: {warning}" for warning in warnings)),
    )


def _row_labels(columns: list[Column], target: Target) -> tuple[list[str], list[Column]]:
    """Return the rows' true classes, and the columns that hold the costs.

    The classes are in the first column, or in the index of a data frame.
    """
    first, is_decision = columns[0], _class_of(columns[0].name, target) is not None
    if first.typed is not None:
        index = first.typed.index
        is_square = first.holds_numbers and len(columns) == len(index)
        if is_decision or is_square or not pd.api.types.is_integer_dtype(index):
            labels = read_frame(pd.DataFrame({"label": list(index)})).columns[0]
            return labels.cells.to_pylist(), columns
    if is_decision and len(columns) <= len(target.names):
        raise InputError(
            f"the first column is the decision {shown(first.name)}, so the rows have no labels. "
            f"{_LAYOUT}"
        )
    return first.cells.to_pylist(), columns[1:]


def _class_of(label: str, target: Target) -> int | None:
    """Return the number of the class that a label names, or None if it names no class.

    The label may be spelt in any way that the target's own cells may.
    """
    names = [str(name) for name in target.names]
    if label in names:
        return names.index(label)
    if target.merges_labels:
        return None
    try:
        (number,) = target.read(Column(1, "", pa.array([label], pa.string())), any_flag=True)
    except InputError:
        return None
    return None if np.isnan(number) else int(number)


def _class_positions(labels: list[str], kind: str, target: Target) -> list[int]:
    """Return, for each class, the position of its row or column. `kind` says which of the two."""
    names, places = [shown(str(name)) for name in target.names], dict[int, int]()
    for place, label in enumerate(labels):
        where = f"{kind} {place + 1} of the costs"
        if (number := _class_of(label, target)) is None:
            found = f"is headed {shown(label)}, which is not a class" if label else "has no label"
            fix = _LAYOUT
            if target.merges_labels:
                fix = f"To keep every class of the target, give {option('multiclass', True)}."
            raise InputError(f"{where} {found}. The classes are {listed(names)}. {fix}")
        if number in places:
            raise InputError(
                f"{where} is headed {shown(label)}, and {kind} {places[number] + 1} is for that "
                f"class too. Give each class one {kind}."
            )
        places[number] = place
    if lacking := [name for number, name in enumerate(names) if number not in places]:
        raise InputError(
            f"the table has no {kind} for class {listed(lacking, 'or')}. Give each class a row and "
            f"a column. {_LAYOUT}"
        )
    return [places[number] for number in range(len(names))]


def _numbers(
    table: RawTable, columns: list[Column], truths: list[str], decimal: str | None
) -> Floats:
    if flaw := next((column.flaw for column in columns if column.flaw), ""):
        raise InputError(flaw)
    problems = settle_decimals(table, columns, None)
    if problems and decimal is None:
        raise InputError(next(iter(problems.values())))
    for column in columns:
        column.decimal = column.decimal or decimal
    costs = np.column_stack([read_values(column, []).numbers for column in columns])
    for row, place in np.argwhere(~np.isfinite(costs)).tolist():
        cell = columns[place].cells[row].as_py()
        raise InputError(
            f"the cell in row {shown(truths[row])} and column {shown(columns[place].name)} "
            f"{f'holds {shown(cell)}' if cell else 'is empty'}. Give a finite number, with 0 for "
            "a decision that costs nothing."
        )
    return costs


def _check_costs(costs: Floats, names: list[str]) -> list[str]:
    """Return a warning if some error costs less than the right decision.

    With two classes such a matrix is refused. So is a matrix that leaves nothing to decide.
    """
    regrets = costs - np.diag(costs)[:, None]
    if not regrets.any():
        raise InputError(
            "every decision costs the same. Give each error a higher cost than the right decision."
        )
    cheap = [f"row {names[k]} and column {names[j]}" for k, j in np.argwhere(regrets < 0)]
    if not cheap:
        return []
    doubt = (
        f"an error costs less than the right decision in {first_few(cheap, 3, '; ')}. If the "
        "numbers are gains, give them a minus sign."
    )
    if len(names) == 2:  # No cut of the posterior would have the least cost.
        raise InputError(doubt)
    return [doubt]
