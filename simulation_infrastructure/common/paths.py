"""Working with paths, decoding text, and writing a file so that a crash cannot leave half of it."""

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
    """Remember the working folder for `anchored`, and return to that folder at the end.

    A plug-in may call os.chdir in between.
    """
    token = _start.set(Path.cwd())
    try:
        with chdir(_start.get()):
            yield
    finally:
        _start.reset(token)


def anchored(path: str | Path) -> Path:
    """The absolute path that the caller meant, even if a plug-in has changed the working folder."""
    return (_start.get(Path()) / Path(path).expanduser()).absolute()


def relative_path(file: str | Path, folder: Path) -> str:
    """The path of `file` relative to `folder`. On another Windows drive, the path is absolute."""
    # A link to a file keeps its name, whose ending may say how the file is to be read.
    place = Path(file).parent.resolve() / Path(file).name
    try:
        return Path(os.path.relpath(place, folder.resolve())).as_posix()
    except ValueError:
        return place.as_posix()


def file_name(path: str) -> str:
    """The last part of a path, which may come from any operating system."""
    return PureWindowsPath(path).name


def shareable_command(words: Iterable[str], start: Path | None = None) -> str:
    """The command without absolute paths, which could show private folder names.

    A path inside `start` becomes relative to it. Any other path becomes like .../loans.csv.
    """

    def shortened(piece: str) -> str:
        path = PureWindowsPath(piece)  # This reads the paths of any system.
        # A delimiter such as \t starts with a backslash, but is not a path.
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

    # Only valid bytes and byte-order marks decide. The library's test of whether a sample looks
    # like prose is turned off, because it takes a UTF-8 column of euros for Windows-1252. So is its
    # search for words such as charset=windows-1252, which in a table are only a cell's text.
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
    """Write the whole file or nothing.

    The content goes to a new file, in `workplace` or beside `path`, which is then renamed. If
    `path` is a link, the link itself is replaced.
    """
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
