"""Warnings about features that were read, but that may make the scores wrong."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from dgps.datasets.columns.features import Feature
from dgps.datasets.columns.gaps import find_sentinels, gaps_tell_the_class
from dgps.datasets.columns.identifiers import are_whole, may_name_owners, may_name_sources
from dgps.datasets.columns.leaks import Leak, comes_in_stretches, find_leaks, for_any_class
from dgps.datasets.formats.raw_table import shown
from dgps.datasets.options import Options
from simulation_infrastructure.common.errors import counted, first_few, option
from simulation_infrastructure.numerics import Ints

MOST_NAMED = 5


class EasyClassWarning(str):
    """A column tells only some of many classes. This also happens in clean tables, such as iris."""


def doubts_about(
    features: list[Feature], rows: Ints, y: Ints, names: tuple[object, ...], options: Options
) -> Iterator[str]:
    """Yield the warnings about the features. `rows` are the positions of the labelled rows."""
    is_category = [feature.kind == "categorical" for feature in features]
    leaks = defaultdict(list)
    for leak in find_leaks([feature.values for feature in features], is_category, y):
        leaks[leak.feature].append(leak)
    with_telling_gaps = []
    for number, feature in enumerate(features):
        if number in leaks:
            yield _given_away(feature, leaks[number], names, len(y))
        if is_category[number]:
            if options.groups is None:
                yield from _shared_names(feature, y, len(features))
            continue
        if number not in leaks:
            yield from _serial_numbers(feature, y, len(features))
            if options.impute is None and for_any_class(
                gaps_tell_the_class, feature.values, y, len(features)
            ):
                with_telling_gaps.append(str(feature.column))
        if feature.kind == "date" and options.time is not None:
            yield _date_under_time(feature)
        yield from _leading_zeros(feature)
        yield from _sentinels(feature, rows)
    if with_telling_gaps:
        yield (
            f"One class has far more missing values in {first_few(with_telling_gaps, MOST_NAMED)}, "
            "and filling in the median hides that difference. If values will be missing in the "
            f"same way when you predict, give {option('impute', 'indicator')}."
        )


def _option_for(name: str, feature: Feature) -> str:
    return option(name, feature.column.name_or_number)


def _given_away(feature: Feature, leaks: list[Leak], names: tuple[object, ...], n_rows: int) -> str:
    told = "the class of"
    if len(names) > 2:
        classes = first_few((shown(str(names[leak.label])) for leak in leaks), MOST_NAMED)
        told = f"{'each of ' * (len(leaks) > 1)}{classes} from the other classes in"
    right = n_rows - max(leak.errors for leak in leaks)
    warning = (
        f"The label is given away by {feature.column}: that column alone tells {told} "
        f"{right:,} of the {n_rows:,} rows. If the column is known only after "
        f"the outcome, or is an identifier, give {_option_for('drop', feature)}."
    )
    return EasyClassWarning(warning) if len(names) > max(2, len(leaks)) else warning


def _serial_numbers(feature: Feature, y: Ints, n_columns: int) -> Iterator[str]:
    if not are_whole(feature.values):
        return
    if for_any_class(comes_in_stretches, feature.values, y, n_columns):
        yield (
            f"The values of {feature.column} hardly repeat, and rows with neighbouring values tend "
            "to have the same class. If the column is a serial number or a time stamp, a model "
            "learns the order of the rows, and the scores are too good. In that case, give "
            f"{_option_for('drop', feature)}."
        )
    elif may_name_owners(feature.values, y):
        yield (
            f"Rows that share a value of {feature.column} nearly always share their class. If the "
            "column is an identifier, such as a customer number, the scores are too good. In that "
            f"case, give {_option_for('groups', feature)} or {_option_for('drop', feature)}."
        )


def _date_under_time(feature: Feature) -> str:
    return (
        f"The dates in {feature.column} are a feature. If they move on with the time, as a date of "
        "discharge does, the test rows have dates that the model never saw, and its predictions "
        f"drift. In that case, give {_option_for('drop', feature)}."
    )


def _shared_names(feature: Feature, y: Ints, n_columns: int) -> Iterator[str]:
    names = feature.categories
    if not feature.column.is_category and may_name_sources(names, feature.values, y, n_columns):
        yield (
            f"Each of the {len(names):,} values of {feature.column}, such as {shown(names[0])}, "
            "is shared by a few rows. If those rows come from one file, person or site, and you "
            "will predict for new ones, the scores are too good. In that case, give "
            f"{_option_for('groups', feature)}. To confirm that the column is a feature, give "
            f"{_option_for('categorical', feature)}."
        )


def _leading_zeros(feature: Feature) -> Iterator[str]:
    column = feature.column
    if feature.kind != "numeric" or column.holds_numbers:
        return
    padded = column.cells.filter(pc.match_substring_regex(column.cells, "^0[0-9]"))
    if codes := set(pc.unique(padded).to_pylist()) - set(feature.convention.missing):
        yield (
            f"Took {column} as numbers, although {shown(min(codes))} has a leading zero. If its "
            f"values are codes, give {_option_for('categorical', feature)}."
        )


def _sentinels(feature: Feature, rows: Ints) -> Iterator[str]:
    column = feature.column
    for value, count in find_sentinels(feature.values).items():
        text = column.cells[rows[np.argmax(feature.values == value)]].as_py()
        marking = option("missing", f"{column.name_or_number}={text}")
        yield (
            f"{shown(text)} in {column} ({counted(count, 'cell')}) stands apart from the other "
            f"values. If it stands for a missing value, give {marking}."
        )
