"""Weka's ARFF and KEEL's dialect of it. SciPy's reader takes neither KEEL nor sparse rows."""

import re
from collections.abc import Iterator

from dgps.datasets import limits
from dgps.datasets.delimited import to_grid
from dgps.datasets.table import Column, RawTable, shown
from simulation_infrastructure.errors import InputError, counted

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
CELL = re.compile(rf",\s*((?:\d+\s+)?(?:{QUOTED})(?=\s*(?:,|$))|[^,]*)")


def is_arff(text: str) -> bool:
    lines = (line[0].lower() for line in re.finditer(r"(?m)^[ \t]*[^%\s].*", text))
    return next(lines, "").lstrip().startswith(("@relation", "@attribute"))


def read_arff(text: str) -> RawTable:
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    columns: list[Column] = []
    defaults, roles = [], {}
    for number, line in lines:
        keyword, *rest = line.split(maxsplit=1)
        keyword = keyword.lower().removesuffix("s")
        if keyword == "@data":
            break
        if attribute := ATTRIBUTE.fullmatch(line):
            name, kind = _unquoted(attribute[1]), attribute[2]
            nominal = kind.startswith("{")
            columns.append(Column(len(columns) + 1, name, None, nominal, "."))
            # What a sparse row means by leaving it out.
            defaults.append(_unquoted(_split(kind[1:].rsplit("}", 1)[0])[0]) if nominal else "0")
        elif keyword in ("@input", "@output") and rest:
            roles[keyword] = list(map(_unquoted, _split(rest[0])))
        elif keyword != "@relation":
            raise InputError(f"line {number}, {shown(line)}, is not an @attribute or @data line.")
    limits.check_shape(text.count("\n"), len(columns))
    for column, cells in zip(columns, to_grid(_rows(lines, defaults), len(columns)), strict=True):
        column.cells = cells
    table = RawTable(columns, ["KEEL" if roles else "ARFF"])
    outputs = [table.find(name, "@outputs") for name in roles.get("@output", [])]
    table.target = outputs[-1] if outputs else None
    if "@input" in roles and outputs:
        used = {table.find(name, "@inputs") for name in roles["@input"]} | {outputs[-1]}
        table.columns = [column for column in columns if column in used]
        table.warnings += [f"Left out {c}: it is not in @inputs." for c in columns if c not in used]
    return table


def _rows(lines: Iterator[tuple[int, str]], defaults: list[str]) -> Iterator[list[str]]:
    for number, line in lines:
        if line[0] == "{" and line[-1] == "}":
            row = defaults.copy()
            for entry in filter(None, _split(line[1:-1])):
                parts = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
                if not parts or int(parts[1]) >= len(row):
                    raise InputError(
                        f"line {number:,}: {shown(entry)} is not an attribute's index and a value."
                    )
                row[int(parts[1])] = _unquoted(parts[2])
        else:
            row = list(map(_unquoted, _split(line)))
        if len(row) != len(defaults):
            raise InputError(
                f"line {number:,} has {counted(len(row), 'value')} for "
                f"{counted(len(defaults), 'attribute')}: {shown(line)}. Correct it."
            )
        yield row


def _split(line: str) -> list[str]:
    cells = CELL.findall("," + line) if "'" in line or '"' in line else line.split(",")
    return [cell.strip() for cell in cells]


def _unquoted(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", cell[1:-1]).strip()
    return cell
