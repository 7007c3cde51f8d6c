"""Fetching a file once into the user's cache, and keeping it only if its checksum is right."""

import hashlib
import http.client
import os
import sys
import urllib.request
import uuid
from pathlib import Path

from simulation_infrastructure.errors import InputError

_TIMEOUT_SECONDS = 20
_MOST_BYTES = 100_000_000


def cache_folder() -> Path:
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or usual
    return Path(base) / "imbsim"


def is_intact(path: Path, sha256: str) -> bool:
    """Also where git on Windows has changed the line endings."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    forms = (content, content.replace(b"\r\n", b"\n"))
    return any(hashlib.sha256(form).hexdigest() == sha256 for form in forms)


def download(url: str, path: Path, sha256: str) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MOST_BYTES)
            expected = int(response.headers.get("Content-Length", len(content)))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"could not download {url}: {error}") from error
    if len(content) < expected:
        raise InputError(
            f"the download of {url} was cut off at {len(content):,} of {expected:,} bytes"
        )
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise InputError(f"{url} has the wrong checksum: SHA-256 {found}, not {sha256}")
    unfinished = path.with_name(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"could not write {path}: {error.strerror}") from error
