"""Bytes to text, and bytes to a file that a crash leaves whole or absent."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

# Parquet readers skip names that start with a dot.
UNFINISHED_PREFIX = ".unfinished-"

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(raw: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None where the bytes are not text."""
    from charset_normalizer import from_bytes

    match = from_bytes(raw, cp_isolation=_ENCODINGS).best()
    return None if match is None else (str(match), match.encoding)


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
