"""Turning a RawTable into features and labels, with lines and warnings on how it was read."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dgps.datasets import limits
from dgps.datasets.columns.amounts import Amounts
from dgps.datasets.columns.cells import settle_decimals
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.doubts import doubts_about
from dgps.datasets.columns.encoding import indicator_names, numbers_with_gaps
from dgps.datasets.columns.features import Feature, FeatureReader, MixedColumnError
from dgps.datasets.columns.labels import Labels, read_labels
from dgps.datasets.columns.roles import with_roles
from dgps.datasets.columns.schema import Schema
from dgps.datasets.formats.raw_table import Column, RawTable
from dgps.datasets.formats.slipped_rows import with_slipped_rows
from dgps.datasets.labelled import LabelledTable
from dgps.datasets.options import Options, as_list
from simulation_infrastructure.common.errors import (
    InputError,
    counted,
    first_few,
    no_effect,
    option,
)

MOST_LISTED = 50


def interpret(name: str, table: RawTable, options: Options) -> LabelledTable:
    table.check_has_rows()
    table.assign_markers(options.missing)
    dropped = {table.find(wanted, option("drop")) for wanted in options.drop}
    kept = {table.find(wanted, option("keep")) for wanted in options.keep}
    for wanted in options.categorical:
        kept.add(coded := table.find(wanted, option("categorical")))
        coded.is_category = True
    roles = role_columns(table, options)
    if weight := weight_column(table, options):
        if weight in kept or weight in roles.values():
            raise InputError(
                f"{weight} holds the weights, so it cannot also be a feature, the groups or the "
                f"time. Give that column only to {option('sample_weight')}."
            )
        roles["sample_weight"] = weight
    dropped |= set(roles.values())
    columns = [
        column for column in table.columns if column not in dropped and not column.is_padding
    ]
    if not columns:
        raise InputError(f"no column is left to read. Give fewer columns to {option('drop')}.")
    label = table.target or columns[-1]
    if options.target is not None:
        label = table.find(options.target, option("target"))
    for role, column in roles.items():
        if column is label:
            raise InputError(f"{label} is the target. Give another column to {option(role)}.")
    if label in dropped:
        raise InputError(f"{label} is the target, so {option('drop')} cannot leave it out.")
    _set_date_formats(table, options, label)
    if label.flaw:
        raise InputError(label.flaw)
    warnings = table.warnings
    warnings += [column.flaw for column in columns if column.flaw]
    labels, features = _read_columns(table, columns, label, kept, options)
    rows, y, about_labels, target, weights = labels
    if not features:
        raise InputError(" ".join(["the table has no feature besides the target.", *warnings[:5]]))
    limits.check_encoded(len(y), [(feature.width, str(feature.column)) for feature in features])
    warnings += doubts_about(features, rows, y, target.names, options)
    names = _distinct_names([feature.column for feature in features])
    header = tuple(column.name for column in table.columns)
    dataset = LabelledTable(
        name=name,
        features=np.column_stack([feature.values for feature in features]),
        is_category=tuple(feature.kind == "categorical" for feature in features),
        y=y,
        understood=(f"Read as: {', '.join(table.parsed)}", *_described(features), *about_labels),
        warnings=tuple(warnings),
        columns=names,
        schema=Schema(header, _conventions(features), names, target, options.impute == "indicator"),
        categories=tuple(feature.categories for feature in features),
        sample_weight=weights,
        unlabelled=tuple(np.delete(np.arange(len(label.cells)), rows).tolist()),
    )
    if options.impute == "indicator":
        dataset = _with_indicators(dataset)
    return with_roles(dataset, table, roles, options)


def _with_indicators(dataset: LabelledTable) -> LabelledTable:
    indicated = numbers_with_gaps(dataset.features, np.array(dataset.is_category))
    if not indicated:
        unused = no_effect("impute", "here: no numeric feature has a missing value.")
        return replace(dataset, warnings=(*dataset.warnings, unused))
    names = first_few(indicator_names(dataset.columns, indicated), MOST_LISTED)
    line = f"Indicators of missing values, for each model that gets imputed values: {names}"
    return replace(dataset, indicated=indicated, understood=(*dataset.understood, line))


def _set_date_formats(table: RawTable, options: Options, label: Column) -> None:
    coded = {table.find(name, option("categorical")): "categorical" for name in options.categorical}
    if options.groups is not None and options.groups != options.time:
        coded[table.find(options.groups, option("groups"))] = "groups"
    coded[label] = "target"
    for name, _, form in (text.rpartition("=") for text in options.date_format):
        column = table.find(name, option("date_format"))
        if column in coded:
            raise InputError(
                f"{column} is read as categories, because it is the column of "
                f"{option(coded[column])}. Leave that column out of {option('date_format')}."
            )
        if column is weight_column(table, options):
            raise InputError(
                f"{column} holds the weights. Leave that column out of {option('date_format')}."
            )
        if column.date_format not in (None, form):
            raise InputError(f"{option('date_format')} gives {column} two formats. Give one.")
        column.date_format = form


def _read_columns(
    table: RawTable, columns: list[Column], label: Column, kept: set[Column], options: Options
) -> tuple[Labels, list[Feature]]:
    """Read the target and the features. One error names all the columns that are refused."""
    problems = settle_decimals(table, columns, options.decimal)
    labels, positive = None, as_list("positive", options.positive)
    weights = weights_of(table, weight_column(table, options), options)
    try:
        labels = read_labels(
            label, positive, options.missing, table.warnings, weights, options.multiclass
        )
    except InputError as error:
        problems.setdefault(label, str(error))
    rows, y = (labels.rows, labels.y) if labels else (np.arange(len(label.cells)), None)
    reader = FeatureReader(rows, y, options.missing, options.date_order, table.warnings)
    features, mixed = [], []
    for column in columns:
        if column is label or column in problems:
            continue
        try:
            if feature := reader.read(column, column in kept):
                features.append(feature)
        except InputError as error:
            problems[column] = str(error)
            if isinstance(error, MixedColumnError):
                mixed.append(column.name_or_number)
    if problems or labels is None:
        raise with_slipped_rows(_refusal(list(problems.values()), mixed), table)
    return labels, features


def _refusal(problems: list[str], mixed: list[str | int]) -> InputError:
    if len(problems) == 1:
        return InputError(problems[0])
    lines = [f"{len(problems):,} columns cannot be read as they are."]
    lines += [f"- {problem}" for problem in problems[:MOST_LISTED]]
    if len(problems) > MOST_LISTED:
        lines.append(f"- and {len(problems) - MOST_LISTED:,} more.")
    if mixed:
        lines.append(f"If the numbers with words are codes, give {option('categorical', mixed)}")
    return InputError("\n".join(lines))


def _conventions(features: list[Feature]) -> tuple[Convention, ...]:
    """Return how each feature was read.

    A column of whole numbers takes the decimal mark that the file's other columns agree on.
    """
    texts = [f.column for f in features if f.kind == "numeric" and f.column.typed is None]
    marks = {column.decimal for column in texts} - {None}
    shared = marks.pop() if len(marks) == 1 else None
    return tuple(
        replace(f.convention, decimal=f.column.decimal or shared)
        if f.kind == "numeric"
        else f.convention
        for f in features
    )


def _distinct_names(columns: list[Column]) -> tuple[str, ...]:
    uses = Counter(column.name for column in columns)
    return tuple(
        c.name if c.name and uses[c.name] == 1 else f"{c.name}#{c.number}" for c in columns
    )


def _described(features: list[Feature]) -> list[str]:
    kinds = Counter(feature.kind for feature in features)
    gaps = [n for feature in features if (n := int(np.isnan(feature.values).sum()))]
    return [
        f"{counted(len(features[0].values), 'row')}, {counted(len(features), 'feature')}: "
        + ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()),
        "Missing values: "
        + (f"{sum(gaps):,}, in {counted(len(gaps), 'column')}" if gaps else "none"),
        *(note for feature in features for note in feature.notes),
    ]


def weight_column(table: RawTable, options: Options) -> Column | None:
    if options.sample_weight is None:
        return table.weights
    if table.weights:
        raise InputError(
            "the rows of this ARFF file already end in weights in braces. Remove those weights, or "
            f"leave out {option('sample_weight')}."
        )
    return table.find(options.sample_weight, option("sample_weight"))


def weights_of(table: RawTable, column: Column | None, options: Options) -> Amounts | None:
    if column is None:
        return None
    return Amounts.read(table, column, options.missing, options.decimal, "weight")


def role_columns(table: RawTable, options: Options) -> dict[str, Column]:
    asked = {"groups": options.groups, "time": options.time}
    return {r: table.find(name, option(r)) for r, name in asked.items() if name is not None}
