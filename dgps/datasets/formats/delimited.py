"""CSV, TSV and text separated by white space."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from dgps.datasets import limits
from dgps.datasets.columns.cells import NUMBER, is_number
from dgps.datasets.formats.raw_table import Cells, RawTable, shown
from dgps.datasets.formats.table_bounds import find_table, is_word
from simulation_infrastructure.common.errors import InputError, counted, option

NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
SPELLINGS = {name: mark for mark, name in NAMES.items()} | {"\\t": "\t", "whitespace": " "}

Row = tuple[int, list[str]]
"""The number of the line on which a row ends, and the row's cells."""


def read_delimited(text: str, delimiter: str | None, header: bool | None) -> RawTable:
    if declared := re.match(r'"?sep=([^\n"])"?[,;\t ]*\n', text, re.IGNORECASE):
        delimiter, text = delimiter or declared[1], text[declared.end() - 1 :]
    delimiter = _checked_delimiter(delimiter) if delimiter else _guess_delimiter(text)
    if delimiter == " ":
        text = _single_spaced(text)
    top = list(islice(_rows(text, delimiter), 200))
    width = _usual_width(top)
    if width < 2:
        raise InputError(
            "the file has fewer than two columns, but a table needs a feature and a target. If an "
            f"unusual character separates the columns, give it to {option('delimiter')}."
        )
    limits.check_shape(text.count("\n"), width)
    titles = _count_titles(top, width, delimiter)
    start = top[titles - 1][0] if titles else 0
    text = "\n" * start + text.split("\n", start)[-1]
    grid = _split_quickly(text, delimiter, width) or to_grid(
        _at_one_width(_rows(text, delimiter), top[titles:], width), width
    )
    table = find_table(grid, header, titles)
    table.delimiter = delimiter
    table.parsed.insert(0, f"{NAMES.get(delimiter, repr(delimiter))}-separated")
    return table


def to_grid(rows: Iterator[list[str]], width: int) -> list[Cells]:
    """Turn rows into Arrow columns, in batches: Python's strings take ten times the memory."""
    chunks: list[list[Cells]] = [[] for _ in range(width)]
    while batch := list(islice(rows, 10_000)):
        for chunk, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()).combine_chunks() for chunk in chunks]


def _checked_delimiter(delimiter: str) -> str:
    mark = SPELLINGS.get(delimiter.lower(), delimiter)
    if len(mark) != 1 or mark in '"\r\n\0':
        raise InputError(
            f"{option('delimiter')} takes one character, or the word tab or space, got "
            f"{delimiter!r}."
        )
    return mark


def _single_spaced(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows that are not blank."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    reader, end = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            end = reader.line_num
            if any(map(str.strip, cells)):
                yield end, cells
    except csv.Error:
        raise InputError(
            f"line {end + 1:,} starts a cell that is too long. If the cell opens a quote, close "
            f"the quote. Otherwise give the right delimiter to {option('delimiter')}."
        ) from None


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _guess_delimiter(text: str) -> str:
    """Return the delimiter that best gives rows of equal width, and cells that are numbers.

    `csv.Sniffer` is misled by empty rows and by runs of white space.
    """
    start = "\n".join(text[:2_000_000].lstrip().split("\n", 100)[:100])

    def score(mark: str) -> float:
        try:
            rows = list(_rows(_single_spaced(start) if mark == " " else start, mark))
        except InputError:
            return -1
        width = _usual_width(rows)
        if width < 2:
            return -1
        usual = [cells for _, cells in rows if len(cells) == width]
        sample = [cell.strip() for cells in usual for cell in cells[:50]]
        numeric = sum(bool(NUMBER.match(cell)) for cell in sample) / len(sample)
        fit = len(usual) / len(rows) + numeric / 2
        with_comma = [cell for cell in sample if "," in cell]
        if with_comma and all(map(NUMBER.match, with_comma)):
            # The commas are inside numbers, so they separate nothing.
            return fit + 0.3
        # Spaces are common inside cells, so a space must score clearly better than the others.
        return fit - 0.2 if mark == " " else fit

    return max(NAMES, key=score)


def _count_titles(top: list[Row], width: int, delimiter: str) -> int:
    """Count the leading rows that are titles.

    A title has another width than the table. The count stops at a row that may be a header or data.
    """
    first = next(i for i, (_, cells) in enumerate(top) if len(cells) == width)
    above_header = not any(map(is_number, top[first][1]))
    for i, (_, cells) in enumerate(top[:first]):
        is_prose = above_header or len(cells) == 1 or (delimiter == " " and len(cells) != width - 1)
        is_padded = len(cells) > width > 1 and all(cells[1:width]) and not any(cells[width:])
        if not cells[0].startswith("#") and (is_padded or not (is_prose and is_word(cells[0]))):
            return i
    return first


def _split_quickly(text: str, delimiter: str, width: int) -> list[Cells] | None:
    """Split the text into columns with Arrow.

    Returns None if Arrow cannot, or if Arrow would keep the quotes of a cell that follows a space.
    """
    if not delimiter.isascii() or text.count('"') % 2 or (delimiter != " " and ' "' in text):
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns]


def _at_one_width(rows: Iterable[Row], top: list[Row], width: int) -> Iterator[list[str]]:
    """Yield every row with `width` cells, adding or removing empty cells at the end of a line.

    A row that differs in any other way is refused, unless it is a header that R wrote.
    """
    usual = [cells for _, cells in top if len(cells) == width]
    ends_empty = not any(cells[-1].strip() for cells in usual)
    has_row_names = len({cells[0] for cells in usual}) == len(usual)
    previous = 0
    for end, cells in rows:
        if cells[-1].count("\n") > 1 and cells[-1].endswith("\n"):
            raise InputError(
                f"a quote after line {previous:,} is never closed. Add the closing quote, or "
                "remove the opening one."
            )
        if len(cells) == width - 1 and ends_empty:
            yield [*cells, ""]
        elif (
            len(cells) == width - 1 and not previous and has_row_names and all(map(is_word, cells))
        ):
            # R writes no name above its row names.
            yield ["index", *cells]
        elif len(cells) >= width and not any(map(str.strip, cells[width:])):
            yield cells[:width]
        else:
            raise InputError(
                f"line {end:,} has {counted(len(cells), 'cell')} where most have {width}: "
                f"{shown(' | '.join(cells))}. Correct the line, and put quotes around any cell "
                f"that holds the delimiter. Or give the right delimiter to {option('delimiter')}."
            )
        previous = end
