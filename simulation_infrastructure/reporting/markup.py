"""Sections as markdown. Users' names are escaped, so that they cannot act as markup."""

import re
from collections.abc import Iterable

from tabulate import tabulate

from simulation_infrastructure.common.errors import printable
from simulation_infrastructure.reporting.document import Section, Table

# A character is escaped only where markdown would act on it, so tables read well in a terminal.
_MARKDOWN = re.compile(
    r"[\\|`~$]|(?<!\S )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])"
    r"|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])|^[#>]|#$"
)


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(
        lambda found: "&lt;" if found[0] == "<" else "\\" + found[0], printable(text)
    )


def to_markdown(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        parts += [f"## {_markdown_text(section.title)}", _markdown_text(section.lead)]
        if section.table is not None:
            parts.append(markdown_table(section.table))
        parts.append("\n".join(f"- {_markdown_text(note)}" for note in section.notes))
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_table(table: Table) -> str:
    return tabulate(
        [[_markdown_text(cell) for cell in row] for row in table.rows],
        [_markdown_text(cell) for cell in table.header],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["left" if i < table.text_columns else "right" for i in range(len(table.header))],
    )
