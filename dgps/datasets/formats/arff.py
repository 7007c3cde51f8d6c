"""Weka's ARFF and KEEL's dialect of it.

SciPy's reader takes neither KEEL nor sparse rows, and liac-arff neither KEEL nor dates.
"""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from dgps.datasets import limits
from dgps.datasets.columns.cells import category_key, is_missing, is_number, parse_numbers
from dgps.datasets.formats.delimited import to_grid
from dgps.datasets.formats.raw_table import Cells, Column, RawTable, RowWeights, shown
from simulation_infrastructure.common.errors import InputError, counted, option

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
CELL = re.compile(rf",\s*((?:\d+\s+)?(?:{QUOTED})(?=\s*(?:,|$))|[^,]*)")
TOKEN = re.compile(rf"{QUOTED}|[^\s,]+")
QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,{{])(?:{QUOTED})|%.*")
WEIGHT = re.compile(r"(?:\s*,\s*|\s+)\{\s*([^\s,{}]+)\s*\}$")
# Java's SimpleDateFormat. A run of letters that is not listed means what its first letter does.
DATE_FIELDS = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S"},
    **{"S": "%f", "z": "%Z", "Z": "%z", "X": "%z"},
}


def is_arff(text: str) -> bool:
    lines = (line[0].lower() for line in re.finditer(r"(?m)^[ \t]*[^%\s].*", text))
    return next(lines, "").lstrip().startswith(("@relation", "@attribute"))


def read_arff(text: str, missing: list[str]) -> RawTable:
    """Read an ARFF or KEEL file. The markers in `missing` need not be declared in its header."""
    numbered = enumerate(map(_uncommented, text.split("\n")), 1)
    lines = ((number, line) for number, line in numbered if line)
    columns: list[Column] = []
    kinds, roles = [], {}
    for number, line in lines:
        keyword, *rest = line.split(maxsplit=1)
        keyword = keyword.lower().removesuffix("s")
        if keyword == "@data":
            break
        if attribute := ATTRIBUTE.fullmatch(line):
            kinds.append(attribute[2])
            columns.append(_declare(len(kinds), _unquoted(attribute[1]), attribute[2]))
        elif keyword in ("@input", "@output") and rest:
            roles[keyword] = list(map(_unquoted, _split(rest[0])))
        elif keyword != "@relation":
            raise InputError(
                f"line {number:,}, {shown(line)}, is not an @attribute or @data line. Correct the "
                "line, or put a line with @data above the first row of data."
            )
    limits.check_shape(text.count("\n"), len(columns))
    # A value that a sparse row leaves out is 0, or the first declared category.
    defaults = [column.declared[0] if column.declared else "0" for column in columns]
    *grid, weights = to_grid(_rows(lines, defaults), len(columns) + 1)
    table = RawTable(columns, ["KEEL" if roles else "ARFF"])
    if pc.not_equal(weights, "").true_count:
        table.weights = RowWeights(
            0, "", pc.if_else(pc.equal(weights, ""), "1", weights), decimal="."
        )
    table.assign_markers(missing)
    for column, kind, cells in zip(columns, kinds, grid, strict=True):
        column.cells = cells
        _apply_declared_type(column, kind, [*missing, *column.missing])
    outputs = [table.find(name, "@outputs") for name in roles.get("@output", [])]
    table.target = outputs[-1] if outputs else None
    if "@input" in roles and outputs:
        used = {table.find(name, "@inputs") for name in roles["@input"]} | {outputs[-1]}
        table.columns = [column for column in columns if column in used]
        table.warnings += [f"Left out {c}: it is not in @inputs." for c in columns if c not in used]
    return table


def _declare(number: int, name: str, kind: str) -> Column:
    column = Column(number, name, None, kind.startswith("{"), ".")
    if kind.lower() == "relational":
        raise InputError(
            f"{column} is relational, and imbsim cannot read that ARFF type. Save the data with "
            "one value in each cell."
        )
    if column.is_category:
        if "}" not in kind:
            raise InputError(
                f"the values of {column} have no closing brace. Add the brace. Put quotes around "
                "any value that holds a %, because % starts a comment."
            )
        listed = kind[1:].rsplit("}", 1)[0]
        values = _split(listed)
        column.declared = tuple(map(_value, values if len(values) > 1 else TOKEN.findall(listed)))
    return column


def _apply_declared_type(column: Column, kind: str, missing: list[str]) -> None:
    """Convert the cells to their declared type. The first that does not fit sets `misfit`."""
    keyword, *rest = kind.split(maxsplit=1)
    keyword, markers = keyword.lower(), {marker.lower() for marker in missing}
    values = set(column.declared)

    def convert(read: Callable[[str], str], cells: Cells) -> None:
        texts = {}
        for text in pc.unique(cells).to_pylist():
            if text not in values and text.lower() not in markers:
                try:
                    texts[text] = "" if is_missing(text) else read(text)
                except (ValueError, re.error):
                    column.misfit = (
                        f"{column} is declared as {shown(kind)}, but data row "
                        f"{pc.index(column.cells, text).as_py() + 1:,} has {shown(text)}. Correct "
                        f"the cell or the header, or mark the value with {option('missing')}."
                    )
                    return
        if texts:
            found = pc.index_in(column.cells, pa.array(list(texts), pa.string()))
            column.cells = pc.coalesce(pa.array(texts.values()).take(found), column.cells)

    if values:
        convert(lambda text: _declared_value(text, column.declared), column.cells)
    elif keyword == "date" and rest:
        form = _strptime_format(column, _unquoted(rest[0]))
        convert(lambda text: datetime.strptime(text, form).isoformat(), column.cells)
    elif keyword.startswith(("numeric", "real", "integer")):
        words = pc.is_nan(parse_numbers(column.cells, "."))
        convert(lambda text: str(float(text)), column.cells.filter(words))
    elif keyword == "string":
        # Strings of digits that repeat are categories. Other strings may still be identifiers.
        texts = [text for text in pc.unique(column.cells).to_pylist() if not is_missing(text)]
        column.is_category = len(texts) <= len(column.cells) / 2 and all(map(is_number, texts))


def _declared_value(text: str, declared: tuple[str, ...]) -> str:
    """Return the declared value that the cell spells, as 1.0 spells 1, or raise a ValueError."""
    texts = (text, *declared)
    key, *keys = map(category_key, texts, parse_numbers(pa.array(texts), "."))
    (value,) = {value for value, other in zip(declared, keys, strict=True) if other == key}
    return value


def _strptime_format(column: Column, pattern: str) -> str:
    def field(part: re.Match[str]) -> str:
        if not part[1]:
            return (part[0].strip("'") or "'").replace("%", "%%")
        if part[1] not in DATE_FIELDS:
            raise InputError(
                f"cannot read {shown(part[0])} in the date format of {column}. Write its dates "
                "as 2024-01-31, and declare the format yyyy-MM-dd."
            )
        return DATE_FIELDS.get(part[0], DATE_FIELDS[part[1]])

    return re.sub(r"'[^']*'|%|([A-Za-z])\1*", field, pattern)


def _rows(lines: Iterator[tuple[int, str]], defaults: list[str]) -> Iterator[list[str]]:
    """Yield each row's values and then its weight. The weight is empty if the row has none."""
    for number, text in lines:
        weight = WEIGHT.search(text) if text[-1] == "}" else None
        line = text[: weight.start()] if weight else text
        if line.startswith("{") and line.endswith("}"):
            row = defaults.copy()
            for entry in filter(None, _split(line[1:-1])):
                parts = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
                if not parts or int(parts[1]) >= len(row):
                    raise InputError(
                        f"line {number:,} is a sparse row, but its entry {shown(entry)} is not an "
                        f"attribute's index, from 0 to {len(row) - 1:,}, followed by a value. "
                        "Correct the entry."
                    )
                row[int(parts[1])] = _value(parts[2])
        else:
            # White space can separate values too. Commas are tried first, because KEEL does not
            # quote a value that holds a space.
            cells = _split(line)
            if len(cells) != len(defaults) and len(tokens := TOKEN.findall(line)) == len(defaults):
                cells = tokens if all(cells[:-1]) else cells
            row = list(map(_value, cells))
        if len(row) != len(defaults):
            raise InputError(
                f"line {number:,} has {counted(len(row), 'value')} for "
                f"{counted(len(defaults), 'attribute')}: {shown(line)}. Correct the line."
            )
        yield [*row, weight[1] if weight else ""]


def _uncommented(line: str) -> str:
    if "%" in line:
        line = QUOTED_OR_COMMENT.sub(lambda part: "" if part[0][0] == "%" else part[0], line)
    return line.strip()


def _split(line: str) -> list[str]:
    cells = CELL.findall("," + line) if "'" in line or '"' in line else line.split(",")
    return [cell.strip() for cell in cells]


def _value(cell: str) -> str:
    """Return a cell's text without quotes. A question mark is missing only if it is unquoted."""
    return "" if cell == "?" else _unquoted(cell)


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", cell[1:-1]).strip()
    return cell
