"""Rebuilding one scenario of a stored run, to run one replicate of it again."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from simulation_infrastructure.errors import unknown
from simulation_infrastructure.planning.plan import Plan, plan_algorithms, plan_source
from simulation_infrastructure.planning.recipes import Variant
from simulation_infrastructure.storage.locations import Rebuilder
from simulation_infrastructure.storage.manifest import stored_metrics
from simulation_infrastructure.storage.reading import require_manifest


def stored_plan(folder: Path, scenario: str, warn: Callable[[str], None]) -> Plan:
    """This imports the plug-ins that the manifest names."""
    manifest = require_manifest(folder, lambda _: None)
    scenarios = {entry["name"]: entry for entry in manifest["scenarios"]}
    if scenario not in scenarios:
        raise unknown("scenario", scenario, scenarios)
    rebuild = Rebuilder(folder, manifest["sources"])
    source = plan_source(rebuild(scenarios[scenario]["spec"]))
    stored = scenarios[scenario]["algorithms"]
    # The references are planned as entries too, so that each is the one that was stored.
    recipes = [rebuild(entry[key]) for key in ("spec", "reference_spec") for entry in stored]
    planned = plan_algorithms([Variant(recipe, str(i)) for i, recipe in enumerate(recipes)], source)
    entries = [
        replace(own, name=entry["name"], factors=entry["factors"], reference=reference.step)
        for entry, own, reference in zip(stored, planned, planned[len(stored) :], strict=False)
    ]
    metrics = [
        replace(metric, function=rebuild(entry["spec"])) if "spec" in entry else metric
        for metric, entry in zip(stored_metrics(manifest), manifest["metrics"], strict=True)
    ]
    for title in rebuild.edited:
        warn(f"{title} has been edited since the run")
    return Plan(
        scenario, source, tuple(entries), tuple(metrics), manifest["seed"], manifest["engine"]
    )
