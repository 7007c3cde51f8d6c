"""From a file's bytes to its text."""

import codecs
import re

from simulation_infrastructure.errors import InputError

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def decode(raw: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with plain line ends, and its encoding."""
    for name in [encoding] if encoding else _likely_encodings(raw):
        try:
            text = raw.decode(name)
            break
        except LookupError:
            raise InputError(f"unknown --encoding {name!r}. Try utf-8 or cp1252.") from None
        except ValueError:
            continue
    else:
        raise InputError(
            f"it is a binary file, or text that is not {name}. Save it as CSV, or give --encoding."
        )
    start = text[:10_000]
    if len(CONTROL.findall(start)) > len(start) / 50:
        raise InputError(
            "it is a binary file, not a table. Unpack it, or save it as CSV, xlsx or Parquet. "
            "If it is text, give --encoding."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip("\ufeff\x1a")
    if not text or text.isspace():
        raise InputError("it is empty.")
    return text, name


def _likely_encodings(raw: bytes) -> list[str]:
    for mark, name in MARKS.items():
        if raw.startswith(mark):
            return [name]
    # Digits and separators in UTF-16 have a zero in every other byte.
    for offset, name in enumerate(["UTF-16-BE", "UTF-16-LE"]):
        half = raw[offset:2000:2]
        if half.count(0) > len(half) / 2:
            return [name]
    return ["UTF-8", "Windows-1252"]
