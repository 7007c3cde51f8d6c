"""The datasets of Krasanakis et al. (2017), read as its authors read them.

They come from the HDDT collection (Cieslak and Chawla, 2008) and the UCI repository, by way of the
authors' repository. paper_files.csv lists them.
"""

import csv
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgps.datasets.dataset import Dataset
from dgps.datasets.download import cache_folder, download, is_intact
from simulation_infrastructure.errors import InputError

COMMIT = "1a0b561e6418e9df25a75006206598bff2babe2c"
SOURCE = f"https://raw.githubusercontent.com/MKLab-ITI/Posterior-Rebalancing/{COMMIT}"


class PaperFile(NamedTuple):
    name: str
    file: str
    path_in_source: str
    label_column: str
    sha256: str


def paper_files() -> list[PaperFile]:
    with Path(__file__).with_name("paper_files.csv").open(encoding="utf-8") as listing:
        return [PaperFile(**row) for row in csv.DictReader(listing)]


def locate(entry: PaperFile, folder: Path | None, inform: Callable[[str], None]) -> Path:
    """The file in `folder`, or without one in the cache, where it is downloaded if need be."""
    if folder is not None:
        path = folder / entry.file
        if not path.is_file():
            raise InputError(f"{folder} has no {entry.file}. It is {SOURCE}/{entry.path_in_source}")
        if not is_intact(path, entry.sha256):
            raise InputError(
                f"{path} is not the paper's file: its SHA-256 should be {entry.sha256}."
            )
        return path
    path = cache_folder() / COMMIT[:12] / entry.file
    if not is_intact(path, entry.sha256):
        inform(f"downloading {entry.file} to {path.parent}")
        source = os.environ.get("IMBSIM_PAPER_MIRROR", SOURCE).rstrip("/")
        try:
            download(f"{source}/{entry.path_in_source}", path, entry.sha256)
        except InputError as error:
            raise InputError(
                f"{error}. Try again, or put the files in a folder and pass it as --data."
            ) from error
    return path


def read_as_published(path: str, name: str, label_column: str) -> Dataset:
    """Text is numbered in order of first appearance, `?` is 0, and identifiers stay in."""
    if not Path(path).is_file():
        raise InputError(f"{path} is no longer there.")
    lines = Path(path).read_text(encoding="latin-1").replace(",", " ").splitlines()
    columns = list(zip(*filter(None, map(str.split, lines)), strict=True))
    labels = columns.pop(0 if label_column == "first" else -1)
    sizes = Counter(labels)
    smallest = min(sizes, key=sizes.__getitem__)
    return Dataset(
        name,
        np.column_stack([_as_numbers(column) for column in columns]),
        (False,) * len(columns),
        np.array([label == smallest for label in labels], dtype=np.int64),
        reader=f"{__name__}:read_as_published",
        arguments={"path": str(Path(path).resolve()), "name": name, "label_column": label_column},
    )


def _as_numbers(column: tuple[str, ...]) -> list[float]:
    texts = [text for text in dict.fromkeys(column) if text != "?"]
    try:
        values = {text: float(text) for text in texts}
    except ValueError:
        values = {text: float(number) for number, text in enumerate(texts)}
    return [values.get(text, 0.0) for text in column]
