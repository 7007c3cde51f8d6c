"""How expected/, format-1/ and inputs/loans.csv were made, with commit b19a16f.

    python -m tests.released.make FOLDER_OF_THE_PAPERS_DATA

They record what that release did. Do not make them again with a later one.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from simulation_infrastructure import load
from tests.released.support import (
    COUNTS,
    HERE,
    KEY,
    PLACE,
    STORED,
    STUDIES,
    add_algorithm,
    paper,
    store,
)

MEASURED = ["gm", "iloss", "auc", "average_precision", "brier"]


def write(name, rows, columns):
    assert rows["error"].isna().all(), rows["error"].dropna()
    table = rows[KEY + COUNTS + columns]
    if name == "carriero":
        table = table.assign(separated=rows["warnings"].notna())
    table.to_csv(HERE / "expected" / f"{name}.csv", index=False, float_format="%.11g")


def write_loans():
    random = np.random.default_rng(0)
    income, debt = random.normal(50, 10, 150).round(1), random.gamma(4, 2, 150).round(2)
    home = random.choice(["own", "rent", "other"], 150)
    risk = debt - income / 2 + 3 * (home == "rent") + random.normal(0, 6, 150)
    loans = pd.DataFrame({"income": income, "debt": debt, "home": home})
    loans.loc[[3, 40, 77], "income"] = loans.loc[[8, 90], "home"] = None
    loans["default"] = np.where(risk > -9, "yes", "no")
    loans.to_csv(HERE / "inputs" / "loans.csv", index=False)


def write_folder(name, columns):
    """The folder is kept without its lock, the manifest's copy, and the path of the inputs."""
    store(name, STORED[name])
    kept = HERE / "format-1" / name
    shutil.rmtree(kept, ignore_errors=True)
    shutil.copytree(Path(name, "rows"), kept / "rows")
    manifest = Path(name, "manifest.json").read_text()
    assert manifest == Path(name, ".manifest-copy.json").read_text()
    assert json.loads(manifest)["format_version"] == 1
    (kept / "manifest.json").write_text(manifest.replace(str(Path.cwd()), PLACE))
    add_algorithm(name)
    store(name, STORED[name] + 1, "uninterrupted-" + name)
    write(name, load("uninterrupted-" + name).rows(), columns)


if __name__ == "__main__":
    write_loans()
    for study, columns in STUDIES.items():
        write(study.__name__, study(), columns)
    write("paper", paper(sys.argv[1]), [])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
        write_folder("study", [*MEASURED, "missed_cost", "mean_risk"])
        write_folder("compare", MEASURED)
