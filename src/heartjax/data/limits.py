"""The largest tables that are read, checked before they fill the memory."""

from heartjax.errors import InputError

MOST_ROWS = 5_000_000
MOST_COLUMNS = 200_000
MOST_CELLS = 200_000_000
MOST_BYTES = 2**30


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for count, most, what, cure in (
        (rows, MOST_ROWS, "rows", "a sample of its rows"),
        (columns, MOST_COLUMNS, "columns", "fewer columns"),
        (rows * columns, MOST_CELLS, "cells", "fewer rows or columns"),
    ):
        if count > most:
            raise InputError(f"The table has {count:,} {what}; the limit is {most:,}. Give {cure}.")


def check_bytes(count: int) -> None:
    """Refuse a file that is too large, on disk or unpacked."""
    if count > MOST_BYTES:
        raise InputError(
            f"The file holds more than the limit of {MOST_BYTES / 2**20:,.0f} MiB. "
            "Give a sample of its rows, or a Parquet file."
        )
