"""manifest.json: writing a study down, and reading it back as plain records."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from simulation_infrastructure.analysis.views import STATISTICS
from simulation_infrastructure.errors import InputError, check_choice
from simulation_infrastructure.metrics.catalog import FIT, POSTERIORS, Metric, resolve_metrics
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.recipes import PLAIN
from simulation_infrastructure.planning.seeds import dataset_seed
from simulation_infrastructure.planning.specification import specify
from simulation_infrastructure.records import (
    AlgorithmRecord,
    Rows,
    ScenarioRecord,
    StudyRecord,
    View,
)
from simulation_infrastructure.storage.atomic import write_atomically
from simulation_infrastructure.storage.locations import Locator

FORMAT, FORMAT_VERSION = "imbsim", 1
MANIFEST, SPARE = "manifest.json", ".manifest-copy.json"
_BOOKKEEPING: dict[str, type[Any]] = {
    "run_id": str,
    "factor_columns": dict,
    "sources": dict,
    "earlier_versions": list,
}

Manifest = dict[str, Any]
Value = TypeVar("Value")


def describe(record: StudyRecord, plans: Sequence[Plan], folder: Path) -> Manifest:
    """`record` holds what is to be shown, and `plans` what is to be computed."""
    locate = Locator(folder)
    spec = cache(lambda recipe: specify(recipe, locate))
    scenarios = []
    for scenario, plan in zip(record.scenarios, plans, strict=True):
        algorithms = [
            {
                "name": algorithm.name,
                "description": algorithm.description,
                "factors": _plain(algorithm.factors),
                "gives_posteriors": algorithm.gives_posteriors,
                "reference": algorithm.reference,
                "spec": spec(entry.step.builder.recipe),
                "reference_spec": spec(entry.reference.builder.recipe),
            }
            for algorithm, entry in zip(scenario.algorithms, plan.algorithms, strict=True)
        ]
        scenarios.append(
            {
                "name": scenario.name,
                "description": scenario.description,
                "factors": _plain(scenario.factors),
                "first_class_weight": scenario.first_class_weight,
                "knows_truth": scenario.knows_truth,
                "folds": scenario.folds,
                "requested": scenario.requested,
                "notes": scenario.notes,
                "spec": spec(plan.source.builder.recipe),
                "algorithms": algorithms,
            }
        )
    metrics = [
        {"name": m.name}
        | (
            {
                "needs": m.needs,
                "better": m.better,
                "meaning": m.meaning,
                "spec": specify(m.function, locate),
            }
            if m.function
            else {}
        )
        for m in plans[0].metrics
    ]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "study": record.name,
        "aim": record.aim,
        "seed": record.seed,
        "first_dataset_seed": dataset_seed(record.seed, 0),
        "engine": record.engine,
        "command": record.command,
        "versions": record.versions,
        "earlier_versions": [],
        "sources": locate.sources,
        "metrics": metrics,
        "shown_metrics": [metric.name for metric in record.metrics],
        "published": record.published,
        "view": asdict(record.view),
        "scenarios": scenarios,
    }


def _plain(factors: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        is_infinite = isinstance(value, float) and not math.isfinite(value)
        return value if type(value) in PLAIN and not is_infinite else str(value)

    return {str(name): plain(value) for name, value in factors.items()}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Twice, because rows without their manifest are of little use."""
    content = json.dumps(manifest, indent=1, allow_nan=False).encode() + b"\n"
    for name in (MANIFEST, SPARE):
        write_atomically(folder / name, content)


def read_manifest(folder: Path, warn: Callable[[str], None]) -> Manifest | None:
    """None where the folder has none."""
    faults = []
    for path in filter(Path.exists, (folder / MANIFEST, folder / SPARE)):
        try:
            manifest = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            faults.append(f"{path} is damaged ({error})")
            continue
        _check_format(path, manifest)
        if faults:
            warn(f"{faults[0]}, so its copy was used")
        return dict(manifest)
    if faults:
        raise InputError(f"{faults[0]}. Restore it from a backup, or use another folder.")
    return None


def _check_format(path: Path, manifest: Any) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{path} is not an imbsim manifest. Use another folder.")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {manifest.get('format_version')!r}, and this imbsim reads "
            f"version {FORMAT_VERSION}. A newer format needs a newer imbsim: upgrade to open it."
        )
    try:
        as_record(manifest)
        for key, kind in _BOOKKEEPING.items():
            _typed(manifest[key], kind)
        for scenario in manifest["scenarios"]:
            _typed(scenario["spec"], dict)
            for algorithm in scenario["algorithms"]:
                _typed(algorithm["spec"], dict), _typed(algorithm["reference_spec"], dict)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). If it was edited, "
            f"delete it: its copy, {SPARE}, then takes over."
        ) from error


def _typed(value: Any, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, found {value!r}")
    return value


def stored_metrics(manifest: Manifest) -> tuple[Metric, ...]:
    """A user's metric comes without its function, which only replay loads."""
    return resolve_metrics(_metric(entry) for entry in manifest["metrics"])


def _metric(entry: dict[str, Any]) -> Metric | str:
    name = _typed(entry["name"], str)
    if "spec" not in entry:
        return name
    better = (
        entry["better"] if entry["better"] in (None, "higher", "lower") else float(entry["better"])
    )
    return Metric(
        name, POSTERIORS if entry["needs"] == POSTERIORS else FIT, better, str(entry["meaning"])
    )


def as_record(manifest: Manifest) -> StudyRecord:
    """With no rows yet."""
    return StudyRecord(
        _typed(manifest["study"], str),
        _typed(manifest["aim"], str),
        None if manifest["seed"] is None else _typed(manifest["seed"], int),
        _typed(manifest["engine"], str),
        resolve_metrics(manifest["shown_metrics"], stored_metrics(manifest)),
        [_scenario(entry) for entry in manifest["scenarios"]],
        _typed(manifest["command"], str),
        {name: str(version) for name, version in manifest["versions"].items()},
        _typed(manifest["published"], str),
        _view(manifest["view"]),
    )


def _view(entry: dict[str, Any]) -> View:
    check_choice("statistic", entry["statistic"], STATISTICS)
    baseline = None if entry["baseline"] is None else _typed(entry["baseline"], str)
    return View(entry["statistic"], baseline, {k: float(v) for k, v in entry["margins"].items()})


def _scenario(entry: dict[str, Any]) -> ScenarioRecord:
    if not entry["algorithms"]:
        raise ValueError("a scenario has no algorithms")
    return ScenarioRecord(
        _typed(entry["name"], str),
        _typed(entry["description"], str),
        _plain(entry["factors"]),
        float(entry["first_class_weight"]),
        bool(entry["knows_truth"]),
        _typed(entry["folds"], int),
        _typed(entry["requested"], int),
        [
            AlgorithmRecord(
                _typed(algorithm["name"], str),
                _typed(algorithm["description"], str),
                _plain(algorithm["factors"]),
                bool(algorithm["gives_posteriors"]),
                None if algorithm["reference"] is None else _typed(algorithm["reference"], str),
                Rows.merge([], []),
            )
            for algorithm in entry["algorithms"]
        ],
        [str(note) for note in entry["notes"]],
    )
