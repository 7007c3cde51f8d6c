"""Writes the report into a folder. The folder may be a stranger's, so links are not followed."""

from pathlib import Path

from simulation_infrastructure.common.errors import InputError, check_choice, require_extra
from simulation_infrastructure.common.paths import write_atomically
from simulation_infrastructure.records.study import StudyRecord
from simulation_infrastructure.reporting.tables import Layout


def write_report(record: StudyRecord, layout: Layout, folder: Path, extension: str) -> Path:
    """Write report.html and figures/, and return the path of the first."""
    check_choice("figure format", extension, ("svg", "pdf", "png"))
    for module in ("matplotlib", "jinja2"):
        require_extra(module, "report")
    from simulation_infrastructure.reporting.html.exhibits import exhibits, headline
    from simulation_infrastructure.reporting.html.page import page

    report, figures = folder / "report.html", folder / "figures"
    try:
        if figures.is_symlink():
            raise InputError(f"{figures} is a link, and nothing is written through one. Remove it.")
        figures.mkdir(parents=True, exist_ok=True)
        drawn = list(exhibits(record, layout, extension))
        for exhibit in drawn:
            write_atomically(figures / exhibit.file_name, exhibit.content)
        html = page(record, layout, drawn, headline(record, layout))
        write_atomically(report, html.encode("utf-8", "replace"))
    except OSError as error:
        raise InputError(f"cannot write the report in {folder}: {error.strerror}.") from error
    return report
