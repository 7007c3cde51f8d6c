"""Sections as markdown or LaTeX. Whatever users have named things stays text."""

import re
from collections.abc import Iterable

from tabulate import tabulate

from simulation_infrastructure.errors import printable
from simulation_infrastructure.reporting.document import Section, Table

# Only where markdown would act on them, so that a table stays readable in a terminal.
_MARKDOWN = re.compile(
    r"[\\|*`~$]|(?<![^\W_])_|_(?![^\W_])|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])|^[#>]|#$"
)
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(
        lambda found: "&lt;" if found[0] == "<" else "\\" + found[0], printable(text)
    )


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def to_markdown(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        parts += [f"## {_markdown_text(section.title)}", _markdown_text(section.lead)]
        if section.table is not None:
            parts.append(_markdown_table(section.table))
        parts.append("\n".join(f"- {_markdown_text(note)}" for note in section.notes))
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_table(table: Table) -> str:
    return tabulate(
        [[_markdown_text(cell) for cell in row] for row in table.rows],
        [_markdown_text(cell) for cell in table.header],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["left" if i < table.text_columns else "right" for i in range(len(table.header))],
    )


def to_latex(sections: Iterable[Section]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for section in sections:
        caption = _latex_text(f"{section.title}. {section.lead}".strip())
        notes = [rf"\par {_latex_text(note)}" for note in section.notes]
        if section.table is None:
            lines += ["", rf"\noindent {caption}", *notes]
            continue
        lines += ["", r"\begin{table}[htbp]", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += _latex_table(section.table)
        if notes:
            lines += [r"\par\smallskip\raggedright", *notes]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _latex_table(table: Table) -> list[str]:
    def line(cells: list[str]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    alignment = ("l" * table.text_columns).ljust(len(table.header), "r")
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
