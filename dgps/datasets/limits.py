"""How large a dataset may be."""

from simulation_infrastructure.common.errors import InputError, option

MAX_BYTES = 1_000_000_000
MAX_LAYERS = 4
MAX_COLUMNS = 50_000
MAX_CELLS = 200_000_000
MAX_CATEGORIES = 2_000
MAX_CLASSES = 200
MAX_KEPT_CLASSES = 50
"""The limit with `multiclass`. Fits and confusion matrices grow with the square of this number."""


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"the file holds {size:,} bytes, and the limit is {MAX_BYTES:,}. Use a sample of its "
            "rows."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"the file unpacks to more than the limit of {MAX_BYTES:,} bytes. Use a sample of its "
            "rows."
        )


def check_layers(count: int) -> None:
    if count > MAX_LAYERS:
        raise InputError(
            f"the file is packed more than {MAX_LAYERS} times, one layer inside another. Unpack "
            "the file, and give the table that is inside."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"the table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Remove some "
            "columns from the table."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"the table has {rows:,} rows by {columns:,} columns, which is more than the limit of "
            f"{MAX_CELLS:,} cells. Use a sample of its rows."
        )


def check_encoded(rows: int, widths: list[tuple[int, str]]) -> None:
    """Refuse a table that one-hot encoding would make too large.

    `widths` holds, for each feature, its number of encoded columns and its name.
    """
    cells = rows * sum(width for width, _ in widths)
    if cells > MAX_CELLS:
        width, name = max(widths)
        raise InputError(
            f"one-hot encoding gives {cells:,} cells, and the limit is {MAX_CELLS:,}. The feature "
            f"with the most categories is {name}, which has {width:,}. Leave that column out with "
            f"{option('drop')}, or use fewer rows."
        )
