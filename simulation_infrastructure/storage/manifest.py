"""The content of manifest.json, and its conversion from and to a study's record."""

import inspect
import json
import math
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from simulation_infrastructure.analysis.views import LAYOUTS, STATISTICS
from simulation_infrastructure.common.classes import Classes
from simulation_infrastructure.common.designs import (
    RESAMPLES,
    Design,
    Intervals,
    Ranking,
    Simulation,
    Splitting,
    TableSplit,
    WithinHalves,
)
from simulation_infrastructure.common.errors import InputError, check_choice
from simulation_infrastructure.common.version import library_versions
from simulation_infrastructure.compat.earlier_names import with_stored_cut_names
from simulation_infrastructure.compat.earlier_tables import bring_up_to_date
from simulation_infrastructure.metrics.lookup import resolve_metrics
from simulation_infrastructure.metrics.metric import COUNTS, FIT, POSTERIORS, TRIAL, Metric
from simulation_infrastructure.metrics.user_metrics import UserMetric
from simulation_infrastructure.planning.containers import PLAIN
from simulation_infrastructure.planning.plan import Plan
from simulation_infrastructure.planning.seeds import MOST_REPLICATES, dataset_seed
from simulation_infrastructure.planning.specification import specify
from simulation_infrastructure.records.rows import Rows, column_names
from simulation_infrastructure.records.study import (
    AlgorithmRecord,
    Component,
    Counts,
    Role,
    ScenarioRecord,
    StudyRecord,
    Subgroups,
    View,
)
from simulation_infrastructure.storage.row_files import factor_types
from simulation_infrastructure.storage.sources import Locator, SourceEntry
from simulation_infrastructure.storage.tables import stored_table

FORMAT, FORMAT_VERSION = "imbsim", 3
MANIFEST, SPARE = "manifest.json", ".manifest-copy.json"

Spec = dict[str, object]
"""A recipe or a function, as `specify` gives it."""
Factors = dict[str, str | bool | int | float | None]
_DEEPEST = 200


_Made = TypeVar("_Made")
_signature = cache(inspect.signature)


def _recast(fields: Mapping[str, object], kind: Callable[..., _Made], **given: object) -> _Made:
    """Turn a record into a manifest entry, or back.

    Fields of the same name are copied, and `given` holds the others.
    """
    names = _signature(kind).parameters
    return kind(**{name: fields[name] for name in fields if name in names} | given)


class MetricEntry(Struct):
    """A stored metric. For a built-in metric, only the name is stored."""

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
        needs = next((kind for kind in (POSTERIORS, TRIAL) if kind == self.needs), FIT)
        better = None if self.better is UNSET else self.better
        if isinstance(better, str):
            check_choice("direction", better, ("higher", "lower"))
        return UserMetric(self.name, needs, better, self.meaning or "")


class ViewEntry(Struct):
    statistic: str
    baseline: str | None
    margins: dict[str, Annotated[float, Meta(ge=0)]]
    layout: str = "long"

    def __post_init__(self) -> None:
        check_choice("statistic", self.statistic, STATISTICS)
        check_choice("layout", self.layout, LAYOUTS)


class AlgorithmEntry(Struct):
    name: str
    description: str
    factors: Factors
    gives_posteriors: bool
    reference: str | None
    spec: Spec
    reference_spec: Spec
    gives_scores: bool = False
    role: Role = ""
    ignores_weights: bool = False
    cut: Annotated[float, Meta(ge=-1)] | None = None
    components: list[Component] = msgspec.field(default_factory=list)
    achieved: Counts | None = None
    stopped_at: Annotated[int, Meta(ge=1, le=MOST_REPLICATES)] | None = None
    inputs: list[str] = []
    reference_inputs: list[str] = []
    uncorrected: str | None = None

    def record(self, others: Sequence["AlgorithmEntry"]) -> AlgorithmRecord:
        """Return the algorithm's record. Its plain learner defaults to its ILoss reference."""
        equal = (entry.name for entry in (self, *others) if entry.spec == self.reference_spec)
        plain = self.uncorrected or next(equal, None)
        return _recast(asdict(self), AlgorithmRecord, rows=Rows.merge([], []), uncorrected=plain)


class ScenarioEntry(Struct):
    name: str
    description: str
    factors: Factors
    first_class_weight: Annotated[float, Meta(ge=0, le=1)]
    knows_truth: bool
    folds: Annotated[int, Meta(ge=0, le=MOST_REPLICATES)]
    requested: Annotated[int, Meta(ge=1, le=MOST_REPLICATES)]
    notes: list[str]
    spec: Spec
    algorithms: Annotated[list[AlgorithmEntry], Meta(min_length=1)]
    stopping_note: str = ""
    pools_ranks: bool = True
    averages_folds: bool = True
    parent: str = ""
    minority: Annotated[int, Meta(ge=0, le=MOST_REPLICATES)] = 0
    splitting: Splitting = ""
    classes: str = ""
    class_table: Classes | None = None
    points: Annotated[int, Meta(ge=0, le=MOST_REPLICATES)] = 0
    looks: Annotated[int, Meta(ge=1, le=64)] = 1
    earlier_looks: Annotated[int, Meta(ge=1, le=64)] = 1
    """The most looks of any earlier run, which may have stored more rows than the latest run."""
    is_weighted: bool = False
    gap: str = ""
    intervals: Intervals = ""
    keep_predictions: Annotated[int, Meta(ge=0, le=MOST_REPLICATES)] = 0
    components: list[Component] = msgspec.field(default_factory=list)
    subgroups: Subgroups | None = None

    def __post_init__(self) -> None:
        if (table := self.class_table) is not None:
            rows = [] if table.costs is None else [table.costs, *table.costs]
            if len(table) < 2 or any(len(row) != len(table) for row in (table.shares, *rows)):
                raise InputError("the names, shares and costs of the classes do not match")

    def record(self) -> ScenarioRecord:
        return _recast(
            asdict(self),
            ScenarioRecord,
            algorithms=[algorithm.record(self.algorithms) for algorithm in self.algorithms],
            design=replace(self._design(), classes=self._classes()),
            merged_classes=self.classes,
        )

    def _classes(self) -> Classes:
        """Return the scenario's classes. Before format 3 there were always two, without labels."""
        numbered = Classes.numbered((self.first_class_weight, 1 - self.first_class_weight))
        return self.class_table or (replace(numbered, names=("", "")) if self.folds else numbered)

    @property
    def ranking(self) -> Ranking:
        if self.pools_ranks:
            return "pooled scores"
        return "mean of folds" if self.averages_folds else "within folds"

    def _design(self) -> Design:
        """Return the design. A simulation is stored with 0 folds, and a companion with a parent."""
        if not self.folds:
            return Simulation(ranking=self.ranking, points=self.points)
        split = _recast(asdict(self), TableSplit, n_folds=self.folds, ranking=self.ranking)
        if not self.parent:
            return split
        return RESAMPLES.get(self.intervals, WithinHalves)(**vars(split))


class Manifest(Struct):
    """docs/stored-format.md describes each key."""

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
    scenarios: Annotated[list[ScenarioEntry], Meta(min_length=1)]
    run_id: str
    factor_columns: dict[str, Literal["float64", "string"]]
    unmarked_blocks: list[str] | UnsetType = UNSET
    """The files without fingerprints that the folder had when it was upgraded from format 1."""
    goal: str = ""

    def __post_init__(self) -> None:
        """Fill in the kind of intervals, which format 2 did not store as the split decided it."""
        parents = {scenario.parent for scenario in self.scenarios}
        for entry in self.scenarios:
            if not entry.intervals and (entry.parent or entry.name in parents):
                entry.intervals = "bootstrap" if entry.splitting in ("test", "time") else "halves"

    def move_to(self, versions: Mapping[str, str]) -> None:
        """Record the new versions. A library that is no longer used stays, as its rows do."""
        latest = self.versions | dict(versions)
        earlier = [*self.earlier_versions, self.versions]
        self.earlier_versions = [v for v in earlier if not v.items() <= latest.items()]
        self.versions = latest

    def continued_by(self, plan: Plan, keep_predictions: int | None) -> Plan:
        """Adapt a plan so that its new rows match the stored ones.

        The plan takes over how rows are ranked, the default intervals and the names of the cuts.
        If `keep_predictions` is None, it also keeps as many predictions as the stored run did,
        unless it is a companion.
        """
        parent = plan.design.parent
        same = [scenario for scenario in self.scenarios if scenario.name == (parent or plan.name)]
        intervals = plan.design.intervals or next((s.intervals for s in same), "")
        stored = [algorithm for scenario in same for algorithm in scenario.algorithms]
        unranked = {algorithm.name for algorithm in stored if not algorithm.gives_scores}
        follows = same and keep_predictions is None and not parent
        ranking, used = plan.design.ranking, {s.ranking for s in same or self.scenarios}
        if ranking == "pooled scores" or "pooled scores" in used:
            ranking = "pooled scores"
        elif "mean of folds" in used and any(metric.pools_fold_ranks for metric in self.measured()):
            ranking = "mean of folds"
        named = with_stored_cut_names(plan.algorithms, {a.name: a.description for a in stored})
        return replace(
            plan.with_design(ranking=ranking, intervals=intervals),
            keep_predictions=same[0].keep_predictions if follows else plan.keep_predictions,
            algorithms=tuple(replace(a, ranks_by_scores=a.name not in unranked) for a in named),
        )

    def measured(self) -> tuple[Metric, ...]:
        """Return the stored metrics. Only replay loads the function of a user's metric."""
        return resolve_metrics(entry.metric() for entry in self.metrics)

    def record(self) -> StudyRecord:
        """Return the study's record, with no rows yet."""
        return _recast(
            asdict(self),
            StudyRecord,
            name=self.study,
            metrics=resolve_metrics(self.shown_metrics, self.measured()),
            scenarios=[scenario.record() for scenario in self.scenarios],
            view=_recast(asdict(self.view), View),
        )

    def encode(self) -> bytes:
        # The json module writes this, as msgspec refuses NumPy's floats and file names that are not
        # UTF-8.
        content = {"format": FORMAT, "format_version": FORMAT_VERSION} | _members(self)
        return json.dumps(content, indent=1, allow_nan=False, default=_members).encode() + b"\n"


def _members(entry: Struct | Classes) -> dict[str, object]:
    members = asdict(entry) if isinstance(entry, Struct) else vars(entry)
    return {k: v for k, v in members.items() if v is not UNSET}


def describe(
    record: StudyRecord, plans: Sequence[Plan], folder: Path, stored: Manifest | None
) -> Manifest:
    """Make the manifest of a new run.

    `record` holds what is to be shown, and `plans` what is to be computed.
    """
    # If a metric and a grid factor have the same name, the one that was stored first keeps it.
    taken = set(column_names([m for m in plans[0].metrics if not m.family]))
    if stored:
        taken = (taken | {*column_names(stored.measured())}) - stored.factor_columns.keys()
    locate = Locator(folder)
    spec = cache(lambda recipe: specify(recipe, locate, partial(stored_table, folder=folder)))

    def entry(scenario: ScenarioRecord, plan: Plan) -> ScenarioEntry:
        algorithms = [
            _recast(
                vars(algorithm),
                AlgorithmEntry,
                factors=_plain(algorithm.factors),
                spec=spec(planned.step.builder.recipe),
                reference_spec=spec(planned.reference.builder.recipe),
                inputs=plan.inputs_of(planned.step),
                reference_inputs=plan.inputs_of(planned.reference),
            )
            for algorithm, planned in zip(scenario.algorithms, plan.algorithms, strict=True)
        ]
        factors, dgp = _plain(scenario.factors), spec(plan.source.builder.recipe)
        return _recast(
            vars(scenario) | vars(plan.design),
            ScenarioEntry,
            folds=0 if plan.design.is_simulation else plan.design.n_folds,
            pools_ranks=plan.design.ranking == "pooled scores",
            averages_folds=plan.design.ranking != "within folds",
            keep_predictions=plan.keep_predictions,
            classes=scenario.merged_classes,
            class_table=plan.design.classes,
            factors=factors,
            spec=dgp,
            algorithms=algorithms,
        )

    return _recast(
        vars(record),
        Manifest,
        study=record.name,
        first_dataset_seed=dataset_seed(record.seed, 0),
        earlier_versions=[],
        scenarios=[entry(*pair) for pair in zip(record.scenarios, plans, strict=True)],
        metrics=[_metric(metric, locate) for metric in plans[0].metrics],
        sources=locate.sources,
        versions=record.versions | library_versions(locate.packages),
        unmarked_blocks=[],
        shown_metrics=[metric.name for metric in record.metrics],
        view=_recast(vars(record.view), ViewEntry, margins=dict(record.view.margins)),
        run_id=uuid.uuid4().hex,
        factor_columns=factor_types(record.scenarios, taken),
    )


def _metric(metric: Metric, locate: Locator) -> MetricEntry:
    if metric.function is None:
        return MetricEntry(metric.name)
    return _recast(vars(metric), MetricEntry, spec=specify(metric.function, locate))


def _plain(factors: Mapping[str, object]) -> dict[str, object]:
    def plain(value: object) -> object:
        is_infinite = isinstance(value, float) and not math.isfinite(value)
        return value if type(value) in PLAIN and not is_infinite else str(value)

    return {str(name): plain(value) for name, value in factors.items()}


def read_manifest(folder: Path, warn: Callable[[str], None]) -> Manifest | None:
    """Read the folder's manifest, or else its spare copy. Return None if there is neither."""
    faults = []
    for path in filter(Path.is_file, (folder / MANIFEST, folder / SPARE)):
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            faults.append(f"{path} is damaged ({error})")
            continue
        manifest = _convert(path, content)
        bring_up_to_date(manifest, folder)
        if faults:
            warn(f"{faults[0]}, so its copy was used")
        return manifest
    if faults:
        raise InputError(f"{faults[0]}. Restore it from a backup, or use another folder.")
    return None


def _convert(path: Path, content: object) -> Manifest:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not an imbsim manifest. Use another folder.")
    if content.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {content.get('format_version')!r}, and this imbsim reads "
            f"versions 1 to {FORMAT_VERSION}. A newer format needs a newer imbsim."
        )
    try:
        _check_values(content, _DEEPEST)
        manifest = msgspec.convert(content, Manifest)
        _check_names(manifest)
    except (msgspec.ValidationError, UnicodeError, InputError) as error:
        fix = f"If the file was edited, delete it, and imbsim will use its copy, {SPARE}."
        if path.name == SPARE:
            fix = f"Restore {MANIFEST} from a backup, or use another folder."
        raise InputError(f"{path} is damaged ({error}). {fix}") from error
    return manifest


def _check_values(value: object, levels_left: int) -> None:
    """Refuse values that Python's JSON reader accepts, but that `encode` never writes."""
    if not levels_left:
        raise InputError("it is nested too deeply")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"it holds the number {value}")
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            _check_values(item, levels_left - 1)


def _check_names(manifest: Manifest) -> None:
    stored = column_names(measured := manifest.measured())
    for metric in resolve_metrics(manifest.shown_metrics, measured):
        if metric.needs != COUNTS and metric.column not in stored:
            raise InputError(f"it shows the metric {metric.name!r}, which was not measured")
    algorithms = ([entry.name for entry in scenario.algorithms] for scenario in manifest.scenarios)
    for names in ([scenario.name for scenario in manifest.scenarios], *algorithms):
        ((name, count),) = Counter(names).most_common(1)
        if count > 1:
            raise InputError(f"it lists {name!r} twice")
