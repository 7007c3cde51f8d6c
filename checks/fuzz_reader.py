"""Files of every form, damaged at random. Each must be read, or refused with an InputError.

python checks/fuzz_reader.py [CASES [FIRST_SEED]]
"""

import bz2
import faulthandler
import gzip
import io
import lzma
import random
import re
import sys
import tarfile
import tempfile
import traceback
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pandas as pd

from dgps.datasets.reading import read_dataset
from simulation_infrastructure import InputError

PATIENCE_SECONDS = 30
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#%'(),-.09;<?@\\{|}\x1a\x80\xff"),
    *(text.encode() for text in ("\ufeff", "€", "²", "\u0663", "\u2028", "\x85", "İ")),
    *(b"inf", b"nan", b"1e999", b"9" * 400, b"NA", b"Total", b"1,234", b"31/02/2024", b"{}", b"''"),
    *(b"0001-01-01", b"9999-12-31", b"sep=;\n", b"@data\n", b"@attribute z string\n", b"yyyy"),
]
OPTIONS: list[dict[str, object]] = [
    *[{}] * 12,
    *({name: 1} for name in ("target", "positive", "drop", "keep", "categorical", "sheet")),
    *({"header": flag} for flag in (True, False)),
    *({"delimiter": mark} for mark in (",", "space", "¦")),
    *({"encoding": name} for name in ("latin-1", "utf-16", "utf-7")),
    {"decimal": ","},
    {"missing": ["no", "1"]},
]
HEADER = """@relation r
@attribute size numeric % in metres
@attribute day date "yyyy-MM-dd"
@attribute town {Aix, 'Le Mans', Zürich}
@attribute ill {no,yes}
"""


def zipped(members: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(content: bytes) -> bytes:
    buffer, entry = io.BytesIO(), tarfile.TarInfo("table.csv")
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@cache
def samples() -> list[bytes | dict[str, bytes]]:
    """The undamaged files. A workbook also comes as parts, so that damage passes its checksums."""
    rows = [
        (
            i * 1.25,
            f"2024-01-{i + 10}",
            ("Aix", "Le Mans", "Zürich")[i % 3],
            "no" if i % 4 else "yes",
        )
        for i in range(12)
    ]
    frame = pd.DataFrame(rows, columns=["size", "day", "town", "ill"])
    dense = frame.to_csv(index=False, header=False)
    sparse = "".join("{{0 {},1 {},2 '{}',3 {}}}\n".format(*row) for row in rows)
    texts = [
        frame.to_csv(),
        frame.to_csv(index=False, sep=";", decimal=","),
        frame.to_csv(index=False, sep=" ", header=False),
        "A title\n\nsize,day,town,ill\n(m),,,\n" + dense + "Total,,,\n",
        HEADER + "@data\n" + dense,
        HEADER + "@data\n" + sparse,
        HEADER + "@inputs size, town\n@outputs ill\n@data\n" + dense,
    ]
    workbook = io.BytesIO()
    frame.assign(day=pd.to_datetime(frame.day), town="=A2*2").to_excel(workbook, index=False)
    with zipfile.ZipFile(workbook) as archive:
        # Without the time of writing, so that a seed always gives the same file.
        parts = {n: archive.read(n) for n in archive.namelist() if n != "docProps/core.xml"}
    files = [texts[0].encode("utf-16"), texts[1].encode("cp1252"), frame.to_parquet()]
    return [*map(str.encode, texts), *files, zipped(parts), parts]


def damaged(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(content))
        stop = start + rng.choice([0, 1, 1, 4, 40, len(content)])
        piece = rng.choice(PIECES)
        if rng.random() < 0.2:
            content = content.replace(rng.choice(re.findall(rb"\w+|\W", content) or PIECES), piece)
        else:
            middle = [b"", piece, piece, piece * 300, rng.randbytes(1), content[start:stop] * 2]
            content = content[:start] + rng.choice(middle) + content[stop:]
        content = content[:200_000]
    return content


def make_file(rng: random.Random) -> bytes:
    sample = rng.choice(samples())
    if isinstance(sample, dict):
        name = rng.choice([*sample, *["xl/worksheets/sheet1.xml"] * 9])
        return zipped(sample | {name: damaged(sample[name], rng)})
    if rng.random() < 0.8:
        return damaged(sample, rng)
    pack = rng.choice(
        [
            lambda b: gzip.compress(b, mtime=0),
            bz2.compress,
            lambda b: lzma.compress(b, preset=0),
            tarred,
            lambda b: zipped({"t": b}),
        ]
    )
    return damaged(pack(sample), rng) if rng.random() < 0.7 else pack(damaged(sample, rng))


def outcome(seed: int, path: Path) -> str:
    """Read one damaged file, and return "read" or "refused". Any other error is raised."""
    rng = random.Random(seed)
    path.write_bytes(make_file(rng))
    try:
        read_dataset(path, **rng.choice(OPTIONS))  # type: ignore[arg-type]
    except InputError:
        return "refused"
    return "read"


def main(cases: int = 20_000, first: int = 0) -> int:
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + cases):
            faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
            try:
                counts[outcome(seed, Path(folder, "table"))] += 1
            except Exception:
                counts["crashed"] += 1
                print(f"Seed {seed}: {traceback.format_exc()}")
    faulthandler.cancel_dump_traceback_later()
    print(", ".join(f"{counts[kind]:,} {kind}" for kind in ("read", "refused", "crashed")))
    return int(counts["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
