"""Checking that a table can be split as asked, before any model is fitted."""

from typing import cast

import numpy as np

from dgps.datasets.formats.raw_table import shown
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.splits.folds import OwnSplitter, are_same, check_apart, folds_of
from simulation_infrastructure.common.errors import (
    InputError,
    check_integer,
    counted,
    listed,
    option,
)
from simulation_infrastructure.numerics import Ints
from simulation_infrastructure.protocols import Params, Splitter, offers
from simulation_infrastructure.routing.row_folds import Fold

DEFAULT_FOLDS = 10
_CLASSES = {1: "positive", 0: "negative"}


def split_arguments(table: LabelledTable, folds: int | Splitter) -> Params:
    """Check the split, and return the arguments of CrossValidation other than the table."""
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
    if problem := _why_unusable(table, folds_of(table, 1, None, 0)):
        raise InputError(f"{problem} Give files that each hold {_needed_classes(table)}.")


def _count_splits(table: LabelledTable, own: OwnSplitter) -> int:
    splits = own.folds(table, 0)
    if not splits:
        raise InputError(f"{own} gives no split. Give another splitter, or a number of folds.")
    if not are_same(splits, own.folds(table, 0)):
        raise InputError(
            f"{own} gives different splits each time, so no run could be repeated. Make the "
            "splitter take its seed from an attribute named random_state. If that attribute is "
            "None, imbsim sets it."
        )
    if problem := _why_unusable(table, folds_of(table, len(splits), own, 0)):
        raise InputError(f"with {own}, {problem} Give another splitter, or a number of folds.")
    return len(splits)


def _check_count(table: LabelledTable, folds: int) -> None:
    if table.times is not None:
        _check_periods(table, folds, len(np.unique(table.times)))
        return
    if table.n_classes > 2:
        _check_many_classes(table, folds)
        return
    minority = min(int(table.y.sum()), int((1 - table.y).sum()))
    if table.groups is not None and minority > 1:
        _check_groups(table, folds, table.groups)
    elif minority < folds:
        fewer = f"Use {option('folds', minority)}, or choose" if minority > 1 else "Choose"
        keep_all = f" To keep every class, give {option('multiclass', True)}."
        raise InputError(
            f"the smaller class has {counted(minority, 'row')}, fewer than the {folds} folds. "
            f"{fewer} another class with {option('positive')} or another column with "
            f"{option('target')}.{keep_all if table.merged_classes else ''}"
        )


def _check_many_classes(table: LabelledTable, folds: int) -> None:
    """Require two classes that are large enough for every fold. The others may be of any size."""
    units = np.arange(len(table.y)) if table.groups is None else table.groups
    sizes = sorted(len(np.unique(units[table.y == k])) for k in range(table.n_classes))
    if (second := sizes[-2]) < folds:
        unit, name = ("row", "target") if table.groups is None else ("group", "groups")
        fewer = f"Use {option('folds', second)}, or give" if second > 1 else "Give"
        raise InputError(
            f"the second largest class has {counted(second, unit)}, fewer than the {folds} folds. "
            f"{fewer} another column to {option(name)}."
        )
    if table.groups is not None and (
        problem := _why_unusable(table, folds_of(table, folds, None, 0))
    ):
        raise InputError(f"{problem} Give a column with more groups to {option('groups')}.")


def _check_groups(table: LabelledTable, folds: int, groups: Ints) -> None:
    holders = {name: len(np.unique(groups[table.y == y])) for y, name in _CLASSES.items()}
    name, fewest = min(holders.items(), key=lambda item: item[1])
    if fewest < folds:
        fewer = f"Use {option('folds', fewest)}, or give" if fewest > 1 else "Give"
        raise InputError(
            f"the {name} rows are in {fewest:,} of {counted(len(np.unique(groups)), 'group')}, "
            f"fewer than the {folds} folds. {fewer} a column with more groups to "
            f"{option('groups')}."
        )
    if problem := _why_unusable(table, folds_of(table, folds, None, 0)):
        raise InputError(f"{problem} Give a column with more groups to {option('groups')}.")


def _check_periods(table: LabelledTable, folds: int, n_times: int) -> None:
    def why_unusable(count: int) -> str:
        if count >= n_times:
            return (
                f"the rows have {counted(n_times, 'different time')}, and {count} folds need "
                f"{count + 1}, because the first period is used only for training."
            )
        return _why_unusable(table, folds_of(table, count, None, 0))

    if not (problem := why_unusable(folds)):
        return
    advice = (
        f"Give another column to {option('time')}, or give a table of later rows to "
        f"{option('test')}."
    )
    if table.groups is not None and folds < n_times:
        problem += " The groups of a test period are left out of its training rows."
        advice = f"If the model will meet the same groups again, leave out {option('groups')}."
    # Trying n folds takes time in proportion to n times the rows, so a large table tries only few.
    most = min(folds - 1, n_times - 1, max(DEFAULT_FOLDS, 100_000 // len(table.y)))
    fewer = next((n for n in range(most, 1, -1) if not why_unusable(n)), None)
    raise InputError(f"{problem} " + (f"Use {option('folds', fewer)}." if fewer else advice))


def _why_unusable(table: LabelledTable, folds: list[Fold]) -> str:
    """Say why these folds cannot be fitted or scored. The text is empty if they can be."""
    for number, fold in enumerate(folds, 1):
        train, test = fold.rows(len(table.y))
        where = f"split {number:,} of {len(folds):,}" if folds[1:] else "the split"
        if not len(test):
            return f"{where} has no test row."
        if _has_one_class(table.y[train]):
            sizes = _sizes(table, table.y[train])
            problem = f"{where} trains on {sizes}, and a fit needs {_needed_classes(table)}."
            if table.gap:
                problem += (
                    f" The gap of {table.gap} leaves some training rows out, so try a smaller "
                    f"{option('gap')}."
                )
            return problem
    tested = table.y[np.unique(np.concatenate([fold.test for fold in folds]))]
    if _has_one_class(tested):
        return (
            f"the test sets have {_sizes(table, tested)} in all, and the scores need "
            f"{_needed_classes(table)}."
        )
    return ""


def unsupported_classes(table: LabelledTable, folds: list[Fold]) -> list[str]:
    """Return warnings for classes that are never tested, or are tested but never trained on."""
    tested, learnt = set[int](), set[int]()
    for fold in folds:
        train, test = (set(np.unique(table.y[rows]).tolist()) for rows in fold.rows(len(table.y)))
        tested |= test
        learnt |= train & test
    found = []
    if untested := set(range(table.n_classes)) - tested:
        found.append(
            f"No test row is of class {_names(table, untested)}. So gm, am, imb and iloss are "
            "undefined, and a mean over the classes, such as f1, covers only the others."
        )
    if unlearnt := tested - learnt:
        found.append(
            f"No split both trains and tests on class {_names(table, unlearnt)}. Such a class "
            "has a recall of 0, so gm is 0 for every algorithm. Use the metric am or f1 instead."
        )
    return found


def _names(table: LabelledTable, numbers: set[int]) -> str:
    assert table.schema is not None
    return listed([shown(str(table.schema.target.names[k])) for k in sorted(numbers)], "or")


def _has_one_class(y: Ints) -> bool:
    return not len(y) or y.min() == y.max()


def _needed_classes(table: LabelledTable) -> str:
    return "both classes" if table.n_classes == 2 else "at least two classes"


def _sizes(table: LabelledTable, y: Ints) -> str:
    """Describe how many rows there are of each class, where `y` holds at most one class."""
    if table.n_classes > 2:
        return f"{counted(len(y), 'row')} of class {_names(table, {y[0]})}" if len(y) else "no rows"
    return f"{y.sum():,} positive and {counted(int(len(y) - y.sum()), 'negative row')}"
