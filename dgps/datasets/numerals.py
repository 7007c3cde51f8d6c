"""Numbers as people write them."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets.table import Cells, Column, Table, folded, shown
from simulation_infrastructure.errors import InputError
from simulation_infrastructure.numerics import Floats


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '\xa0][0-9]{{3}})+"
    digits = rf"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[+-]?(?:{digits}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = re.compile("|".join(PATTERNS.values()))
SIGN_AND_UNIT = re.compile(r"([+-]?)([$€£¥]?) ?([-+0-9.,' ]*[0-9])( ?[%$€£¥]| [^\W\d]{1,5}|)")


def is_number(text: str) -> bool:
    return bool(NUMBER.match(text) or NUMBER.match(_plain(text)[0]))


def parse_numbers(cells: Cells, decimal: str | None) -> Floats:
    """NaN where a cell is null or is not a number."""
    mark = decimal or "."
    try:
        if mark == ".":
            return _floats(cells)
    except pa.ArrowInvalid:
        pass
    numbers = _matching(cells, mark)
    left = np.isnan(numbers) & cells.is_valid().to_numpy(zero_copy_only=False)
    odd = cells.filter(left).dictionary_encode()
    if len(odd) and any(map(is_number, odd.dictionary[:1000].to_pylist())):
        texts, units = zip(*map(_plain, odd.dictionary.to_pylist()), strict=True)
        values = _matching(pa.array(texts, pa.string()), mark)
        has_unit = np.array(units) != ""
        found = set(np.array(units)[has_unit & ~np.isnan(values)])
        # Amounts in different units cannot be compared, and 5% may mean 5 or 0.05.
        if len(found) > 1 or (found == {"%"} and np.nan_to_num(numbers).any()):
            values[has_unit] = np.nan
        numbers[left] = values[odd.indices.to_numpy()]
    return numbers


def settle_decimals(table: Table, columns: Iterable[Column], decimal: str | None) -> None:
    """Give each column its decimal mark: by its own cells, or else by the other columns'."""
    undecided, marks = [], set()
    for column in columns:
        if column.decimal is None:
            column.decimal, doubtful = (decimal, None) if decimal else _evidence(column.cells)
            if column.decimal:
                marks.add(column.decimal)
            elif doubtful and not column.is_category:
                undecided.append((column, doubtful))
    for column, cell in undecided:
        if len(marks) == 1:
            (column.decimal,) = marks
        elif "," in cell or table.delimiter == ";":
            raise InputError(
                f"{shown(cell)} in {column} may have a decimal mark or a thousands separator. "
                'Give --decimal "." or --decimal ",".'
            )
    if "," in marks:
        table.parsed.append("decimal commas")


def _evidence(cells: Cells) -> tuple[str | None, str | None]:
    """The mark that the cells prove, and a cell that reads both ways, such as 1,234."""
    with_comma = cells.filter(pc.match_substring(cells, ","))
    sample = pc.unique(pa.concat_arrays([cells[:300], with_comma[:100]])).to_pylist()
    votes, doubtful = dict.fromkeys(PATTERNS, 0), None
    for cell in sample:
        if "." in cell or "," in cell:
            text = cell if NUMBER.match(cell) else _plain(cell)[0]
            fits = [mark for mark, pattern in PATTERNS.items() if re.match(pattern, text)]
            if len(fits) == 1:
                votes[fits[0]] += 1
            elif fits:
                doubtful = cell
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, doubtful


def _plain(text: str) -> tuple[str, str]:
    """With an ordinary sign and digits, and apart from its unit."""
    text = folded(text).replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if parts := SIGN_AND_UNIT.fullmatch(text):
        return parts[1] + parts[3], parts[2] + parts[4].strip()
    return text, ""


def _matching(cells: Cells, mark: str) -> Floats:
    cells = pc.if_else(pc.match_substring_regex(cells, PATTERNS[mark]), cells, None)
    cells = pc.replace_substring_regex(cells, r"[ '\xa0,]" if mark == "." else r"[ '\xa0.]", "")
    return _floats(pc.replace_substring(cells, ",", "."))


def _floats(cells: Cells) -> Floats:
    # A cast that fails is slow on many cells, so a few go first.
    cells[:20].cast(pa.float64())
    return np.array(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
