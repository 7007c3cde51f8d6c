"""manifest.json: what it holds, and reading it back as plain records."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from simulation_infrastructure.analysis.views import STATISTICS
from simulation_infrastructure.errors import InputError, check_choice
from simulation_infrastructure.metrics.catalog import FIT, POSTERIORS, Metric, resolve_metrics
from simulation_infrastructure.records import (
    AlgorithmRecord,
    Rows,
    ScenarioRecord,
    StudyRecord,
    View,
)

FORMAT, FORMAT_VERSION = "imbsim", 1
MANIFEST, SPARE = "manifest.json", ".manifest-copy.json"
HASH_MARK = "#"

Spec = dict[str, object]
"""A recipe or a function, as `specify` gives it."""
Factors = dict[str, str | bool | int | float | None]


class SourceEntry(Struct):
    """A user's class or function. `file` is relative to the folder."""

    sha256: str
    file: str | None
    module: str | None


class MetricEntry(Struct):
    """A built-in metric has only its name."""

    name: str
    needs: str | UnsetType = UNSET
    better: str | float | UnsetType | None = UNSET
    meaning: str | UnsetType = UNSET
    spec: object = UNSET

    @property
    def is_built_in(self) -> bool:
        return self.spec is UNSET

    def metric(self) -> Metric | str:
        if self.is_built_in:
            return self.name
        needs = POSTERIORS if self.needs == POSTERIORS else FIT
        better = None if self.better is UNSET else self.better
        if isinstance(better, str):
            check_choice("direction", better, ("higher", "lower"))
        return Metric(self.name, needs, better, self.meaning or "")


class ViewEntry(Struct):
    statistic: str
    baseline: str | None
    margins: dict[str, float]

    def __post_init__(self) -> None:
        check_choice("statistic", self.statistic, STATISTICS)


class AlgorithmEntry(Struct):
    name: str
    description: str
    factors: Factors
    gives_posteriors: bool
    reference: str | None
    spec: Spec
    reference_spec: Spec

    def record(self) -> AlgorithmRecord:
        about = self.name, self.description, dict(self.factors)
        return AlgorithmRecord(*about, self.gives_posteriors, self.reference, Rows.merge([], []))


class ScenarioEntry(Struct):
    name: str
    description: str
    factors: Factors
    first_class_weight: float
    knows_truth: bool
    folds: int
    requested: int
    notes: list[str]
    spec: Spec
    algorithms: Annotated[list[AlgorithmEntry], Meta(min_length=1)]
    stopping_note: str = ""

    def record(self) -> ScenarioRecord:
        return ScenarioRecord(
            self.name,
            self.description,
            dict(self.factors),
            self.first_class_weight,
            self.knows_truth,
            self.folds,
            self.requested,
            [algorithm.record() for algorithm in self.algorithms],
            list(self.notes),
            stopping_note=self.stopping_note,
        )


class Manifest(Struct):
    """docs/stored-runs.md describes each key."""

    study: str
    aim: str
    seed: int | None
    first_dataset_seed: int
    engine: str
    command: str
    versions: dict[str, str]
    earlier_versions: list[dict[str, str]]
    sources: dict[str, SourceEntry]
    metrics: list[MetricEntry]
    shown_metrics: list[str]
    published: str
    view: ViewEntry
    scenarios: list[ScenarioEntry]
    run_id: str
    factor_columns: dict[str, str]

    def measured(self) -> tuple[Metric, ...]:
        """A user's metric comes without its function, which only replay loads."""
        return resolve_metrics(entry.metric() for entry in self.metrics)

    def record(self) -> StudyRecord:
        """With no rows yet."""
        return StudyRecord(
            self.study,
            self.aim,
            self.seed,
            self.engine,
            resolve_metrics(self.shown_metrics, self.measured()),
            [scenario.record() for scenario in self.scenarios],
            self.command,
            self.versions,
            self.published,
            View(self.view.statistic, self.view.baseline, self.view.margins),
        )

    def encode(self) -> bytes:
        # By json, as msgspec refuses numpy's floats and file names that are not UTF-8.
        content = {"format": FORMAT, "format_version": FORMAT_VERSION} | _members(self)
        return json.dumps(content, indent=1, allow_nan=False, default=_members).encode() + b"\n"


def _members(entry: Struct) -> dict[str, object]:
    return {k: v for k, v in msgspec.structs.asdict(entry).items() if v is not UNSET}


def read_manifest(folder: Path, warn: Callable[[str], None]) -> Manifest | None:
    """The folder's manifest or else its spare copy, and None where it has neither."""
    faults = []
    for path in filter(Path.exists, (folder / MANIFEST, folder / SPARE)):
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            faults.append(f"{path} is damaged ({error})")
            continue
        manifest = _convert(path, content)
        if faults:
            warn(f"{faults[0]}, so its copy was used")
        return manifest
    if faults:
        raise InputError(f"{faults[0]}. Restore it from a backup, or use another folder.")
    return None


def _convert(path: Path, content: object) -> Manifest:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not an imbsim manifest. Use another folder.")
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {content.get('format_version')!r}, and this imbsim reads "
            f"version {FORMAT_VERSION}. A newer format needs a newer imbsim: upgrade to open it."
        )
    try:
        manifest = msgspec.convert(content, Manifest)
        resolve_metrics(manifest.shown_metrics, manifest.measured())
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(
            f"{path} is damaged ({error}). If it was edited, "
            f"delete it: its copy, {SPARE}, then takes over."
        ) from error
    return manifest
