"""Reading new rows, from a test file or for a saved model, as the training table was read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dgps.datasets.columns.amounts import Amounts
from dgps.datasets.columns.cells import Values, settle_decimals
from dgps.datasets.columns.conventions import Convention
from dgps.datasets.columns.labels import Target
from dgps.datasets.formats.raw_table import SPELLINGS, Column, RawTable, shown
from simulation_infrastructure.common.errors import InputError, counted, first_few
from simulation_infrastructure.numerics import Floats, Ints

MOST_NAMED = 20


@dataclass(frozen=True, repr=False)
class Schema:
    header: tuple[str, ...]
    """The names of all the training table's columns, including those that were left out."""
    features: tuple[Convention, ...]
    names: tuple[str, ...]
    """The names of the features, made distinct."""
    target: Target
    adds_indicators: bool = False
    """Whether each numeric feature that has missing values also gets a 0/1 column."""
    costs: tuple[tuple[str, Convention], ...] = ()
    """The columns that costs read, each with the name that the costs give it."""

    def __repr__(self) -> str:
        return f"<{counted(len(self.features), 'feature')}>"

    def read(self, table: RawTable) -> Floats:
        """Return the features of the new rows, in the form of `LabelledTable.features`."""
        pairs = self._settled(table, self.features)
        return np.column_stack([known.read(column) for known, column in pairs])

    def read_costs(self, table: RawTable, rows: Ints) -> dict[str, Floats]:
        """Return the costs of these new rows, by the name of their column."""
        pairs = self._settled(table, tuple(known for _, known in self.costs))
        return {
            name: Amounts(column, Values(column.cells, known.read(column)), "cost").of(rows)
            for (name, _), (known, column) in zip(self.costs, pairs, strict=True)
        }

    def read_labels(self, table: RawTable) -> Floats:
        """Return the class of each row, or NaN for a row with no label."""
        ((_, column),) = self._paired(table, (self.target.convention,))
        return self.target.read(column, any_flag=True)

    def counterpart(self, column: Column, table: RawTable) -> Column:
        """Return the column of `table` that matches this column of the training table."""
        return self._paired(table, (Convention.of(column, "categorical", []),))[0][1]

    def widened(self, table: RawTable) -> Self:
        """Return a schema that also knows the categories that only this table has."""
        pairs = self._paired(table, self.features)
        return replace(self, features=tuple(known.widened(column) for known, column in pairs))

    def _settled(
        self, table: RawTable, wanted: tuple[Convention, ...]
    ) -> list[tuple[Convention, Column]]:
        pairs = self._paired(table, wanted)
        # The new cells decide a decimal mark only where the training column showed none.
        undecided = [c for known, c in pairs if known.kind == "numeric" and not known.decimal]
        if problems := settle_decimals(table, undecided, None):
            raise InputError(" ".join(problems.values()))
        return pairs

    def _paired(
        self, table: RawTable, wanted: tuple[Convention, ...]
    ) -> list[tuple[Convention, Column]]:
        has_names = any(self.header) and any(column.name for column in table.columns)
        found = self._by_name(table) if has_names else self._by_position(table)
        if absent := [known for known in wanted if known.number not in found]:
            names = (shown(k.name) if k.name else str(k.number) for k in absent)
            raise InputError(
                f"the new rows lack the training table's column{'s' if absent[1:] else ''} "
                f"{first_few(names, MOST_NAMED)}. Add each missing column under the same name."
            )
        for known in wanted:
            if flaw := found[known.number].flaw:
                raise InputError(flaw)
        return [(known, found[known.number]) for known in wanted]

    def _by_name(self, table: RawTable) -> dict[int, Column]:
        """Map each training column's number to the new column that has the same name.

        Columns that share a name are paired in their order.
        """
        found: dict[int, Column] = {}
        taken: set[Column] = set()
        for names in (self.header, _as_pandas_names(self.header)):
            for spelling in SPELLINGS:
                free: dict[str, list[Column]] = {}
                for column in table.columns:
                    if column not in taken:
                        free.setdefault(spelling(column.name), []).append(column)
                for number, name in enumerate(names, 1):
                    if number not in found and (alike := free.get(spelling(name))):
                        found[number] = alike.pop(0)
                        taken.add(found[number])
        return found

    def _by_position(self, table: RawTable) -> dict[int, Column]:
        every = range(1, len(self.header) + 1)
        layouts = (
            [known.number for known in self.features],
            [number for number in every if number != self.target.convention.number],
            list(every),
        )
        for numbers in layouts:
            if len(numbers) == len(table.columns):
                return dict(zip(numbers, table.columns, strict=True))
        raise InputError(
            f"the new rows have {counted(len(table.columns), 'column')}. Columns are matched by "
            "position here, because the new rows or the training table have no column names. Give "
            f"the {counted(len(self.features), 'feature')} in order "
            f"({first_few(self.names, MOST_NAMED)}), or all {len(every):,} columns of the "
            "training table."
        )


def _as_pandas_names(header: tuple[str, ...]) -> list[str]:
    """Return the names that pandas.read_csv gives, which fills in empty and repeated names."""
    uses: dict[str, int] = {}
    names = []
    for position, name in enumerate(header):
        earlier = uses[name] = uses.get(name, -1) + 1
        names.append(
            f"Unnamed: {position}" if not name else f"{name}.{earlier}" if earlier else name
        )
    return names
