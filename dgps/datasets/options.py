"""The options for reading a table, checked and in the form that a stored run keeps."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from simulation_infrastructure.common.errors import (
    InputError,
    check_choice,
    check_flag,
    option,
)

Several = Iterable[str | int] | str | int


class Options(NamedTuple):
    """Those of `read_dataset`, as a stored run keeps them."""

    target: str | None
    positive: str | list[str] | None
    decimal: str | None
    missing: list[str]
    categorical: list[str]
    drop: list[str]
    keep: list[str]
    delimiter: str | None
    header: bool | None
    encoding: str | None
    sheet: str | None
    date_order: str | None
    groups: str | None
    time: str | None

    def check(self) -> None:
        texts = {
            "delimiter": self.delimiter,
            "decimal": self.decimal,
            "encoding": self.encoding,
            "date_order": self.date_order,
        }
        for name, value in texts.items():
            if not isinstance(value, str | None):
                raise InputError(f"{option(name)} takes text, got {value!r}.")
        if self.date_order is not None:
            check_choice(option("date_order"), self.date_order, ("dmy", "mdy"))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} takes '.' or ',', got {self.decimal!r}.")
        if self.header is not None:
            check_flag("header", self.header)


def as_text(name: str, value: object) -> str | None:
    # A tuple is the name of a column under several rows of headers.
    if pd.api.types.is_list_like(value) and not isinstance(value, tuple):
        raise InputError(
            f"{option(name)} takes a name or a number, not a value of type {type(value).__name__}."
        )
    return None if value is None else str(value)


def as_list(name: str, values: object) -> list[str]:
    if isinstance(values, Mapping) and name == "missing":
        raise InputError(f"{option(name)} takes markers for all columns alike, not a dict.")
    if isinstance(values, Iterable) and pd.api.types.is_list_like(values):
        return [str(as_text(name, value)) for value in values]
    return [] if values is None else [str(values)]


def as_texts(name: str, values: object) -> list[str]:
    return [text.strip() for text in as_list(name, values)]


def as_positive(value: object) -> str | list[str] | None:
    """One label is stored as itself, however it was given."""
    labels = sorted(set(as_list("positive", value)))
    if value is not None and not labels:
        raise InputError(f"{option('positive')} is empty. Name a class, or leave the option out.")
    return labels if labels[1:] else next(iter(labels), None)
