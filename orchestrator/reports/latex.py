"""A whole LaTeX document, whose tables need only booktabs and graphicx in a paper of your own."""

from collections.abc import Sequence

from .document import Document, Note, Table, Value

_COMMANDS = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break or \item, it would open an argument
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "¶": r"\P{}",
    "°": r"\textdegree{}",
    "±": r"\textpm{}",
}
_IN_EVERY_FONT = "àáâäçèéêëìíîïñòóôöùúûüÄÖÜß‘’“”–—"
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,iftex}"""


def escape(text: str) -> str:
    shown = "".join(
        _COMMANDS.get(character, character) for character in " ".join(text.split()) if character.isprintable()
    )
    return shown.replace("--", "-{}-")


def _cell(cell: str | Value) -> str:
    if isinstance(cell, str):
        return escape(cell)
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.best else escape(cell.text)
    marks = rf"\textsuperscript{{{escape(cell.marks)}}}" if cell.marks else ""
    return f"{text}{marks} {escape(cell.after)}".rstrip()


def _table(table: Table) -> str:
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"\begin{table}[!htbp]",
        r"\centering",
        rf"\caption{{{escape(table.title)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _stand_ins(body: str) -> str:
    """pdfLaTeX stops at a character that it has no font for. The others take the text as it is."""
    codes = sorted(
        {f"{ord(character):04X}" for character in body if not character.isascii() and character not in _IN_EVERY_FONT}
    )
    lines = [rf"\DeclareUnicodeCharacter{{{code}}}{{\texttt{{U+{code}}}}}" for code in codes]
    return "\n".join([r"\ifPDFTeX", *lines, r"\fi"]) if lines else ""


def _listed(notes: Sequence[Note]) -> str:
    items = (
        rf"\item {escape(note.text)}" + (rf" \texttt{{{escape(note.code)}}}" if note.code else "") for note in notes
    )
    return "\n".join([r"\begin{itemize}\raggedright", *items, r"\end{itemize}"]) if notes else ""


def as_latex(document: Document) -> str:
    title, findings = rf"\section*{{{escape(document.title)}}}", _listed(list(map(Note, document.findings)))
    notes = [r"\clearpage", _listed(document.notes)] if document.notes else []
    body = "\n\n".join(filter(None, [title, findings, *map(_table, document.tables), *notes]))
    return "\n".join(filter(None, [_PREAMBLE, _stand_ins(body), r"\begin{document}", body, "\\end{document}\n"]))
