"""Comparing a stored run with the study that is to be added to it, and merging the two."""

import json
import re
from collections.abc import Iterator

from msgspec import UNSET
from msgspec.structs import replace

from simulation_infrastructure.common.errors import listed
from simulation_infrastructure.compat.format_1 import one_grid
from simulation_infrastructure.storage.manifest import Manifest
from simulation_infrastructure.storage.sources import HASH_MARK
from simulation_infrastructure.storage.tables import (
    changed_details,
    tables_in,
    with_earlier_details,
)

# A table is described as "split on name (Read as: statement; statement) Warnings."
_BETWEEN_STATEMENTS = re.compile(r" \((?=Read as: )|; (?=[A-Z\d])|\)$|[).] (?=[A-Z])")


def clashes(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    """Describe each change to the study that would alter stored numbers."""
    if stored.seed != wanted.seed:
        before, now = ("not set" if m.seed is None else m.seed for m in (stored, wanted))
        yield f"the seed was {before} and is now {now}"
    yield from _differences("the engine", stored.engine, wanted.engine)
    yield from _metric_clashes(stored, wanted)
    has_iloss = any(metric.needs_reference for metric in stored.measured())
    scenarios = {entry.name: entry for entry in stored.scenarios}
    for scenario in wanted.scenarios:
        if (old := scenarios.get(scenario.name)) is None:
            continue
        yield from _differences(f"scenario {scenario.name!r}", old.spec, scenario.spec)
        if old.points != scenario.points:
            scored, asked = (
                f"{entry.points:,} points of the population" if entry.points else "test rows"
                for entry in (old, scenario)
            )
            yield f"scenario {scenario.name!r} was scored on {scored}, and is now on {asked}"
        if _has_other_data(old.spec, scenario.spec):
            yield from _description_changes(old.description, scenario.description)
        algorithms = {entry.name: entry for entry in old.algorithms}
        for new in scenario.algorithms:
            if (was := algorithms.get(new.name)) is None:
                continue
            where = f"algorithm {new.name!r}"
            own = list(_differences(where, was.spec, new.spec))
            own += [] if own else _input_clashes(where, was.inputs, new.inputs)
            yield from own
            if has_iloss and new.gives_posteriors and not own:
                where = f"the iloss reference of {where}"
                yield from _input_clashes(where, was.reference_inputs, new.reference_inputs)
                yield from _differences(
                    where, *map(one_grid, (was.reference_spec, new.reference_spec))
                )


def _input_clashes(where: str, old: list[str], new: list[str]) -> list[str]:
    if old == new:
        return []
    now, before = (listed(inputs or ["the features and labels alone"]) for inputs in (new, old))
    return [f"{where} is now fitted with {now}, and its stored rows were fitted with {before}"]


def _has_other_data(old: object, new: object) -> bool:
    pairs = zip(tables_in(old), tables_in(new), strict=False)
    return any(before["sha256"] != now["sha256"] for before, now in pairs)


def _description_changes(old: str, new: str) -> Iterator[str]:
    """Quote only the statements in which two descriptions of a table differ."""
    before, now = _BETWEEN_STATEMENTS.split(old), _BETWEEN_STATEMENTS.split(new)
    changes = []
    for verb, own, other in (("no longer says", before, now), ("now says", now, before)):
        if differing := [statement for statement in own if statement and statement not in other]:
            changes.append(f"{verb} [{'; '.join(differing)}]")
    if changes:
        yield (
            "the table, its options or the way that imbsim reads it has changed, as its "
            f"description {listed(changes)}"
        )


def _metric_clashes(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    old = {entry.name: entry for entry in stored.metrics}
    for new in wanted.metrics:
        if was := old.pop(new.name, None):
            yield from _differences(f"metric {new.name!r}", was.spec, new.spec)
    for gone in old.values():
        if not gone.is_built_in and gone.name in wanted.shown_metrics:
            yield f"a built-in metric would replace your own stored metric {gone.name!r}"


def _differences(where: str, old: object, new: object) -> Iterator[str]:
    if canonical(old) == canonical(new):
        for tables in zip(tables_in(old), tables_in(new), strict=False):
            if changed := changed_details(*tables):
                yield f"{where}: the table's {listed(changed)} have changed"
        return
    (title, digest), (new_title, new_digest) = _code(old), _code(new)
    before, now = _arguments(old), _arguments(new)
    if title == new_title and digest != new_digest:
        yield f"{where}: the source of {title} has changed"
    elif title == new_title and canonical(before) != canonical(now):
        for name in before | now:
            values = before.get(name, UNSET), now.get(name, UNSET)
            yield from _differences(f"{where}: {name}", *values)
    elif in_items := list(_item_differences(where, old, new)):
        yield from in_items
    else:
        yield f"{where} was {_shown(old)} and is now {_shown(new)}"


def _item_differences(where: str, old: object, new: object) -> Iterator[str]:
    """The differences within two dicts or pipelines, if their items have the same names."""
    before, now = _named_items(old), _named_items(new)
    if list(before) == list(now):
        for name in before:
            yield from _differences(f"{where}: {name}", before[name], now[name])


def _named_items(spec: object) -> dict[str, object]:
    """The entries of a dict, or the steps of a pipeline, by name. Anything else has none."""
    items = {}
    match spec:
        case {"dict": list(pairs)} | list(pairs):
            for pair in pairs:
                match pair:
                    case [str(name), value] | {"tuple": [str(name), value]}:
                        items[name] = value
    return items


def canonical(spec: object) -> str:
    """Return text that is equal for specifications that give the same rows. 1 and 1.0 differ."""
    return json.dumps(_content(spec), sort_keys=True, default=repr)


def _content(spec: object) -> object:
    """Replace each dataset with its hash, so that moving a data file is not a change."""
    match spec:
        case {"call": _, "sha256": digest}:
            return digest
        case {"opaque": kind, "sha256": digest, "details": _}:
            return {"opaque": kind, "sha256": digest}
        case dict():
            return {key: _content(value) for key, value in spec.items()}
        case list():
            return [_content(item) for item in spec]
    return spec


def _code(spec: object) -> tuple[str, str]:
    """Return the name of the specified class or function, and for a user's code also its hash."""
    match spec:
        case {"class": str(location)} | {"name": str(location)}:
            title, _, digest = location.partition(HASH_MARK)
            return title, digest
    return "", ""


def _arguments(spec: object) -> dict[str, object]:
    match spec:
        case {"params": dict(members)} | {"class": _, "state": dict(members)}:
            return members
    return {}


def _shown(spec: object) -> str:
    match spec:
        case {"sha256": str(digest)}:
            return f"data with the hash {digest[:12]}"
    return "the default" if spec is UNSET else _code(spec)[0] or json.dumps(spec)[:200]


def merged(stored: Manifest, wanted: Manifest) -> Manifest:
    """Keep all stored scenarios, algorithms and metrics, even if the study has dropped them."""
    scenarios = {entry.name: entry for entry in stored.scenarios}
    for scenario in wanted.scenarios:
        old = scenarios.get(scenario.name, scenario)
        names = {entry.name for entry in scenario.algorithms}
        dropped = [entry for entry in old.algorithms if entry.name not in names]
        spec = with_earlier_details(scenario.spec, old.spec)
        algorithms = scenario.algorithms + dropped
        looks = max(old.looks, old.earlier_looks)
        scenarios[scenario.name] = replace(
            scenario, spec=spec, algorithms=algorithms, earlier_looks=looks
        )
    return replace(
        wanted,
        versions=stored.versions,
        earlier_versions=stored.earlier_versions,
        sources=stored.sources | wanted.sources,
        metrics=list({entry.name: entry for entry in stored.metrics + wanted.metrics}.values()),
        scenarios=list(scenarios.values()),
        run_id=stored.run_id,
        factor_columns=wanted.factor_columns | stored.factor_columns,
    )
