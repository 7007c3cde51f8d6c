"""Finding identifiers: columns that name each row, or an owner of rows such as a customer."""

import re
from collections.abc import Sequence

import numpy as np

from dgps.datasets.columns.leaks import clusters_by_value, follows_values, for_any_class
from simulation_infrastructure.numerics import Floats, Ints

ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|idx|row[\W_]?(id|names?|no|number)?|no\.?|#"
    r"|unnamed: \d+)$)|[a-z](Id|ID)$"
)
OWNER_NAME = re.compile(
    r"(?i)(account|client|customer|employee|household|member|participant|patient|person|policy"
    r"|student|subject|user)[\W_]?(id|no\.?|nr|nbr|num|number|code|key|ref|name|#)?"
)
# Names such as week_number match too, so a match counts only together with other evidence.
SERIAL_NAME = re.compile(
    r"(?i:(^|[\W_])(no\.?|nr|nbr|num|number|code|key|ref|reference|serial)$|#$)"
    r"|[a-z](No|Nr|Nbr|Num|Number|Code|Key|Ref)$"
)
FILE_NAME = re.compile(r".*\w\.[A-Za-z][A-Za-z0-9]{1,6}|.*\\.+|.*/.*/.+")
MANY = 20
MOST_ROWS_OF_A_SOURCE = 50


def are_whole(numbers: Floats) -> bool:
    known = numbers[~np.isnan(numbers)]
    return bool((known == np.round(known)).all())


def numbers_the_rows(name: str, numbers: Floats, n_rows: int) -> bool:
    """Whether a column of whole numbers is a row number. `n_rows` includes rows with no label."""
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    mostly_unique = len(distinct) > 0.9 * len(known)
    if ID_NAME.search(name):
        return mostly_unique
    is_named = OWNER_NAME.fullmatch(name) or SERIAL_NAME.search(name)
    if is_named and mostly_unique and len(distinct) >= MANY:
        return True
    if len(distinct) < len(numbers):
        return False
    # Being unique or sorted is not enough. Either the numbers count the rows from about 0, perhaps
    # with some rows removed, or they are so dense that measurements would have repeated ten times.
    # The second test needs many rows, because a short run of numbers may be ages.
    span = distinct[-1] - distinct[0] + 1
    counts_rows = 0 <= distinct[0] <= 5 and n_rows >= 10 and span <= 3 * n_rows
    return bool(counts_rows or (n_rows >= 200 and n_rows**2 / (2 * span) > 10))


def names_the_rows(name: str, n_distinct: int, n_known: int) -> bool:
    """Whether a column of text is a name for each row."""
    share = n_distinct / n_known
    return share > 0.5 if ID_NAME.search(name) else share > 0.9 and n_known >= 10


def names_owners(name: str, codes: Floats, y: Ints | None, is_text: bool) -> bool:
    """Whether each value names an owner of rows, such as a customer. A region's code does not."""
    is_named = bool(ID_NAME.search(name) or OWNER_NAME.fullmatch(name))
    # A customer's age is the same in all their rows too, so numbers need an identifier's name.
    if not (is_named or is_text or SERIAL_NAME.search(name)):
        return False
    known = codes[~np.isnan(codes)]
    n_distinct = len(np.unique(known))
    if not (MANY / 2 if is_named else MANY) <= n_distinct < len(known):
        return False
    rows_each = len(known) / n_distinct
    is_owners_id = ID_NAME.search(name) and OWNER_NAME.fullmatch(name)
    if is_named and n_distinct >= MANY and (is_owners_id or rows_each <= MANY / 2):
        return True
    return (
        (is_named or rows_each <= MANY)
        and y is not None
        and for_any_class(follows_values, codes, y)
    )


def may_name_owners(numbers: Floats, y: Ints) -> bool:
    """Whether whole numbers may name owners: they are large, repeated, and each has one class."""
    known = numbers[~np.isnan(numbers)]
    n_distinct = len(np.unique(known))
    if n_distinct < max(MANY, len(known) / MANY):
        return False
    return bool(known.max() > MANY * len(known)) and for_any_class(follows_values, numbers, y)


def may_name_sources(names: Sequence[str], codes: Floats, y: Ints, n_columns: int) -> bool:
    """Whether each category may name the source of a few rows, such as a file or a site.

    That is so if the categories look like file names, or if the rows of one tend to share a class.
    """
    n_known = int(np.sum(~np.isnan(codes)))
    if not max(MANY, n_known / MOST_ROWS_OF_A_SOURCE) <= len(names) <= 0.9 * n_known:
        return False
    are_files = sum(bool(FILE_NAME.fullmatch(name[-200:])) for name in names) > 0.9 * len(names)
    return are_files or for_any_class(clusters_by_value, codes, y, n_columns)
