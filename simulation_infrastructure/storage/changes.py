"""What differs between a stored run and the study at hand, and the union where nothing clashes."""

import json
from collections.abc import Iterator
from typing import Any

from simulation_infrastructure.metrics.catalog import COUNTS
from simulation_infrastructure.storage.locations import HASH_MARK
from simulation_infrastructure.storage.manifest import Manifest, stored_metrics

_DEFAULT = "the default"


def _by_name(entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {entry["name"]: entry for entry in entries}


def clashes(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    """The changes that would alter stored numbers."""
    for key in ("seed", "engine"):
        if stored[key] != wanted[key]:
            before, now = (json.dumps(m[key]).replace("null", "not set") for m in (stored, wanted))
            yield f"the {key} was {before} and is now {now}"
    yield from _metric_clashes(stored, wanted)
    has_iloss = "iloss" in _by_name(stored["metrics"])
    scenarios = _by_name(stored["scenarios"])
    for scenario in wanted["scenarios"]:
        if (old := scenarios.get(scenario["name"])) is None:
            continue
        yield from _differences(f"scenario {scenario['name']!r}", old["spec"], scenario["spec"])
        algorithms = _by_name(old["algorithms"])
        for new in scenario["algorithms"]:
            if (was := algorithms.get(new["name"])) is None:
                continue
            where = f"algorithm {new['name']!r}"
            own = list(_differences(where, was["spec"], new["spec"]))
            yield from own
            if has_iloss and new["gives_posteriors"] and not own:
                where = f"the iloss reference of {where}"
                yield from _differences(where, was["reference_spec"], new["reference_spec"])


def _metric_clashes(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    old, new = _by_name(stored["metrics"]), _by_name(wanted["metrics"])
    for metric in stored_metrics(wanted):
        if metric.name in old:
            specs = (entries[metric.name].get("spec") for entries in (old, new))
            yield from _differences(f"metric {metric.name!r}", *specs)
        elif metric.needs != COUNTS:
            yield f"the metric {metric.name!r} is new, and the stored replicates did not measure it"
    for name in old.keys() - new.keys():
        if "spec" in old[name]:
            yield f"your metric {name!r} is gone, so new replicates would lack it"


def _differences(where: str, old: Any, new: Any) -> Iterator[str]:
    if _content(old) == _content(new):
        return
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield f"{where} was {_shown(old)} and is now {_shown(new)}"
        return
    before, now = (spec.get("class") or spec.get("name") or "" for spec in (old, new))
    if before != now and _shown(old) == _shown(new):
        yield f"{where}: the source of {_shown(new)} has changed"
    elif before == now and "class" in new and old.keys() == new.keys():
        members = [spec["params" if "params" in spec else "state"] for spec in (old, new)]
        for key in members[0] | members[1]:
            yield from _differences(f"{where}: {key}", *(m.get(key, _DEFAULT) for m in members))
    else:
        yield f"{where} was {_shown(old)} and is now {_shown(new)}"


def _content(spec: Any) -> Any:
    """Without where data was read from, which may move. Types count: 1 is not 1.0 to a forest."""
    if isinstance(spec, dict):
        return spec["sha256"] if "call" in spec else {k: _content(v) for k, v in spec.items()}
    return [_content(item) for item in spec] if isinstance(spec, list) else repr(spec)


def _shown(spec: Any) -> str:
    if not isinstance(spec, dict):
        return _DEFAULT if spec is _DEFAULT else json.dumps(spec)[:200]
    if "sha256" in spec:
        return f"data with the hash {spec['sha256'][:12]}"
    named = spec.get("class") or spec.get("name")
    return str(named).partition(HASH_MARK)[0] if named else json.dumps(spec)[:200]


def merged(stored: Manifest, wanted: Manifest) -> Manifest:
    """Everything stored stays, whether or not the study at hand still has it."""
    scenarios = _by_name(stored["scenarios"])
    for scenario in wanted["scenarios"]:
        old = scenarios.get(scenario["name"], scenario)
        algorithms = _by_name(scenario["algorithms"])
        dropped = [entry for entry in old["algorithms"] if entry["name"] not in algorithms]
        scenarios[scenario["name"]] = scenario | {"algorithms": [*algorithms.values(), *dropped]}
    earlier = [*stored["earlier_versions"], stored["versions"]]
    return (
        stored
        | wanted
        | {
            "earlier_versions": [
                versions for versions in earlier if versions != wanted["versions"]
            ],
            "sources": stored["sources"] | wanted["sources"],
            "metrics": list((_by_name(stored["metrics"]) | _by_name(wanted["metrics"])).values()),
            "scenarios": list(scenarios.values()),
        }
    )
