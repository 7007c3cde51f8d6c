"""What every format is read into: columns of text, not yet interpreted."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from simulation_infrastructure.common.errors import InputError, listed, option, unknown

if TYPE_CHECKING:
    import pandas as pd

Cells: TypeAlias = pa.StringArray
"""A column's texts, without surrounding spaces. No cell is null until missing values are marked."""


@dataclass(eq=False)
class Column:
    number: int
    name: str
    cells: Cells
    is_category: bool = False
    """Whether the file or the user says that the column holds categories."""
    decimal: str | None = None
    declared: tuple[str, ...] = ()
    """The categories that the file declares. Each is distinct, and none means a missing value."""
    misfit: str = ""
    """The error for a cell that does not fit the declared type. Raised if the column is used."""
    flaw: str = ""
    """A message that says why the file lacks some of the column's values, and how to get them."""
    typed: "pd.Series | None" = None
    """The values that the cells were made from, where the source is a frame."""
    holds_numbers: bool = False
    """Whether `typed` holds only numbers. The cells then do not show how a file wrote them."""
    holds_durations: bool = False
    """Whether the source held lengths of time, which are now seconds."""
    holds_periods: bool = False
    """Whether `typed` holds pandas' periods. Each cell is the date on which its period starts."""
    missing: tuple[str, ...] = ()
    """The user's markers of a missing value in this column alone."""
    date_format: str | None = None
    """The strptime format that the user gave for the column's dates."""

    def __str__(self) -> str:
        return f"column {shown(self.name)}" if self.name else f"column {self.number}"

    @property
    def name_or_number(self) -> str | int:
        """What the user gives to an option to choose this column."""
        return self.name or self.number

    @property
    def is_padding(self) -> bool:
        """Whether the column has no name and no text, as a margin or a final delimiter leaves."""
        return not self.name and not pc.not_equal(self.cells, "").true_count


class RowWeights(Column):
    def __str__(self) -> str:
        return "the file's list of row weights"


@dataclass
class RawTable:
    columns: list[Column]
    parsed: list[str] = field(default_factory=list)
    """Phrases that tell the user how the file was read."""
    warnings: list[str] = field(default_factory=list)
    target: Column | None = None
    """The target column that the file declares."""
    delimiter: str | None = None
    form_options: tuple[str, ...] = ()
    """The options, of delimiter, header, encoding and sheet, that apply to this file's format."""
    weights: Column | None = None
    """The weights that an ARFF file gives its rows. They are not among `columns`."""

    def check_has_rows(self) -> None:
        if not self.columns or not len(self.columns[0].cells):
            raise InputError("the table has no rows of data.")

    def find(self, wanted: str, asker: str) -> Column:
        """Return the column with this name, however it is spelt, or else with this number.

        `asker` is the option that an error names.
        """
        text = wanted.strip()
        for spelling in SPELLINGS:
            name = spelling(text)
            found = [column for column in self.columns if name and spelling(column.name) == name]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = listed(str(column.number) for column in found)
                raise InputError(
                    f"columns {numbers} have the same name, {text!r}. {asker} also takes a "
                    "column's number, so give the number of the one that you mean."
                )
        by_number = {str(column.number): column for column in self.columns}
        if text in by_number:
            return by_number[text]
        names = [column.name for column in self.columns if column.name]
        unnamed = f"no column is named {text!r}, because the table has no header."
        problem = unknown("column", wanted, names) if names else unnamed
        raise InputError(
            f"{problem} {asker} takes a name in the header, or a number from 1 to "
            f"{len(self.columns)}."
        )

    def split_marker(self, marker: str) -> tuple[Column | None, str]:
        """Split COLUMN=TEXT into its column and text. The column is None for any other marker."""
        known = {_words(column.name) for column in self.columns} - {""}
        numbers = {str(column.number) for column in self.columns}
        # A name may hold an equals sign too.
        for sign in reversed(list(re.finditer("=", marker))):
            name, text = marker[: sign.start()], marker[sign.end() :]
            if _words(name) in known or name.strip() in numbers:
                return self.find(name, option("missing")), text.strip()
        return None, marker

    def assign_markers(self, markers: list[str]) -> None:
        for column, text in map(self.split_marker, markers):
            if column and text not in column.missing:
                column.missing += (text,)


def folded(text: str) -> str:
    """Return the text in a form that ignores letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _words(text: str) -> str:
    return re.sub(r"[\s_-]", "", folded(text))


SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, _words)
"""Ways to compare names, the strictest first."""
