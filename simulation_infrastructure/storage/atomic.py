"""Writing a file so that a crash leaves it whole or absent."""

import os
from contextlib import suppress
from pathlib import Path

from simulation_infrastructure.errors import InputError

# Parquet readers skip names that start with a dot.
UNFINISHED_PREFIX = ".unfinished-"


def write_atomically(path: Path, content: bytes) -> None:
    unfinished = path.with_name(UNFINISHED_PREFIX + path.name)
    try:
        path.parent.mkdir(exist_ok=True)
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise InputError(
            f"could not write {path}: {error.strerror}. All that was stored before is safe. "
            "Make room or fix the folder, and run the same command again to resume."
        ) from error
