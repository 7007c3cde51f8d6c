"""Make tests/fixtures/format-2 and its summary. Once the format is released, they never change.

python tests/storage/make_format_2.py
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"

if __name__ == "__main__":
    shutil.rmtree(FIXTURES / "format-2", ignore_errors=True)
    arguments = ["run", "format-2.toml", "--out", "format-2", "--quiet", "--format", "csv"]
    with (FIXTURES / "format-2.csv").open("wb") as summary:
        command = [sys.executable, ROOT / "main.py", *arguments]
        subprocess.run(command, cwd=FIXTURES, stdout=summary, check=True)
    for name in (".lock", ".manifest-copy.json"):
        (FIXTURES / "format-2" / name).unlink(missing_ok=True)
