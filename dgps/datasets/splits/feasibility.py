"""Whether a table can be split as asked, found out before any work."""

from typing import cast

import numpy as np

from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.folds import OwnSplitter, are_same, check_apart, folds_of
from simulation_infrastructure.common.errors import InputError, check_integer, counted, option
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Params, Splitter, offers
from simulation_infrastructure.routing.row_folds import Fold

DEFAULT_FOLDS = 10
_CLASSES = {1: "positive", 0: "negative"}


def split_arguments(table: LabelledTable, folds: int | Splitter) -> Params:
    """Those of CrossValidation, beside the table."""
    if table.test_start is not None:
        _check_test_file(table, folds)
        return {"folds": 1}
    if offers(folds, Splitter):
        own = OwnSplitter(folds)
        return {"folds": _count_splits(table, own), "splitter": own}
    _check_count(table, cast(int, folds))
    return {"folds": folds}


def check_folds(folds: object) -> None:
    if isinstance(folds, type):
        raise InputError(f"folds takes a splitter, not its class. Give {folds.__name__}(...).")
    if not offers(folds, Splitter):
        check_integer("folds", folds, 2)


def _check_test_file(table: LabelledTable, folds: object) -> None:
    if folds != DEFAULT_FOLDS:
        raise InputError(f"{option('test')} makes one split, so leave out {option('folds')}.")
    train, test = np.split(np.arange(len(table.y)), [cast(int, table.test_start)])
    check_apart(table, train, test, f"the split by {option('test')}")
    if problem := _lack(table, folds_of(table, 1, None, 0)):
        raise InputError(f"{problem} Give files that each hold both classes.")


def _count_splits(table: LabelledTable, own: OwnSplitter) -> int:
    splits = own.folds(table, 0)
    if not splits:
        raise InputError(f"{own} gives no split. Give another splitter, or a number of folds.")
    if not are_same(splits, own.folds(table, 0)):
        raise InputError(
            f"{own} gives other splits each time, so no run could be repeated. Let it draw from "
            "an attribute random_state, which is given a seed if it is None."
        )
    if problem := _lack(table, folds_of(table, len(splits), own, 0)):
        raise InputError(f"with {own}, {problem} Give another splitter, or a number of folds.")
    return len(splits)


def _check_count(table: LabelledTable, folds: int) -> None:
    if table.times is not None:
        _check_periods(table, folds, len(np.unique(table.times)))
        return
    minority = min(int(table.y.sum()), int((1 - table.y).sum()))
    if table.groups is not None and minority > 1:
        _check_groups(table, folds, table.groups)
    elif minority < folds:
        fewer = f"Use {option('folds', minority)}, or choose" if minority > 1 else "Choose"
        raise InputError(
            f"the minority class has {minority} row(s), fewer than the {folds} folds. "
            f"{fewer} another class with {option('positive')} "
            f"or another column with {option('target')}."
        )


def _check_groups(table: LabelledTable, folds: int, groups: Ints) -> None:
    holders = {name: len(np.unique(groups[table.y == y])) for y, name in _CLASSES.items()}
    name, fewest = min(holders.items(), key=lambda item: item[1])
    if fewest < folds:
        fewer = f"Use {option('folds', fewest)}, or give" if fewest > 1 else "Give"
        raise InputError(
            f"the {name} rows are in {fewest:,} of {counted(len(np.unique(groups)), 'group')}, "
            f"fewer than the {folds} folds. {fewer} a finer column to {option('groups')}."
        )
    if problem := _lack(table, folds_of(table, folds, None, 0)):
        raise InputError(f"{problem} Give a finer column to {option('groups')}.")


def _check_periods(table: LabelledTable, folds: int, n_times: int) -> None:
    def lack(count: int) -> str:
        if count >= n_times:
            return (
                f"the rows have {counted(n_times, 'different time')}, and {count} folds need "
                f"{count + 1}, as the first period only trains."
            )
        return _lack(table, folds_of(table, count, None, 0))

    if not (problem := lack(folds)):
        return
    advice = f"Give another column to {option('time')}, or later rows to {option('test')}."
    if table.groups is not None and folds < n_times:
        problem += " The groups of a test period are left out of its training rows."
        advice = f"If the model will meet the same groups again, leave out {option('groups')}."
    # Trying a count costs folds times rows, so on a large table only small counts are tried.
    most = min(folds - 1, n_times - 1, max(DEFAULT_FOLDS, 100_000 // len(table.y)))
    fewer = next((n for n in range(most, 1, -1) if not lack(n)), None)
    raise InputError(f"{problem} " + (f"Use {option('folds', fewer)}." if fewer else advice))


def _lack(table: LabelledTable, folds: list[Fold]) -> str:
    """Why these folds cannot be fitted or scored, if they cannot."""
    for number, fold in enumerate(folds, 1):
        train, test = fold.rows(len(table.y))
        where = f"split {number:,} of {len(folds):,}" if folds[1:] else "the split"
        if not len(test):
            return f"{where} has no test row."
        if not 0 < table.y[train].sum() < len(train):
            lack = f"{where} trains on {_classes(table.y[train])}, and a fit needs both classes."
            if table.gap:
                lack += (
                    f" A gap of {table.gap} leaves rows out, so a shorter {option('gap')} may do."
                )
            return lack
    tested = table.y[np.unique(np.concatenate([fold.test for fold in folds]))]
    if not 0 < tested.sum() < len(tested):
        return f"the tests have {_classes(tested)} in all, and the scores need both classes."
    return ""


def _classes(y: Ints) -> str:
    return f"{y.sum():,} positive and {counted(int(len(y) - y.sum()), 'negative row')}"
