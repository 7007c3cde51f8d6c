"""Reading a file of any format into a RawTable."""

import io
import re
from pathlib import Path

from dgps.datasets import limits
from dgps.datasets.formats.archives import unpack, unpacked_name
from dgps.datasets.formats.arff import is_arff, read_arff
from dgps.datasets.formats.delimited import read_delimited
from dgps.datasets.formats.frames_and_workbooks import read_parquet, read_workbook
from dgps.datasets.formats.raw_table import RawTable
from simulation_infrastructure.common.errors import InputError, counted, option
from simulation_infrastructure.common.paths import decode

CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")


def read_file(
    path: Path,
    delimiter: str | None,
    header: bool | None,
    encoding: str | None,
    sheet: str | None,
    missing: list[str],
) -> tuple[str, RawTable]:
    """Return the dataset's name and its table.

    The content decides the format, because an extension such as .dat says little.
    """
    raw, layers = unpack(_read_bytes(path))
    if raw.startswith(b"PAR1\x15"):
        table = read_parquet(raw)
    elif raw.startswith(b"PK\x03\x04"):
        table = read_workbook(raw, sheet, header)
        table.form_options = ("sheet", "header")
    else:
        warnings: list[str] = []
        text, encoding = _as_text(raw, encoding, warnings)
        del raw
        if is_arff(text):
            table = read_arff(text, missing)
            table.form_options = ("encoding",)
        else:
            table = read_delimited(text, delimiter, header)
            table.form_options = ("delimiter", "header", "encoding")
        table.parsed.insert(1, encoding)
        table.warnings += warnings
    table.parsed[:0] = layers
    return unpacked_name(path) if layers else path.stem, table


def _read_bytes(path: Path) -> bytes:
    content = io.BytesIO()
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size until it is read. Reading up to the limit in one call would
            # reserve that much memory.
            while chunk := file.read(1 << 20):
                content.write(chunk)
                limits.check_bytes(content.tell())
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}.") from error
    return content.getvalue()


def _as_text(raw: bytes, encoding: str | None, warnings: list[str]) -> tuple[str, str]:
    """Decode the bytes, and return the text with Unix line ends and the name of its encoding.

    Any warning is added to `warnings`.
    """
    try:
        decoded = (raw.decode(encoding), encoding) if encoding else decode(raw)
    except LookupError:
        raise InputError(f"unknown {option('encoding', encoding)}. Try utf-8 or cp1252.") from None
    except ValueError:
        decoded = None
    if decoded is None or len(CONTROL.findall(start := decoded[0][:10_000])) > len(start) / 50:
        advice = f" {_utf_16_advice(raw)}" if b"\0" in raw else ""
        raise InputError(
            f"the file is binary, or its text is not {encoding or 'Unicode or Windows-1252'}. Save "
            "the table as CSV, xlsx or Parquet, or name its encoding with "
            f"{option('encoding')}.{advice}"
        )
    text, encoding = decoded
    if zeros := text.count("\0"):
        warnings.append(f"Skipped {counted(zeros, 'zero byte')}. {_utf_16_advice(raw)}")
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a")
    if not text or text.isspace():
        raise InputError("the file is empty.")
    return text, encoding


def _utf_16_advice(raw: bytes) -> str:
    # A digit or a separator has its zero byte second in little-endian, and first in big-endian.
    name = "utf-16-le" if raw[1::2].count(0) >= raw[::2].count(0) else "utf-16-be"
    return f"If the file is UTF-16 with no byte-order mark, give {option('encoding', name)}."
