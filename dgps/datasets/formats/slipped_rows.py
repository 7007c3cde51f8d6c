"""Finding rows whose cells have moved one column, because of a missing or an extra delimiter."""

import numpy as np
import pyarrow.compute as pc

from dgps.datasets.columns.cells import MISSING, MISSING_AMONG_NUMBERS, NUMBER, among
from dgps.datasets.formats.raw_table import Cells, RawTable, shown
from simulation_infrastructure.common.errors import InputError, counted
from simulation_infrastructure.numerics import Bools, Ints

_BLANK, _NUMBER, _DATE, _WORD = range(4)


def with_slipped_rows(refusal: InputError, table: RawTable) -> InputError:
    """Return the error, with a note in front that names the first slipped row, if there is one."""
    kinds = np.column_stack([_kinds(column.cells) for column in table.columns])
    usual = np.array([np.bincount(c[c != _BLANK], minlength=1).argmax() for c in kinds.T])
    is_odd = (kinds != _BLANK) & (kinds != usual)
    to_right = _have_slipped(kinds, usual, is_odd)
    to_left = _have_slipped(kinds[:, ::-1], usual[::-1], is_odd[:, ::-1])
    if not len(rows := np.flatnonzero(to_right | to_left)):
        return refusal
    first = int(rows[0])
    column = table.columns[is_odd[first].argmax()]
    return InputError(
        f"the cells of data row {first + 1:,} seem to have slipped one column: {column} has "
        f"{shown(column.cells[first].as_py())} ({counted(len(rows), 'such row')}). Look in that "
        "row for a missing or an extra delimiter, and move the cells back. If the row is right, "
        f"this is the problem:\n{refusal}"
    )


def _kinds(cells: Cells) -> Ints:
    tests = (
        among(cells, MISSING + MISSING_AMONG_NUMBERS),
        pc.match_substring_regex(cells, NUMBER.pattern),
        pc.match_substring_regex(cells, r"^\d+[-/.]\w+[-/.]\d"),
    )
    found = [test.to_numpy(zero_copy_only=False) for test in tests]
    return np.select(found, [_BLANK, _NUMBER, _DATE], _WORD).astype(np.int8)


def _have_slipped(kinds: Ints, usual: Ints, is_odd: Bools) -> Bools:
    """For each row, whether every cell of an unusual kind would fit the column before its own."""
    fits_before = is_odd[:, 1:] & (kinds[:, 1:] == usual[:-1])
    n_odd = is_odd.sum(axis=1)
    # One odd cell alone is more likely a typing error, unless the cell before it is empty.
    left_a_gap = (fits_before & (kinds[:, :-1] == _BLANK)).any(axis=1)
    have_slipped: Bools = (fits_before.sum(axis=1) == n_odd) & ((n_odd > 1) | left_a_gap)
    return have_slipped
