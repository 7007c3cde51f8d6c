"""Damage a stored run's manifest or a block's metadata, and require tables or an InputError.

python checks/fuzz_manifest.py [CASES]
"""

import copy
import faulthandler
import hashlib
import json
import math
import random
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from simulation_infrastructure import InputError, load  # noqa: E402

FOLDERS = [
    *(ROOT / "tests" / "fixtures" / name for name in ("format-1", "format-2")),
    ROOT / "tests" / "released" / "format-1" / "compare",
]
NUMBERS = [0, 1, 2, -1, 10**6, 10**9, 2**63, 10**400, 0.5, -0.0, 1e308, 1e-320, math.nan, math.inf]
TEXTS = ["", " ", "\0", "\ud800", "{0}|$\\", "é" * 999, "paper", "carriero", "LR", "median", "fit"]
TEXTS += ["auc", "roc_auc", "cost(fn=", "cost(fn=1e308)", "tp", "error", "posteriors", "lower"]
OTHERS = [None, True, False, [], {}, [[]], [None], [[1.0], []], {"": None}, {"gm": -1}]
OTHERS += [json.loads("[" * 500 + "]" * 500)]
SECONDS_FOR_A_CASE = 60


def places(value: object) -> Iterator[tuple]:
    """Yield every dict or list inside the value, once with each of its keys."""
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if key not in ("spec", "reference_spec"):
                yield from places(value[key])


def damaged(text: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.1:
        at = rng.randrange(len(text))
        return text[:at] + rng.randbytes(rng.randrange(3)) + text[at + rng.choice([0, 1, 999]) :]
    content = json.loads(text)
    found = list(places(content))
    holder, key = rng.choice(found)
    alike = TEXTS if isinstance(holder[key], str) else NUMBERS + OTHERS[:3]
    match rng.randrange(8):
        case 0:
            del holder[key]
        case 1:
            other, name = rng.choice(found)
            holder[key] = copy.deepcopy(other[name])
        case 2 if isinstance(holder, list):
            holder.append(holder[key])
        case 2:
            holder[rng.choice(TEXTS)] = holder.pop(key)
        case 3:
            holder[key] = rng.choice(NUMBERS + TEXTS + OTHERS)
        case _:
            holder[key] = rng.choice(alike)
    return json.dumps(content).encode()


def damage_block(path: Path, rng: random.Random) -> None:
    """Damage a block's metadata. The file is renamed to its new hash, so that it is still read."""
    table, sink = (
        parquet.ParquetFile(pa.BufferReader(path.read_bytes())).read(),
        pa.BufferOutputStream(),
    )
    about = damaged(table.schema.metadata[b"imbsim"], rng)
    parquet.write_table(table.replace_schema_metadata({"imbsim": about}), sink)
    content = sink.getvalue().to_pybytes()
    path.unlink()
    path.with_name(f"{hashlib.sha256(content).hexdigest()[:16]}.parquet").write_bytes(content)


def outcome(case: int) -> str:
    """Load one damaged run, and return "tables" or "refused". Any other exception is a fault."""
    rng = random.Random(case)
    with tempfile.TemporaryDirectory() as work, warnings.catch_warnings(action="ignore"):
        folder = shutil.copytree(rng.choice(FOLDERS), Path(work, "run"))
        if rng.random() < 0.2:
            damage_block(rng.choice(sorted(folder.glob("rows/*"))), rng)
        else:
            manifest = folder / "manifest.json"
            manifest.write_bytes(damaged(manifest.read_bytes(), rng))
        try:
            results = load(folder).view()
            for show in (results.to_markdown, results.to_latex, results.to_csv, results.to_json):
                show()
            results.rows()
        except InputError:
            return "refused"
        except Exception as error:
            error.add_note(f"in case {case}")
            raise
    return "tables"


def main(cases: int) -> None:
    tally = Counter()
    for case in range(cases):
        faulthandler.dump_traceback_later(SECONDS_FOR_A_CASE, exit=True)
        tally[outcome(case)] += 1
    print(f"{cases} cases, no traceback and no hang: {dict(tally)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
