"""Reading the columns of a table that a cost names, as cost(fn=amount) names `amount`."""

from dataclasses import replace

import numpy as np

from dgps.datasets.columns.amounts import Amounts
from dgps.datasets.columns.cells import units_of
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.leaks import find_leaks, zeros_tell_the_class
from dgps.datasets.columns.source import Source
from dgps.datasets.formats.raw_table import Column
from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, located, option
from simulation_infrastructure.numerics import Floats, Ints


def with_cost_column(table: LabelledTable, source: Source, name: str) -> LabelledTable:
    assert table.schema is not None
    if table.n_classes > 2:
        raise InputError(
            f"a cost for each row, from {name!r}, is defined for two classes, but the target has "
            f"{table.n_classes}. Give a cost matrix to {option('costs')}, and use the metric cost "
            "with no arguments."
        )
    column, options = source.table.find(name, "In quotes, an argument of cost(...)"), source.options
    if column.number == table.schema.target.convention.number:
        raise InputError(
            f"{column} is the target, so it cannot be a cost. Name a column that is known before "
            "the outcome."
        )
    if column.date_format:
        raise InputError(f"{column} holds dates, so it cannot be a cost. Name a column of amounts.")
    training, tested = np.split(table.positions, [table.test_start or len(table.y)])
    amounts = Amounts.read(source.table, column, options.missing, options.decimal, "cost")
    costs = amounts.of(training)
    _check_no_leak(column, costs, table.y[: len(costs)])
    convention = replace(
        Convention.of(column, "numeric", options.missing),
        units=units_of(*amounts.values),
        takes_durations=column.holds_durations,
    )
    schema = replace(table.schema, costs=(*table.schema.costs, (name, convention)))
    if source.test:
        with located(option("test")):
            later = schema.read_costs(source.test, tested - table.test_offset)[name]
        costs = np.concatenate([costs, later])
    return replace(table, schema=schema, amounts={**table.amounts, name: costs})


def _check_no_leak(column: Column, costs: Floats, y: Ints) -> None:
    """Refuse a column of costs that gives the label away.

    A row's cut depends on its cost, so such a column would make even a constant model look good.
    """
    if zeros_tell_the_class(costs, y):
        negatives, positives = (np.mean(costs[y == label] == 0) for label in (0, 1))
        evidence = (
            f"the column is 0 in {negatives:.1%} of the negatives and {positives:.1%} of the "
            "positives"
        )
    elif leak := next(find_leaks([costs], [False], y), None):
        evidence = (
            f"the column alone tells the class of {len(y) - leak.errors:,} of the {len(y):,} rows"
        )
    else:
        return
    raise InputError(
        f"{column} cannot be a cost, because it gives the label away: {evidence}. A row's cut "
        "depends on its cost, so the cost must be known before the outcome. Name a column such as "
        "the amount at stake, and not the loss that followed."
    )
