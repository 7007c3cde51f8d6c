"""How expected/, format-2/, models/ and the tables in inputs/ were made, with commit 94f323b.

    python -m tests.released.second.make

They record what that release did. Do not make them again with a later one.
"""

import json
import pickle
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from simulation_infrastructure import load
from tests.released.second.support import (
    CALLABLES,
    HERE,
    INPUTS,
    MODELS,
    STORED,
    STUDIES,
    fitted_models,
    frame_of,
    outputs,
    pinned_lines,
    pinned_rows,
    save_model,
    signature_of,
    solutions,
    solve_command,
    store,
)
from tests.released.support import PLACE, add_algorithm, imbsim


def write(name, table):
    table.to_csv(HERE / "expected" / f"{name}.csv", index=False, float_format="%.11g")


def write_json(name, value):
    (HERE / "expected" / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


def write_results(name, results):
    write(f"{name}-rows", pinned_rows(results))
    write(f"{name}-summary", pinned_lines(results.summary()))


def claims(seed, n, start):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer": [f"c{number}" for number in random.integers(1, 200, n)],
            "filed": pd.Timestamp(start) + pd.to_timedelta(random.integers(0, 700, n), "D"),
            "amount": random.gamma(4, 50, n).round(2),
            "score": random.normal(0, 1, n).round(3),
            "items": random.integers(1, 5, n),
            "channel": random.choice(["web", "phone", "shop"], n),
            "urgent": random.random(n) < 0.3,
        }
    )
    risk = table["amount"] / 120 + table["score"] + (table["channel"] == "web") + table["urgent"]
    table["fraud"] = np.where(risk + random.logistic(size=n) > 4.1, "yes", "no")
    table.loc[2::29, "amount"] = table.loc[5::31, "channel"] = None
    return table


def write_tables():
    table, new = claims(0, 300, "2021-01-01"), claims(2, 20, "2022-06-01").drop(columns="fraud")
    new.loc[7, "channel"] = "post"
    claims(1, 150, "2023-01-01").to_csv(INPUTS / "later.csv", index=False)
    commas = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "na_rep": "unbekannt"}
    for prefix, frame in {"": table, "new_": new}.items():
        frame.to_csv(INPUTS / f"{prefix}claims.csv", index=False)
        frame.to_csv(INPUTS / f"{prefix}commas.csv", index=False, **commas)


def write_folder(name):
    """The folder is kept without its lock, the manifest's copy, and the path of the inputs."""
    store(name, STORED[name])
    kept = HERE / "format-2" / name
    for part in ("rows", "predictions"):
        shutil.copytree(Path(name, part), kept / part)
    manifest = Path(name, "manifest.json").read_text()
    assert manifest == Path(name, ".manifest-copy.json").read_text()
    assert json.loads(manifest)["format_version"] == 2
    (kept / "manifest.json").write_text(manifest.replace(str(Path.cwd()), PLACE))
    write_results(f"stored-{name}", load(name))
    add_algorithm(name)
    store(name, STORED[name] + 1, f"uninterrupted-{name}")
    grown = load(f"uninterrupted-{name}")
    write_results(f"grown-{name}", grown)
    # The predictions of three algorithms would be long, and one row in seven shows any change.
    write(f"grown-{name}-predictions", grown.predictions().query("row % 7 == 0"))


def write_models():
    for name, model in fitted_models().items():
        Path(name).write_bytes(pickle.dumps(model))
    for name, table in MODELS.items():
        if name.endswith(".joblib"):
            save_model(table, name)
        shutil.copy(name, HERE / "models")
        write(f"model-{Path(name).stem}", outputs(joblib.load(name), frame_of(table, new=True)))


def options_of(command):
    return sorted(set(re.findall(r"--[a-z][a-z-]+", imbsim(command, "--help").out)))


if __name__ == "__main__":
    for made in ("expected", "format-2", "models"):
        shutil.rmtree(HERE / made, ignore_errors=True)
        (HERE / made).mkdir()
    write_tables()
    write_json("signatures", {name: signature_of(name) for name in CALLABLES})
    commands = ("run", "compare", "solve", "report", "replay", "check")
    write_json("options", {command: options_of(command) for command in commands})
    for study in STUDIES:
        write_results(study.__name__, study())
    write("solutions", solutions())
    write("solve-command", solve_command())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
        for stored in STORED:
            write_folder(stored)
        write_models()
