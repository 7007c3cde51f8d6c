"""Unpacking compressed files and archives, which are recognised by their content."""

import bz2
import copy
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, cast

from dgps.datasets import limits
from dgps.datasets.formats.raw_table import shown
from simulation_infrastructure.common.errors import InputError, first_few

SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar(\x0000|  \x00)",
}
SUFFIXES = re.compile(r"(?i)(?<=.)(\.(gz|gzip|bz2|xz|zip|tar|tgz|tbz2|txz))+$")
LITTER = re.compile(r"(?i)(^|/)(__MACOSX/|(\.[^/]*|thumbs\.db|desktop\.ini)$)")
PROSE = re.compile(r"(?i)(^|/)(readme|licen[cs]e)(\.\w+)?$|\.(md|names|pdf)$")
WORKBOOK_PART = "[Content_Types].xml"


def unpacked_name(path: Path) -> str:
    return PurePosixPath(SUFFIXES.sub("", path.name)).stem


def unpack(raw: bytes) -> tuple[bytes, list[str]]:
    """Return the bytes of the innermost file, and a phrase for each layer of packing around it."""
    stream: IO[bytes] = io.BytesIO(raw)
    layers: list[str] = []
    with ExitStack() as stack:
        while packing := _packing(stream):
            try:
                if (inner := _open(stream, packing)) is None:
                    break
                stream = stack.enter_context(inner[0])
                layers.append(inner[1])
                limits.check_layers(len(layers))
                _check_unpacked_size(stream)
            except InputError:
                raise
            except Exception as error:  # Each decompressor has errors of its own.
                raise InputError(
                    f"the {packing} file cannot be unpacked ({error}). Download or save the file "
                    "again, or unpack it yourself."
                ) from error
        return stream.read() if layers else raw, layers


def check_members(archive: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo]) -> None:
    """Refuse members that are too large, or larger than the archive declares.

    zipfile may unpack a whole member in memory before it cuts the member to its declared size.
    """
    limits.check_unpacked(sum(member.file_size for member in members))
    for member in members:
        size = 0
        with _open_whole(archive, member) as stream:
            while chunk := stream.read(1 << 16):
                if (size := size + len(chunk)) > member.file_size:
                    raise zipfile.BadZipFile(f"{shown(member.filename)} is larger than it declares")


def _open_whole(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Open a member as a stream that ignores the declared size, and unpacks only what is read."""
    entry = copy.copy(member)
    entry.file_size = sys.maxsize
    if member.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return archive.open(entry)
    entry.compress_type = zipfile.ZIP_STORED
    del entry.CRC  # The checksum is of the unpacked bytes, and these are still packed.
    packed = archive.read(entry)
    if member.compress_type == zipfile.ZIP_BZIP2:
        return bz2.BZ2File(io.BytesIO(packed))
    # An .lzma file starts with five bytes of properties. Then comes its size, which is given as
    # unknown if a mark ends the data.
    size = b"\xff" * 8 if member.flag_bits & 2 else member.file_size.to_bytes(8, "little")
    return lzma.LZMAFile(io.BytesIO(packed[4:9] + size + packed[9:]), format=lzma.FORMAT_ALONE)


def _packing(stream: IO[bytes]) -> str | None:
    start = stream.read(512)
    stream.seek(0)
    return next((name for name, mark in SIGNATURES.items() if re.match(mark, start)), None)


def _check_unpacked_size(stream: IO[bytes]) -> None:
    """Refuse a stream that unpacks past the limit. No bytes are kept, so this takes no memory."""
    size = 0
    while chunk := stream.read(1 << 16):
        limits.check_unpacked(size := size + len(chunk))
    stream.seek(0)


def _open(stream: IO[bytes], packing: str) -> tuple[IO[bytes], str] | None:
    """Open one layer of packing, and return its content and a phrase that describes the layer.

    Returns None for an Excel workbook, which is a zip file too.
    """
    if packing == "zip":
        archive = zipfile.ZipFile(stream)
        if WORKBOOK_PART in archive.namelist():
            stream.seek(0)
            return None
        if {"mimetype", "content.xml"} <= set(archive.namelist()):
            raise InputError(
                "imbsim cannot read an OpenDocument file. Save the table as xlsx or CSV."
            )
        name = _only_table(entry.filename for entry in archive.infolist() if not entry.is_dir())
        check_members(archive, [archive.getinfo(name)])
        return archive.open(name), f"{shown(name)} in a zip file"
    if packing == "tar":
        bundle = tarfile.TarFile(fileobj=stream)
        name = _only_table(entry.name for entry in bundle if entry.isfile())
        return cast(IO[bytes], bundle.extractfile(name)), f"{shown(name)} in a tar file"
    if packing == "gzip":
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")), packing
    return bz2.BZ2File(stream) if packing == "bz2" else lzma.LZMAFile(stream), packing


def _only_table(names: Iterable[str]) -> str:
    tables = [name for name in names if not LITTER.search(name) and not PROSE.search(name)]
    if not tables:
        raise InputError("the archive has no table in it. Give a file that holds a table.")
    if len(tables) > 1:
        raise InputError(
            f"the archive holds {len(tables):,} files ({first_few(map(shown, tables), 5)}), but it "
            "must hold one table. Unpack the archive, and give the file that you mean."
        )
    return tables[0]
