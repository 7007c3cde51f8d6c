"""What the text in a column's cells stands for: a missing value, a category or a number.

Arrow converts the text to numbers. This module first settles what Arrow would guess or refuse: each
column's decimal mark, units, and accountants' signs such as (12) for -12.
"""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets.formats.raw_table import Cells, Column, RawTable, folded, shown
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.numerics import Floats

SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!")
MISSING = ("", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "<null>", "#n/a")
# These are missing only among numbers. In a column of words they are often real categories.
PERHAPS_ZERO = ("none", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
MISSING_AMONG_NUMBERS = (*PERHAPS_ZERO, "missing", ".")
QUOTED = re.compile(r"'(.+)'|\"(.+)\"|\u2018(.+)\u2019|\u201c(.+)\u201d")


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '\xa0][0-9]{{3}})+"
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[+-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = re.compile("|".join(PATTERNS.values()))
SIGN_AND_UNIT = re.compile(r"([+-]?)([$€£¥]?) ?([-+0-9.,' ]*[0-9])( ?[%$€£¥]| [^\W\d]{1,5}|)")


class Values(NamedTuple):
    cells: Cells
    """The texts, with null for a missing value."""
    numbers: Floats
    """The values, with NaN for a cell that is missing or is not a number."""


class Categories(NamedTuple):
    codes: Floats
    keys: list[str]
    spellings: list[list[str]]


def other_uses() -> str:
    """Return the advice for a column that cannot be read as the numbers or dates it resembles."""
    return f"give the column to {option('categorical')} or {option('drop')}"


def is_missing(text: str) -> bool:
    return text.lower() in MISSING + SPREADSHEET_ERRORS + MISSING_AMONG_NUMBERS


def among(cells: Cells, markers: Iterable[str]) -> Cells:
    return pc.is_in(pc.utf8_lower(cells), pa.array([m.lower() for m in markers], pa.string()))


def read_values(column: Column, missing: list[str]) -> Values:
    if column.misfit and (column.declared or not column.is_category):
        raise InputError(column.misfit)
    usual = {*MISSING, *SPREADSHEET_ERRORS} - {text.lower() for text in column.declared if text}
    markers = [*missing, *column.missing]
    absent = among(column.cells, [*usual, *markers])
    cells = pc.if_else(absent, None, column.cells)
    numbers = parse_numbers(cells, column.decimal)
    _keep_typed_numbers(column, cells, numbers)
    if markers:
        # Markers are compared as numbers too, so that -999 also marks -999.0.
        marked = np.isin(numbers, parse_numbers(pa.array(markers), column.decimal))
        if column.is_category and not column.holds_numbers:
            forms = set(map(as_written, markers))
            marked[marked] = [as_written(t) in forms for t in cells.filter(marked).to_pylist()]
        cells, numbers[marked] = pc.if_else(marked, None, cells), np.nan
    return Values(cells, numbers)


def _keep_typed_numbers(column: Column, cells: Cells, numbers: Floats) -> None:
    """Where a frame mixes numbers with text, put the frame's own numbers into `numbers`.

    Only the text follows the column's decimal mark.
    """
    if column.typed is None or column.holds_numbers:
        return
    if not pd.api.types.infer_dtype(column.typed).startswith("mixed"):
        return
    for row, value in enumerate(column.typed):
        is_typed = isinstance(value, Real | Decimal) and not isinstance(value, bool)
        if is_typed and cells[row].is_valid:
            numbers[row] = float(str(value) if isinstance(value, int) else value)


def check_no_hashes(column: Column, values: Values) -> None:
    """Refuse cells of hash signs, which a spreadsheet shows for a number or date that is too wide.

    In a column of words they may be a real category.
    """
    is_hidden = pc.starts_with(values.cells, "##")
    if column.is_category or not is_hidden.true_count:
        return
    is_hidden = pc.match_substring_regex(values.cells, "^##+$")
    hashes, others = values.cells.filter(is_hidden), values.cells.filter(pc.invert(is_hidden))
    sample = others[:200].to_pylist()
    with_digits = sum(bool(re.search(r"\d", cell)) for cell in sample)
    if not len(hashes) or with_digits < len(sample) / 2:
        return
    marks = pc.unique(hashes).to_pylist()
    raise InputError(
        f"{column} has {shown(marks[0])} in {counted(len(hashes), 'cell')}, which a spreadsheet "
        "shows where a column is too narrow. Widen the column and save the file again, or read "
        f"those cells as missing with {option('missing', marks)}."
    )


def category_key(text: str, number: float) -> str:
    """Return a key that is the same for every way of writing one number or one word."""
    # Long codes differ in digits that a float does not hold.
    if abs(number) < 2**53:
        return repr(float(number) + 0.0)
    return folded(text).removesuffix(".")


def as_written(number: str) -> str:
    """Return the spelling that tells codes of equal value apart: 042 from 42, or 3.1 from 3.10.

    1.0 is still 1, because programs write whole numbers in both ways.
    """
    return re.sub(r"^[-+\N{MINUS SIGN}]|[.,]0*$", "", folded(unquoted(number)))


def unquoted(text: str) -> str:
    quoted = QUOTED.fullmatch(text)
    return "".join(quoted.groups("")).strip() if quoted else text


def _merge_quoted(texts: list[str], keys: list[str], numbers: Floats) -> None:
    """Give a quoted 'yes' the key of a plain yes, if the column has both spellings."""
    plain = {position: bare for position, t in enumerate(texts) if (bare := unquoted(t)) != t}
    values = parse_numbers(pa.array(plain.values(), pa.string()), ".")
    bare_keys = dict(zip(plain, map(category_key, plain.values(), values), strict=True))
    spellings = Counter({key: bare_keys.get(i, key) for i, key in enumerate(keys)}.values())
    for (position, key), value in zip(bare_keys.items(), values, strict=True):
        if spellings[key] > 1:
            keys[position], numbers[position] = key, value


def _separate_codes(texts: list[str], keys: list[str], numbers: Floats) -> None:
    """Give their own keys to codes that are equal as numbers but are written differently."""
    uses = Counter(keys)
    alike = [i for i, key in enumerate(keys) if uses[key] > 1 and abs(numbers[i]) < 2**53]
    forms = Counter(key for key, _ in {(keys[i], as_written(texts[i])) for i in alike})
    for i in alike:
        if forms[keys[i]] > 1:
            keys[i] += f" {as_written(texts[i])}"


def read_categories(values: Values, declared: tuple[str, ...]) -> Categories:
    """Number the categories in sorted order, so that file format and spelling do not matter."""
    encoded = values.cells.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    indices = encoded.indices.fill_null(-1).to_numpy()
    numbers = np.full(len(texts) + 1, np.nan)
    numbers[indices] = values.numbers
    keys = list(map(category_key, texts, numbers))
    if declared:
        uses = Counter(keys)
        keys = [f"{k} {text}" if uses[k] > 1 else k for k, text in zip(keys, texts, strict=True)]
    else:
        _merge_quoted(texts, keys, numbers)
        _separate_codes(texts, keys, numbers)
    order = dict(zip(keys, np.where(np.abs(numbers) < 2**53, numbers, np.inf), strict=False))
    code = {key: i for i, key in enumerate(sorted(order, key=lambda key: (order[key], key)))}
    spellings: list[list[str]] = [[] for _ in code]
    for text, key in zip(texts, keys, strict=True):
        spellings[code[key]].append(text)
    return Categories(np.array([*map(code.get, keys), np.nan])[indices], list(code), spellings)


def is_number(text: str) -> bool:
    return bool(NUMBER.match(text) or NUMBER.match(_number_and_unit(text)[0]))


def parse_numbers(cells: Cells, decimal: str | None) -> Floats:
    """Convert the cells to numbers, with NaN where a cell is null or is not a number."""
    mark = decimal or "."
    try:
        if mark == ".":
            return _floats(cells)
    except pa.ArrowInvalid:
        pass
    numbers = _parse_matching(cells, mark)
    left = np.isnan(numbers) & cells.is_valid().to_numpy(zero_copy_only=False)
    odd = cells.filter(left).dictionary_encode()
    if len(odd) and any(map(is_number, odd.dictionary[:1000].to_pylist())):
        texts, units = zip(*map(_number_and_unit, odd.dictionary.to_pylist()), strict=True)
        values = _parse_matching(pa.array(texts, pa.string()), mark)
        has_unit = np.array(units) != ""
        found = set(np.array(units)[has_unit & ~np.isnan(values)])
        # Amounts in different units cannot be compared, and 5% may mean 5 or 0.05.
        if len(found) > 1 or (found == {"%"} and np.nan_to_num(numbers).any()):
            values[has_unit] = np.nan
        numbers[left] = values[odd.indices.to_numpy()]
    return numbers


def units_of(cells: Cells, numbers: Floats) -> frozenset[str]:
    """Return the units, such as kg or %, of the cells that were read as numbers."""
    read = cells.filter(~np.isnan(numbers))
    marked = read.filter(pc.match_substring_regex(read, "[^-+0-9.,e]"))
    return frozenset(_number_and_unit(text)[1] for text in pc.unique(marked).to_pylist()) - {""}


def settle_decimals(
    table: RawTable, columns: Iterable[Column], decimal: str | None
) -> dict[Column, str]:
    """Set each column's decimal mark, from its own cells or else from the other columns.

    Returns an error message for each column whose mark could be either a point or a comma.
    """
    problems = {}
    undecided, marks = [], set()
    for column in columns:
        if column.decimal is None and not column.date_format:
            column.decimal, doubtful = (
                (decimal, None) if decimal else _decimal_evidence(column.cells)
            )
            if column.decimal:
                marks.add(column.decimal)
            elif doubtful and not column.is_category:
                undecided.append((column, doubtful))
    for column, cell in undecided:
        if len(marks) == 1:
            (column.decimal,) = marks
        elif "," in cell or table.delimiter == ";":
            problems[column] = (
                f"{shown(cell)} in {column} may have a decimal mark or a thousands separator. "
                f"Give {option('decimal', '.')} or {option('decimal', ',')} to name the decimal "
                "mark."
            )
    if "," in marks:
        table.parsed.append("decimal commas")
    return problems


def _decimal_evidence(cells: Cells) -> tuple[str | None, str | None]:
    """Return the decimal mark that the cells show, and a cell with two readings, such as 1,234.

    Either is None if the cells have none.
    """
    with_comma = cells.filter(pc.match_substring(cells, ","))
    sample = pc.unique(pa.concat_arrays([cells[:300], with_comma[:100]])).to_pylist()
    votes, doubtful = dict.fromkeys(PATTERNS, 0), None
    for cell in sample:
        if "." in cell or "," in cell:
            text = cell if NUMBER.match(cell) else _number_and_unit(cell)[0]
            fits = [mark for mark, pattern in PATTERNS.items() if re.match(pattern, text)]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits:
                doubtful = cell
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, doubtful


def _number_and_unit(text: str) -> tuple[str, str]:
    """Split a cell into a plainly written number and its unit: "($12)" gives "-12" and "$"."""
    text = folded(text).replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if parts := SIGN_AND_UNIT.fullmatch(text):
        return parts[1] + parts[3], parts[2] + parts[4].strip()
    return text, ""


def _parse_matching(cells: Cells, mark: str) -> Floats:
    cells = pc.if_else(pc.match_substring_regex(cells, PATTERNS[mark]), cells, None)
    cells = pc.replace_substring_regex(cells, r"[ '\xa0,]" if mark == "." else r"[ '\xa0.]", "")
    return _floats(pc.replace_substring(cells, ",", "."))


def _floats(cells: Cells) -> Floats:
    # A cast that fails is slow on many cells, so a few cells are tried first.
    cells[:20].cast(pa.float64())
    return np.array(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
