"""A packed file is read as the file inside it."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile

import pandas as pd
import pytest

from dgps.datasets import limits
from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError

CSV = b"size,ill\n1.5,no\n2.5,yes\n0.5,no\n"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(content):
    buffer, entry = io.BytesIO(), tarfile.TarInfo("./a.csv")
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


PACKINGS = {
    ".gz": gzip.compress,
    ".BZ2": bz2.compress,
    ".xz": lzma.compress,
    ".zip": lambda content: zipped(
        {"d/": "", "d/a": content, "__MACOSX/d/._a": "x", "d/.DS_Store": "x", "README.txt": "x"}
    ),
    ".bz2.zip": lambda content: zipped({"a": content}, zipfile.ZIP_BZIP2),
    ".xz.zip": lambda content: zipped({"a": content}, zipfile.ZIP_LZMA),
    ".tar.gz": lambda content: gzip.compress(tarred(content)),
    ".gz.zip.xz": lambda content: lzma.compress(zipped({"a.gz": gzip.compress(content)})),
    "": gzip.compress,
}


@pytest.mark.parametrize("suffix", PACKINGS)
@pytest.mark.parametrize("form", ["csv", "parquet", "excel"])
def test_it_reads_the_table_inside(suffix, form, tmp_path):
    inner, path = io.BytesIO(), tmp_path / f"ward.2024.dat{suffix}"
    getattr(pd.read_csv(io.BytesIO(CSV)), f"to_{form}")(inner, index=False)
    path.write_bytes(PACKINGS[suffix](inner.getvalue()))
    data = read_dataset(path)
    assert data.name == "ward.2024"
    assert (data.features.tolist(), data.y.tolist()) == ([[1.5], [2.5], [0.5]], [0, 1, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"train.csv": CSV, "test.csv": CSV}), r"2 files \('train.csv', 'test.csv'\)"),
        (zipped({}), "no table"),
        (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
        (gzip.compress(CSV)[:-9], "gzip file cannot be unpacked"),
        (gzip.compress(PACKINGS[".tar.gz"](PACKINGS[".tar.gz"](CSV))), "more than 4 times"),
    ],
    ids=range(5),
)
def test_refusals(content, message, tmp_path):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / "a")


@pytest.mark.parametrize("suffix", PACKINGS)
def test_the_limit_holds_for_the_unpacked_bytes(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    (tmp_path / "a").write_bytes(PACKINGS[suffix](CSV + b"\n" * 20_000))
    with pytest.raises(InputError, match="unpacks to more than the limit of 20,000 bytes"):
        read_dataset(tmp_path / "a")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_gigabytes_are_refused_with_little_memory(tmp_path):
    (tmp_path / "a").write_bytes(zipped({"a.gz": gzip.compress(b"0" * 10**7) * 1000}))
    program = """
import resource, sys
from dgps.datasets.reading import read_dataset
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 50_000_000,) * 2)
read_dataset(sys.argv[1])
"""
    command = [sys.executable, "-c", program, tmp_path / "a"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "unpacks to more than the limit of 1,000,000,000 bytes" in done.stderr


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_lies_about_its_size_is_refused_with_little_memory(method, tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("[Content_Types].xml", bytes(20_000_000))
        archive.infolist()[0].file_size = 100
    workbook = buffer.getvalue()
    for content in (workbook, workbook.replace(b"Types].xml", b"Types].csv")):
        (tmp_path / "a").write_bytes(content)
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match="larger than it declares"):
                read_dataset(tmp_path / "a")
            assert tracemalloc.get_traced_memory()[1] < 15_000_000
        finally:
            tracemalloc.stop()
