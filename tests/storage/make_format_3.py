"""Make the runs in tests/fixtures/format-3 and their summaries. Once released, they never change.

python tests/storage/make_format_3.py
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "tests" / "fixtures" / "format-3"
COMMANDS = {
    "simulation": "run simulation.toml --until decided --min-replicates 10 --replicates 20",
    "decision": "compare claims.csv --target fraud --goal cost(fn=amount,fp=40) --folds 2 "
    "--sample-weight w --time day --gap 3 --by region --intervals none",
}


def claims(rows=150):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(rows), "risk": random.normal(size=rows).round(2)})
    table["amount"], table["w"] = random.integers(20, 300, rows), random.integers(1, 4, rows)
    table["region"] = random.choice(["north", "south"], rows)
    return table.assign(fraud=np.where(table.risk + random.normal(size=rows) > 1, "yes", "no"))


if __name__ == "__main__":
    claims().to_csv(FOLDER / "claims.csv", index=False)
    for name, arguments in COMMANDS.items():
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        command = [sys.executable, ROOT / "main.py", *shlex.split(arguments), "--out", name]
        with (FOLDER / f"{name}-summary.csv").open("wb") as summary:
            subprocess.run([*command, "--format", "csv"], cwd=FOLDER, stdout=summary, check=True)
        for hidden in (".lock", ".manifest-copy.json"):
            (FOLDER / name / hidden).unlink(missing_ok=True)
