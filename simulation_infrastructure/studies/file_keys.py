"""The keys of a study file. To add a key, add a line to one of the Structs here.

A key that is declared as `Any` is checked by the code that also takes it from Python.
"""

import sys
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from simulation_infrastructure.common.errors import InputError, unknown
from simulation_infrastructure.planning.seeds import MOST_REPLICATES

Toml = dict[str, Any]
Keys = TypeVar("Keys", bound=Struct)

# The words after each type complete the message "<key> must be ...".
Text = Annotated[Annotated[str, Meta(pattern=r"\S")] | None, "some text in quotes"]
Table = Annotated[Toml, "a table, such as { name = ... }"]
Tables = Annotated[list[Toml], "tables, each under [[<key>]] with double brackets"]
MetricNames = Annotated[list[Any] | None, 'a list, such as ["gm", "iloss"]']
Folds = Annotated[Annotated[int, Meta(ge=2)] | None, "a whole number, at least 2"]
Replicates = Annotated[
    int, Meta(ge=1, le=MOST_REPLICATES), f"a whole number, from 1 to {MOST_REPLICATES:,}"
]
Seconds = Annotated[
    Annotated[float, Meta(gt=0, le=sys.float_info.max)] | None, "a number of seconds above 0"
]


class Settings(Struct):
    """The keys at the top of the file that every study uses."""

    name: Text = None
    aim: Text = None
    seed: Any = None
    engine: Any = "compiled"
    metrics: MetricNames = None
    baseline: Text = None
    margin: Any = None
    statistic: Text = None
    layout: Text = None
    keep_predictions: Any = None
    timeout: Seconds = None


class Algorithms(Struct):
    algorithms: Tables = []


class Simulation(Struct):
    replicates: Replicates = 1000
    test_on: Text = None
    points: Any = None
    dgps: Tables = []


class Comparison(Struct):
    goal: Text = None
    base: Any = None
    folds: Folds = None
    intervals: Text = None
    by: Text = None
    test: Text = None
    costs: Text = None


# `read_dataset` checks these, for a study file as for any other caller.
READING = (
    *("target", "positive", "drop", "keep", "categorical", "groups", "time", "impute"),
    *("delimiter", "decimal", "header", "encoding", "sheet", "date_order", "missing"),
    *("date_format", "sample_weight", "gap", "multiclass"),
)


class Entry(Struct):
    """A class and its arguments."""

    type: Any = None
    name: Text = None
    params: Table = {}
    grid: Table = {}


class DgpEntry(Entry):
    factors: Table = {}


class AlgorithmEntry(Entry):
    base: Any = None
    reference: Any = None
    tune: Any = None
    objective: Text = None


def names_in(*kinds: type[Struct]) -> list[str]:
    return [name for kind in kinds for name in kind.__struct_fields__]


def read_keys(table: Toml, kind: type[Keys]) -> Keys:
    """Read the keys that `kind` declares. Each is checked alone, to show a bad value."""
    given = [field for field in msgspec.structs.fields(kind) if field.name in table]
    for field in given:
        try:
            msgspec.convert(table[field.name], field.type)
        except msgspec.ValidationError:
            wanted = get_args(field.type)[-1].replace("<key>", field.name)
            raise InputError(f"{field.name} must be {wanted}, got {table[field.name]!r}.") from None
    return kind(**{field.name: table[field.name] for field in given})


def read_entry(table: Toml, kind: type[Keys]) -> Keys:
    """Like `read_keys`, but refuse any key that `kind` does not declare."""
    for key in table:
        if key not in names_in(kind):
            is_setting = key in names_in(Settings, Simulation)
            hint = "The arguments of a class go in params."
            if is_setting:
                hint += f" To set {key} for the whole study, put it at the top of the file."
            raise InputError(f"{unknown('key', key, names_in(kind))} {hint}")
    return read_keys(table, kind)
