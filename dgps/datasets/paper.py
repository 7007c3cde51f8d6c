"""The datasets of Krasanakis et al. (2017), read as its authors read them.

They come from the HDDT collection (Cieslak and Chawla, 2008) and the UCI repository, by way of the
authors' repository. Lung Cancer (Hong and Yang) and Thoracic Surgery (Lubicz, Pawelczyk, Rzechonek
and Kolodziej) are not in it, and come from other copies of UCI's. paper_files.csv lists them all.
"""

import csv
import hashlib
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgps.datasets.labelled import LabelledTable
from simulation_infrastructure.common.errors import InputError, option, require_extra

COMMIT = "1a0b561e6418e9df25a75006206598bff2babe2c"
_AUTHORS_REPOSITORY = f"MKLab-ITI/Posterior-Rebalancing/{COMMIT}"


class MissingFileError(InputError):
    """A file is not in the folder, or cannot be downloaded."""


class PaperFile(NamedTuple):
    name: str
    file: str
    path_in_source: str
    label_column: str
    sha256: str
    repository: str = ""
    """The repository and commit that hold the file. Empty for the authors' own repository."""

    @property
    def source(self) -> str:
        return f"https://raw.githubusercontent.com/{self.repository or _AUTHORS_REPOSITORY}"


def paper_files() -> list[PaperFile]:
    with Path(__file__).with_name("paper_files.csv").open(encoding="utf-8") as listing:
        return [PaperFile(**row) for row in csv.DictReader(listing)]


def locate(entry: PaperFile, folder: Path | None, inform: Callable[[str], None]) -> Path:
    """Return the path of the file in `folder`. With no folder, download the file to the cache."""
    if folder is None:
        return _cached(entry, inform)
    path = folder / entry.file
    if not path.is_file():
        raise MissingFileError(
            f"{folder} has no {entry.file}. Download that file into the folder from "
            f"{entry.source}/{entry.path_in_source}"
        )
    if not _is_intact(path, entry.sha256):
        raise InputError(
            f"{path} is not the paper's file: its SHA-256 should be {entry.sha256}. Download the "
            f"file again from {entry.source}/{entry.path_in_source}"
        )
    return path


def _cached(entry: PaperFile, inform: Callable[[str], None]) -> Path:
    from http.client import HTTPException

    pooch = require_extra("pooch", "download")
    path: Path = pooch.os_cache("imbsim") / COMMIT[:12] / entry.file
    if path.is_file() and _is_intact(path, entry.sha256):
        return path
    inform(f"downloading {entry.file} to {path.parent}")
    pooch.get_logger().setLevel("WARNING")  # pooch would log the download even in a quiet run.
    root = os.environ.get("IMBSIM_PAPER_MIRROR", entry.source)
    url = f"{root.rstrip('/')}/{entry.path_in_source}"
    try:
        pooch.retrieve(url, entry.sha256, path.name, path.parent, downloader=_fetch)
    except (OSError, ValueError, HTTPException) as error:
        raise MissingFileError(
            f"could not download {url}: {str(error).rstrip('.')}. Try again, or put the files in "
            f"a folder and give that folder to {option('data')}."
        ) from error
    return path


def _fetch(url: str, target: str, _: object) -> None:
    """Download a file. Unlike pooch's own downloader, this one also takes a file:// address."""
    from urllib.request import urlopen

    with urlopen(url, timeout=20) as response:
        Path(target).write_bytes(response.read())


def _is_intact(path: Path, sha256: str) -> bool:
    """Whether the file has this hash. Line endings that git changed on Windows are allowed."""
    content = path.read_bytes()
    forms = (content, content.replace(b"\r\n", b"\n"))
    return any(hashlib.sha256(form).hexdigest() == sha256 for form in forms)


def read_as_published(path: str, name: str, label_column: str) -> LabelledTable:
    """Read one of the paper's files in the way that its authors did.

    Text is numbered in order of first appearance, `?` is 0, and identifiers stay in.

    The authors read an ARFF file with Weka, whose logistic regression gives a text column of more
    than two values an indicator for each.

    Args:
        path: One of the paper's files.
        name: The dataset's name in the results.
        label_column: "first" or "last". The smallest class is set against the rest.
    """
    if not Path(path).is_file():
        raise InputError(f"{path} is no longer there. Put the file back at that path.")
    lines = Path(path).read_text(encoding="latin-1").replace(",", " ").splitlines()
    rows = (line.split() for line in lines if not line.startswith("@"))  # An ARFF file's header.
    columns = list(zip(*filter(None, rows), strict=True))
    labels = columns.pop(0 if label_column == "first" else -1)
    if Path(path).suffix == ".arff":
        columns = [part for column in columns for part in _indicators(column)]
    sizes = Counter(labels)
    smallest = min(sizes, key=sizes.__getitem__)
    return LabelledTable(
        name,
        np.column_stack([_as_numbers(column) for column in columns]),
        (False,) * len(columns),
        np.array([label == smallest for label in labels], dtype=np.int64),
        columns=tuple(f"#{number}" for number in range(1, len(columns) + 1)),
        categories=((),) * len(columns),
        reader=f"{__name__}:read_as_published",
        arguments={"path": str(Path(path).resolve()), "name": name, "label_column": label_column},
    )


def _indicators(column: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return a 0/1 column for each word. A column of numbers or of two values stays as it is."""
    values = dict.fromkeys(column)
    if len(values) <= 2 or not all(value[0].isalpha() for value in values):
        return [column]
    return [tuple(str(int(text == value)) for text in column) for value in values]


def _as_numbers(column: tuple[str, ...]) -> list[float]:
    texts = [text for text in dict.fromkeys(column) if text != "?"]
    try:
        values = {text: float(text) for text in texts}
    except ValueError:
        values = {text: float(number) for number, text in enumerate(texts)}
    return [values.get(text, 0.0) for text in column]
