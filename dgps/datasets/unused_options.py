"""The reading options that would change nothing, each as a warning."""

from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from dgps.datasets.columns.cells import read_values
from dgps.datasets.columns.dates import DAY_AND_MONTH
from dgps.datasets.formats.raw_table import Column, RawTable, shown
from dgps.datasets.options import Options
from simulation_infrastructure.common.errors import no_effect, option

_FORMS = {
    "delimiter": "delimited text",
    "header": "delimited text and workbooks",
    "encoding": "text files",
    "sheet": "workbooks",
}


def idle_options(tables: Sequence[RawTable], options: Options) -> Iterator[str]:
    """`tables` are the data and any test table, once they have been interpreted."""
    for name, forms in _FORMS.items():
        if options._asdict()[name] is not None and all(name not in t.form_options for t in tables):
            yield no_effect(name, f"here: it is for {forms}.")
    columns = [column for table in tables for column in table.columns]
    if options.date_order and not _any_cell(columns, f"^{DAY_AND_MONTH.pattern}"):
        yield no_effect("date_order", "here: no cell is a date like 01/02/2024.")
    texts = [c for c in columns if c.typed is None or c.typed.dtype.kind not in "fiu"]
    if options.decimal and not _any_cell(texts, r"\d[.,]|[.,]\d"):
        yield no_effect("decimal", "here: no number is written with a point or a comma.")
    for marker in options.missing:
        if not _is_met(marker, columns):
            yield no_effect("missing", f"for {shown(marker)}: no cell holds it.")
    dropped = {tables[0].find(wanted, option("drop")) for wanted in options.drop}
    for name, wanted in (("keep", options.keep), ("categorical", options.categorical)):
        for column in (tables[0].find(text, option(name)) for text in wanted):
            if column in dropped:
                yield no_effect(name, f"for {column}, which {option('drop')} leaves out.")


def _any_cell(columns: Sequence[Column], pattern: str) -> bool:
    return any(pc.match_substring_regex(column.cells, pattern).true_count for column in columns)


def _is_met(marker: str, columns: Sequence[Column]) -> bool:
    """As text in any letter case, or as the same number."""
    return any(
        pc.equal(pc.utf8_lower(column.cells), marker.lower()).true_count for column in columns
    ) or any(
        read_values(column, [marker]).cells.null_count > read_values(column, []).cells.null_count
        for column in columns
    )
