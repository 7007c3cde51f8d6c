"""Missing values and categories in a column of text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets.numerals import parse_numbers
from dgps.datasets.table import Cells, Column, folded
from simulation_infrastructure.numerics import Floats

SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!")
MISSING = ("", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "<null>", "#n/a")
# In a column of words these are often real categories.
MISSING_AMONG_NUMBERS = ("none", "missing", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}")


class Values(NamedTuple):
    cells: Cells
    """Null where missing."""
    numbers: Floats
    """NaN where missing or not a number."""


class Categories(NamedTuple):
    codes: Floats
    keys: list[str]
    spellings: list[list[str]]


def is_missing(text: str) -> bool:
    return text.lower() in MISSING + SPREADSHEET_ERRORS + MISSING_AMONG_NUMBERS


def among(cells: Cells, markers: Iterable[str]) -> Cells:
    return pc.is_in(pc.utf8_lower(cells), pa.array([m.lower() for m in markers], pa.string()))


def read_values(column: Column, missing: list[str]) -> Values:
    absent = among(column.cells, [*MISSING, *SPREADSHEET_ERRORS, *missing])
    cells = pc.if_else(absent, None, column.cells)
    numbers = parse_numbers(cells, column.decimal)
    if missing:
        # So that -999 also marks -999.0.
        marked = np.isin(numbers, parse_numbers(pa.array(missing), column.decimal))
        cells, numbers[marked] = pc.if_else(marked, None, cells), np.nan
    return Values(cells, numbers)


def category_key(text: str, number: float) -> str:
    """The same for every way of writing one category."""
    # Long codes differ in digits that a float does not hold.
    if abs(number) < 2**53:
        return repr(float(number) + 0.0)
    return folded(text).removesuffix(".")


def read_categories(values: Values) -> Categories:
    """Numbered in sorted order, so that neither the format nor the spelling matters."""
    encoded = values.cells.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    indices = encoded.indices.fill_null(-1).to_numpy()
    numbers = np.full(len(texts) + 1, np.nan)
    numbers[indices] = values.numbers
    keys = list(map(category_key, texts, numbers))
    order = dict(zip(keys, np.where(np.abs(numbers) < 2**53, numbers, np.inf), strict=False))
    code = {key: i for i, key in enumerate(sorted(order, key=lambda key: (order[key], key)))}
    spellings: list[list[str]] = [[] for _ in code]
    for text, key in zip(texts, keys, strict=True):
        spellings[code[key]].append(text)
    return Categories(np.array([*map(code.get, keys), np.nan])[indices], list(code), spellings)
