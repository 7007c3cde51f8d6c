"""Bytes to text, and bytes to a file that a crash leaves whole or absent."""

import math
import os
import secrets
from contextlib import suppress
from pathlib import Path

# Parquet readers skip names that start with a dot.
UNFINISHED_PREFIX = ".unfinished-"

_ENCODINGS = {
    "ascii": "UTF-8",
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16-LE",
    "utf_16_be": "UTF-16-BE",
    "utf_32": "UTF-32",
    "cp1252": "Windows-1252",
}


def decode(raw: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None where the bytes are not text."""
    from charset_normalizer import from_bytes

    # A table has more symbols than prose, so no share of them rules an encoding out.
    match = from_bytes(raw, cp_isolation=list(_ENCODINGS), threshold=math.inf).best()
    return None if match is None else (str(match), _ENCODINGS[match.encoding])


def write_atomically(path: Path, content: bytes) -> None:
    """By way of a new file, so a link at `path` is replaced and not followed."""
    unfinished = path.with_name(UNFINISHED_PREFIX + secrets.token_hex(8))
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()
