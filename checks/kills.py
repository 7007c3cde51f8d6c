"""Kill stored runs at seeded random points, and check their rows against an uninterrupted run.

A folder is killed and resumed many times, under any executor, and then run to its end. Most kills
are timed from the run's first new block, so that they land in real work. The others land in
start-up, where the manifest is written.

    python checks/kills.py [KILLS]
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from pandas.testing import assert_frame_equal

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from simulation_infrastructure import load, run  # noqa: E402

KILLS_PER_FOLDER = 30
EXECUTORS = ("threads",) * 7 + ("processes",) * 2 + ("dask",)
KEY = ["scenario", "replicate", "algorithm"]
PATIENCE = 300

# The pause sets the pace on any machine, and costs no processor time.
PLUG_IN = """
import os
import time

from dgps import GaussianDGP


class Paced(GaussianDGP):
    def sample(self, seed):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return super().sample(seed)
"""
STUDY = """
seed = 1
replicates = {replicates}
metrics = ["gm", "iloss", "auc"]
algorithms = [{{ type = "LR" }}, {{ type = "SMOTE" }}, {{ type = "TIR" }}]

[[dgps]]
type = "paced.py:Paced"
params = {{ n_train_samples = 80, n_test_samples = 60 }}
grid = {{ prevalence = [0.4, 0.2] }}
"""


def files(out: Path) -> set[Path]:
    return set(out.glob("rows/*"))


def kill_once(study: Path, out: Path, executor: str, start_up: float, rng: random.Random) -> float:
    """Start a run and kill it. Return the seconds that it took to store its first block.

    If `start_up` is not 0, the kill comes within that many seconds, without waiting for a block.
    """
    before, began = files(out), time.monotonic()
    options = ["--out", out, "--executor", executor, "--workers", "2", "--quiet"]
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [sys.executable, ROOT / "main.py", "run", study, *options],
            stdout=log,
            stderr=log,
            env=os.environ | {"PAUSE": "0.01"},
        )
        try:
            while not start_up and files(out) == before and process.poll() is None:
                assert time.monotonic() < began + PATIENCE, "no block was stored"
                time.sleep(0.002)
            waited = time.monotonic() - began
            # Half of the kills after start-up hit the first small blocks, when writes are frequent.
            span = (start_up / 2, start_up) if start_up else (0, rng.choice([0.03, 0.6]))
            time.sleep(rng.uniform(*span))
            log.seek(0)
            assert process.poll() is None, f"the run ended before its kill: {log.read()}"
        finally:
            kill_with_workers(process)
    return waited


def kill_with_workers(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # So that it starts no worker after they are listed.
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def check_folder(work: Path, executors: Sequence[str], rng: random.Random) -> Counter:
    """Kill one folder's run under each executor, finish it, and return counts of what was done."""
    study, out = work / "study.toml", work / "run"
    (work / "paced.py").write_text(PLUG_IN)
    study.write_text(STUDY.format(replicates=100 + 40 * len(executors)))
    tally, start_up = Counter(executors), 0.0
    for executor in executors:
        if start_up and rng.random() < 0.15:
            kill_once(study, out, executor, start_up, rng)
            tally["in start-up"] += 1
        elif executor == "threads":
            start_up = kill_once(study, out, executor, 0, rng)
        else:
            kill_once(study, out, executor, 0, rng)
        assert all(path.suffix == ".parquet" for path in files(out)), "a stray file is in rows/"
    assert load(out).partial
    survivors = files(out)
    tally["rows that killed runs stored"] = len(pd.read_parquet(out / "rows"))
    whole = run(study, quiet=True).rows()
    for results in (run(study, out=out, quiet=True), load(out)):
        assert_frame_equal(results.rows(), whole, check_exact=True)
    assert survivors <= files(out), "a block was damaged"
    assert not pd.read_parquet(out / "rows").duplicated(KEY).any(), "a row was stored twice"
    assert whole["error"].isna().all()
    tally["rows compared"] = len(whole)
    return tally


def main(kills: int) -> None:
    rng, total = random.Random(0), Counter()
    executors = [EXECUTORS[i % len(EXECUTORS)] for i in range(kills)]
    rng.shuffle(executors)
    for first in range(0, kills, KILLS_PER_FOLDER):
        with tempfile.TemporaryDirectory() as work:
            total += check_folder(Path(work), executors[first : first + KILLS_PER_FOLDER], rng)
        done = min(first + KILLS_PER_FOLDER, kills)
        print(f"{done} kills, every row equal: {dict(total)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
