"""Sections as LaTeX that fits the page of the standard classes, and needs only booktabs.

Cells are wrapped and tables are split here, since scaling or breaking them in TeX takes packages.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from simulation_infrastructure.reporting.document import Section, Table
from simulation_infrastructure.reporting.latex_text import escaped, width, words, wrapped

# Sizes are in ems and lines of \footnotesize, and are safe at 10, 11 and 12 points.
_PAGE_WIDTH, _PAGE_LINES, _GAP = 38.5, 41, 0.9
_LONGEST_WORD, _NAME_WIDTH = 9.0, 12.0
_CAPTION_SCALE = 1.25
# LaTeX stops with an error once too many floats wait for a place.
_MOST_FLOATS = 16

_Row = list[list[str]]
"""The lines of each cell."""


class _Wrapped(NamedTuple):
    rows: list[_Row]
    """The first row is the header."""
    text_columns: int


def to_latex(sections: Iterable[Section]) -> str:
    parts, floats = [r"% Needs \usepackage{booktabs}."], 0
    for section in sections:
        for part, is_float in _parts(section):
            if is_float and floats and floats % _MOST_FLOATS == 0:
                parts.append(r"\clearpage")
            floats += is_float
            parts.append(part)
    return "\n\n".join(parts) + "\n"


def _parts(section: Section) -> Iterator[tuple[str, bool]]:
    caption = f"{section.title}. {section.lead}".strip()
    if section.table is None:
        yield _paragraphs([caption, *section.notes]), False
        return
    room = _PAGE_LINES - _CAPTION_SCALE * _line_count(caption, _PAGE_WIDTH / _CAPTION_SCALE)
    pieces = [page for table in _by_columns(section.table) for page in _by_rows(table, room)]
    titles = [caption, *[f"{section.title} (continued)."] * (len(pieces) - 1)]
    floats = [
        [r"\centering", rf"\caption{{{_prose(title)}}}", r"\smallskip", *_tabular(piece)]
        for title, piece in zip(titles, pieces, strict=True)
    ]
    # Notes that do not fit under the table float too, or they would be set before it.
    room -= _height(pieces[-1].rows)
    for note in chain.from_iterable(map(_page_sized, section.notes)):
        if (size := _line_count(note, _PAGE_WIDTH) + 0.3) > room:
            floats.append([])
            room = _PAGE_LINES
        floats[-1].append(rf"\par\smallskip\raggedright {_prose(note)}")
        room -= size
    for lines in floats:
        yield "\n".join([r"\begin{table}[!htbp]\footnotesize", *lines, r"\end{table}"]), True


def _page_sized(note: str) -> list[str]:
    lines, most = wrapped(note, _PAGE_WIDTH), _PAGE_LINES - 1
    parts = [" ".join(lines[start : start + most]) for start in range(0, len(lines), most)]
    return parts if len(parts) > 1 else [note]


def _line_count(text: str, room: float) -> int:
    return len(wrapped(text, room))


def _prose(text: str) -> str:
    """Escape running text, and let a line break inside any very long word."""
    pieces = ([w] if width(w) < 20 else wrapped(w, _LONGEST_WORD) for w in text.split(" "))
    return " ".join(r"\hspace{0pt}".join(map(escaped, word)) for word in pieces)


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n".join([r"{\raggedright", *(rf"\par {_prose(text)}" for text in texts), r"\par}"])


def _by_columns(table: Table) -> list[_Wrapped]:
    """Split a table into parts that fit the page's width. Each part repeats the names."""
    columns = list(zip(table.header, *table.rows, strict=True))
    names = min(table.text_columns, len(columns) - 1)
    widths = [_widths(column, i < names) for i, column in enumerate(columns)]
    least = [each[-1] for each in widths]
    # The names leave room for one other column, even if their words must be broken.
    spare = _PAGE_WIDTH - max(least[names:]) - _GAP * names
    if (needed := sum(least[:names])) > spare:
        widths[:names] = [[*each[:-1], each[-1] * spare / needed] for each in widths[:names]]

    def fitting(chosen: Sequence[int]) -> list[float] | None:
        room = _PAGE_WIDTH - _GAP * (len(chosen) - 1)
        for stage in zip(*(widths[i] for i in chosen), strict=True):
            if (slack := room - sum(stage)) > -0.01:
                cramped = [size < widths[i][0] for i, size in zip(chosen, stage, strict=True)]
                share = max(slack, 0) / max(sum(cramped), 1)
                return [
                    size + share * is_cramped
                    for size, is_cramped in zip(stage, cramped, strict=True)
                ]
        return None

    def packed(most: int) -> list[list[int]]:
        groups = [[*range(names + 1)]]
        for i in range(names + 1, len(columns)):
            if len(groups[-1]) >= most or not fitting([*groups[-1], i]):
                groups.append([*range(names)])
            groups[-1].append(i)
        return groups

    tables = []
    # Of the splits with the fewest parts, the first is the most even.
    for group in min(map(packed, range(names + 1, len(columns) + 1)), key=len):
        rooms = dict(zip(group, fitting(group) or (), strict=True))
        tables.append(
            _Wrapped(
                [[wrapped(row[i], rooms[i]) for i in group] for row in [table.header, *table.rows]],
                table.text_columns,
            )
        )
    return tables


def _widths(column: Sequence[str], is_name: bool) -> list[float]:
    """A column's three widths: unwrapped, with its header and long names wrapped, all wrapped."""
    longest_word = max(width(word.rstrip()) for cell in column for word in words(cell))
    least = min(longest_word, _LONGEST_WORD)
    body = max([least, *map(width, column[1:])])
    if is_name:
        return [
            max(map(width, column)),
            min(body, _NAME_WIDTH),
            max(least, min(body, _LONGEST_WORD)),
        ]
    return [max(map(width, column)), body, least]


def _by_rows(table: _Wrapped, room: float) -> list[_Wrapped]:
    """Split a table into parts of at most `room` lines. Each part repeats the header."""
    header, *rows = table.rows
    pages = [_Wrapped([header], table.text_columns)]
    for row in rows:
        if len(pages[-1].rows) > 1 and _height([*pages[-1].rows, row]) > room:
            pages.append(_Wrapped([header], table.text_columns))
        pages[-1].rows.append(row)
    return pages


def _height(rows: Sequence[_Row]) -> float:
    heights = [max(map(len, row)) for row in rows]
    return sum(heights) + 0.3 * len(rows) * _is_stacked(rows)


def _is_stacked(rows: Sequence[_Row]) -> bool:
    return any(len(cell) > 1 for row in rows[1:] for cell in row)


def _tabular(table: _Wrapped) -> list[str]:
    header, *rows = (
        "\n".join(
            " & ".join(map(escaped, line)) + r" \\" for line in zip_longest(*row, fillvalue="")
        )
        for row in table.rows
    )
    alignment = ("l" * table.text_columns).ljust(len(table.rows[0]), "r")
    between = "\n\\addlinespace[0.3em]\n" if _is_stacked(table.rows) else "\n"
    return [
        rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        header,
        r"\midrule",
        between.join(rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
