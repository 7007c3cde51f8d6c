"""Writing the report into a folder that may be a stranger's."""

import secrets
from contextlib import suppress
from pathlib import Path

from simulation_infrastructure.errors import InputError, check_choice, require_extra
from simulation_infrastructure.records import StudyRecord


def write_report(record: StudyRecord, folder: Path, extension: str) -> Path:
    """Write report.html and figures/, and return the path of the first."""
    check_choice("figure format", extension, ("svg", "pdf", "png"))
    for module in ("matplotlib", "jinja2"):
        require_extra(module, "report")
    from simulation_infrastructure.reporting.html.gallery import exhibits
    from simulation_infrastructure.reporting.html.page import page

    report, figures = folder / "report.html", folder / "figures"
    try:
        if figures.is_symlink():
            raise InputError(f"{figures} is a link, and nothing is written through one. Remove it.")
        figures.mkdir(parents=True, exist_ok=True)
        drawn = list(exhibits(record, extension))
        for exhibit in drawn:
            _replace(figures / exhibit.file_name, exhibit.content)
        _replace(report, page(record, drawn).encode("utf-8", "replace"))
    except OSError as error:
        raise InputError(f"cannot write the report in {folder}: {error.strerror}.") from error
    return report


def _replace(path: Path, content: bytes) -> None:
    """By way of a new file, since renaming replaces a link where writing would follow it."""
    unfinished = path.with_name(f".{secrets.token_hex(8)}-{path.name}")
    try:
        with unfinished.open("xb") as file:
            file.write(content)
        unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()
