"""Finding the table in a grid of cells: its title, header, empty rows and total."""

import numpy as np
import pyarrow.compute as pc

from dgps.datasets.columns.cells import is_missing, is_number
from dgps.datasets.formats.raw_table import Cells, Column, RawTable, folded, shown
from simulation_infrastructure.common.errors import InputError, counted, option

MAX_TITLE_ROWS = 30
MAX_SUBHEADERS = 3
TOTALS = ("total", "totals", "grand total", "sum")


def find_table(grid: list[Cells], header: bool | None, skipped: int = 0) -> RawTable:
    """Return the table in a grid, without its titles, empty rows, subheaders and total.

    `grid` holds the columns, and `skipped` counts the title rows that were already removed.
    """
    grid = [pc.utf8_trim_whitespace(cells) for cells in grid]
    filled = sum(pc.not_equal(cells, "").to_numpy(zero_copy_only=False) * 1 for cells in grid)
    if not np.any(filled):
        raise InputError("the table is empty.")
    if not np.all(filled):
        grid = [cells.filter(filled > 0) for cells in grid]
    titles = _count_titles(grid)
    grid = [cells[titles:] for cells in grid]
    if header is None:
        header = _has_header(grid)
    columns = [
        Column(number, cells[0].as_py() if header else "", cells[int(header) :])
        for number, cells in enumerate(grid, 1)
    ]
    table = RawTable(columns, ["a header" if header else "no header"])
    if skipped + titles:
        table.parsed.append(f"{counted(skipped + titles, 'title row')} skipped")
    if header:
        _drop_subheaders(table)
    _drop_total(table)
    return table


def check_one_header(table: RawTable) -> None:
    """Refuse a header that is repeated among the data, as happens when files are joined."""
    named = [column for column in table.columns if is_word(column.name)]
    if len(named) < 2:
        return
    is_header, uses = np.ones(len(named[0].cells), bool), []
    for column in named:
        # Each of the joined files may have brought its byte-order mark.
        is_name = pc.equal(pc.utf8_ltrim(column.cells, "\ufeff"), column.name)
        is_header &= is_name.fill_null(False).to_numpy(zero_copy_only=False)
        uses.append(is_name.true_count)
        if not is_header.any():
            return
    rows = np.flatnonzero(is_header)
    # In a table of shopping baskets, the column milk holds the word milk. If every name also
    # occurs outside these rows, the rows are data.
    if min(uses) == len(rows):
        raise InputError(
            f"the header is repeated in {counted(len(rows), 'row')}, first in data row "
            f"{rows[0] + 1:,}, as happens when files are joined. Keep only the header at the top."
        )


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def _count_titles(grid: list[Cells]) -> int:
    """Count the leading rows that are titles: they start with a word, and are nearly empty."""
    top = zip(*(cells[:MAX_TITLE_ROWS].to_pylist() for cells in grid), strict=True)
    rows = [[cell for cell in row if cell] for row in top]
    width = max(map(len, rows))
    for i, row in enumerate(rows):
        if len(row) == width or len(row) > max(2, width / 2) or not is_word(row[0]):
            break
        # This row is a header with one unnamed column, and data follow.
        if len(row) == width - 1 and not all(map(is_word, rows[min(i + 1, len(rows) - 1)])):
            break
    # If no header follows, only a row with a single cell is surely a title and not data.
    if all(map(is_word, rows[i])) and not all(_recurs(c[i:]) for c in grid if c[i].as_py()):
        return i
    return next((j for j in range(i) if len(rows[j]) > 1), i)


def _recurs(cells: Cells) -> bool:
    """Whether the first cell occurs again below, in any letter case."""
    return bool(pc.index(pc.utf8_lower(cells[1:]), pc.utf8_lower(cells[0])).as_py() >= 0)


def _values_below(cells: Cells) -> list[str]:
    """Return the values that are not missing, among the 100 cells below the first."""
    return [text for text in cells[1:101].to_pylist() if not is_missing(text)]


def _are_mostly_numbers(texts: list[str]) -> bool:
    return sum(map(is_number, texts)) > len(texts) / 2


def _has_header(grid: list[Cells]) -> bool:
    """Whether the first row holds names, judged by how each first cell differs from those below.

    Raises an InputError if the columns disagree.
    """
    first = [cells[0].as_py() for cells in grid]
    words_on_numbers = new = recurring = 0
    numbers = []
    for cell, cells in zip(first, grid, strict=True):
        below = _values_below(cells)
        if is_missing(cell) or not below:
            continue
        numeric = _are_mostly_numbers(below)
        if numeric and is_number(cell):
            numbers.append(cell)
        elif numeric and below.count(cell) <= len(below) / 20:
            words_on_numbers += 1
        elif _recurs(cells):
            recurring += 1
        elif len(set(below)) <= len(below) / 2:
            new += 1
    unlike = words_on_numbers + new
    # pandas gives unnamed columns the names 0, 1, 2 and so on.
    counts_up = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    if not recurring and counts_up and (unlike or len(numbers) > 2):
        return True
    if not unlike:
        return not numbers and not recurring
    if not numbers and (words_on_numbers or unlike > recurring):
        return True
    if not recurring and words_on_numbers > len(numbers):
        return True
    if recurring and len(numbers) + recurring > unlike:
        return False
    raise InputError(
        f"the first row, {shown(', '.join(first))}, may be column names or data. "
        f"Give {option('header', True)} for names, or {option('header', False)} for data."
    )


def _drop_subheaders(table: RawTable) -> None:
    """Remove extra header rows: units or descriptions below the names, or headings above them."""
    for _ in range(MAX_SUBHEADERS):
        if not _starts_with_subheader([column.cells for column in table.columns]):
            return
        row, names = zip(*((c.cells[0].as_py(), c.name) for c in table.columns), strict=True)
        if len(set(row) - {""}) == len(row) > len(set(names) - {""}) + 1:
            row, names = names, row
        table.warnings.append(
            f"Left out the row {shown(', '.join(row))}: it looks like a second header."
        )
        for column, name in zip(table.columns, names, strict=True):
            column.name, column.cells = name, column.cells[1:]


def _starts_with_subheader(grid: list[Cells]) -> bool:
    """Whether the first row is a subheader, such as a row of units.

    Such a row has no number, and none of its cells occurs again in the same column. Its cells are
    in brackets, or are words above numbers.
    """
    filled = [cells for cells in grid if len(cells) > 2 and not is_missing(cells[0].as_py())]
    if not filled or any(is_number(cells[0].as_py()) or _recurs(cells) for cells in filled):
        return False
    return all(cells[0].as_py()[0] in "([" for cells in filled) or any(
        _are_mostly_numbers(_values_below(cells)) for cells in filled
    )


def _drop_total(table: RawTable) -> None:
    filled = (c.cells for c in table.columns if len(c.cells) and c.cells[-1].as_py())
    cells = next(filled, None)
    if cells is None or folded(last := cells[-1].as_py()).rstrip(":") not in TOTALS:
        return
    if pc.index(cells, last).as_py() == len(cells) - 1:
        table.warnings.append(f"Left out the last row, {shown(last)}: it looks like a total.")
        for column in table.columns:
            column.cells = column.cells[:-1]
