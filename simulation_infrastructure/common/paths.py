"""Paths, bytes to text, and bytes to a file that a crash leaves whole or absent."""

import math
import os
import re
import secrets
import shlex
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PureWindowsPath

UNFINISHED_PREFIX = ".unfinished-"

_ENCODINGS = {
    "ascii": "UTF-8",
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_32": "UTF-32",
    "cp1252": "Windows-1252",
}

_start: ContextVar[Path] = ContextVar("start")


@contextmanager
def keeping_directory() -> Iterator[None]:
    """A plug-in may call os.chdir. This undoes that at the end, and serves `anchored` till then."""
    token = _start.set(Path.cwd())
    try:
        with chdir(_start.get()):
            yield
    finally:
        _start.reset(token)


def anchored(path: str | Path) -> Path:
    """The absolute path that the caller meant, wherever a plug-in has gone since."""
    return (_start.get(Path()) / Path(path).expanduser()).absolute()


def relative_path(file: str | Path, folder: Path) -> str:
    """The way from `folder` to `file`. A file on another Windows drive keeps its own path."""
    # A link to a file keeps its name, whose ending may say how the file is to be read.
    place = Path(file).parent.resolve() / Path(file).name
    try:
        return Path(os.path.relpath(place, folder.resolve())).as_posix()
    except ValueError:
        return place.as_posix()


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return PureWindowsPath(path).name


def shareable_command(words: Iterable[str], start: Path | None = None) -> str:
    """A command without absolute paths: each is relative to `start`, or else like .../loans.csv."""

    def shortened(piece: str) -> str:
        path = PureWindowsPath(piece)  # This reads the paths of any system.
        # A backslash alone makes no path of a delimiter such as \t.
        if not (path.name and (piece.startswith("/") or path.is_absolute())):
            return piece
        if start and start.name and Path(piece).is_relative_to(start):
            return Path(piece).relative_to(start).as_posix()
        return f".../{path.name}"

    # A path may follow an option's name, or be in a list: --metrics=gm,/code/own.py:missed
    pieces = (re.split(r"(^--[\w-]+=|,\s*)", word) for word in words)
    return shlex.join("".join(map(shortened, word)) for word in pieces)


def decode(raw: bytes) -> tuple[str, str] | None:
    """The text and its encoding, or None where the bytes are not text."""
    from charset_normalizer import from_bytes

    # Validity and byte-order marks decide. The library's test of how much a sample looks like
    # prose is given nothing to judge, since it takes a UTF-8 column of euros for Windows-1252.
    # Nor may it obey words such as charset=windows-1252, which in a table are only a cell's text.
    match = from_bytes(
        raw,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=list(_ENCODINGS),
        preemptive_behaviour=False,
    ).best()
    return None if match is None else (str(match), _ENCODINGS[match.encoding])


def write_atomically(path: Path, content: bytes, workplace: Path | None = None) -> None:
    """By way of a new file in `workplace` or beside `path`. A link is replaced, not followed."""
    unfinished = (workplace or path.parent) / (UNFINISHED_PREFIX + secrets.token_hex(8))
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()
