"""Set tables in LaTeX: one to paste into a paper, or many as a document."""

import math
import re
from collections.abc import Sequence

from heartjax.report.latex import escaped
from heartjax.report.table import Printed, Table

# In points, at the document's type size.
_PAGE_WIDTH, _COLUMN_GAP, _WIDEST_COLUMN = 520, 8, 130
_NARROW, _USUAL, _WIDE, _WIDEST, _BOLD = 2.9, 4.3, 6.7, 8.8, 1.16
_CHARACTER_CODE = 44
_MOST_UNBROKEN_LINES = 40
_BREAK_AFTER = re.compile(r"\\[A-Za-z]+|(\\_|[A-Za-z0-9]{14})")  # but never within a command
_MINUS = re.compile(r"(?<!\S)-(?=\d|$)")
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,hmargin=13mm,vmargin=18mm]{geometry}
\usepackage{array,booktabs,longtable}
\newcolumntype{L}[1]{>{\raggedright\arraybackslash}p{#1}}
\newcolumntype{R}[1]{>{\raggedleft\arraybackslash}p{#1}}
\setlength{\tabcolsep}{4pt}
\setlength{\LTcapwidth}{\textwidth}"""
_FOR_OTHER_CHARACTERS = r"""% pdflatex stops at a character that it lacks. Print its code instead.
\newcommand{\fallback}[2]{}
\ifdefined\DeclareUnicodeCharacter
  \usepackage[T1]{fontenc}
  \renewcommand{\fallback}[2]{\ifcsname u8:\detokenize{#1}\endcsname\else
    \DeclareUnicodeCharacter{#2}{[U+#2]\allowbreak}\fi}
\fi"""


def tabular(table: Table) -> str:
    """Return one `tabular`, which needs `booktabs`."""
    printed = table.printed()
    columns = range(len(printed.numeric))
    spec = "".join("r" if number else "l" for number in printed.numeric)
    head, body = _lines(printed, columns)
    return "\n".join([rf"\begin{{tabular}}{{{spec}}}", *head, *body, r"\end{tabular}", ""])


def document(tables: Sequence[Table]) -> str:
    """Return a document of the tables and their captions. Wide ones continue below themselves."""
    text = "\n\n".join(part for table in tables for part in _parts(table))
    foreign = sorted({each for each in text if not each.isascii()})
    fallbacks = [rf"\fallback{{{each}}}{{{ord(each):04X}}}" for each in foreign]
    if fallbacks:
        fallbacks.insert(0, _FOR_OTHER_CHARACTERS)
    start = [_PREAMBLE, *fallbacks, r"\begin{document}", r"\footnotesize"]
    return "\n".join([*start, "", text, "", r"\end{document}", ""])


def _parts(table: Table) -> list[str]:
    printed = table.printed()
    widths = _widths(printed)
    parts = []
    for at, columns in enumerate(_panels(widths, _label_count(printed, widths))):
        # Fixed widths align the heading in one run of LaTeX, and make long text wrap.
        spec = "".join(f"{'LR'[printed.numeric[each]]}{{{widths[each]}pt}}" for each in columns)
        head, body = _lines(printed, columns, breakable=True)
        caption = rf"\caption{{{escaped(table.caption)}}}\\"
        if at:
            caption = r"\caption[]{continued}\\"
        lines = [
            *[r"\addtocounter{table}{-1}"] * bool(at),
            rf"\begin{{longtable}}{{{spec}}}",
            *[caption, *head, r"\endfirsthead"],
            *[*head, r"\endhead"],
            *body,
            r"\end{longtable}",
        ]
        if _height(printed) <= _MOST_UNBROKEN_LINES:  # keep it on one page
            lines = [r"\noindent\begin{minipage}{\textwidth}", *lines, r"\end{minipage}\bigskip"]
        parts.append("\n".join(lines))
    return parts


def _lines(
    printed: Printed, columns: Sequence[int], breakable: bool = False
) -> tuple[list[str], list[str]]:
    """Return the lines of the heading, and those below it."""

    def cell(text: str, bold: bool, number: bool) -> str:
        code = escaped(_MINUS.sub("\N{MINUS SIGN}", text) if number else text)
        if breakable:
            code = _BREAK_AFTER.sub(
                lambda found: found[0] + r"\allowbreak{}" * bool(found[1]), code
            )
        return rf"\textbf{{{code}}}" if bold else code

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    heading = line([cell(printed.cells.columns[at], False, False) for at in columns])
    body = [line([cell(*row[at], printed.numeric[at]) for at in columns]) for row in printed.rows()]
    if printed.footer_rows:
        body.insert(printed.body_rows, r"\midrule")
    return [r"\toprule", heading, r"\midrule"], [*body, r"\bottomrule"]


def _widths(printed: Printed) -> list[int]:
    rows = [[(name, False) for name in printed.cells.columns], *printed.rows()]
    needed = [max(_width(*cell) for cell in column) for column in zip(*rows, strict=True)]
    return [min(math.ceil(each) + 1, _WIDEST_COLUMN) for each in needed]


def _height(printed: Printed) -> int:
    """Count the lines that the rows take, once long text has wrapped."""
    widest = (max(_width(*cell) for cell in row) for row in printed.rows())
    return sum(1 + int(each // _WIDEST_COLUMN) for each in widest)


def _width(text: str, bold: bool) -> float:
    def of(character: str) -> float:
        if character in " .,:;iljI'":
            return _NARROW
        if character > "\u024f" and not escaped(character).isascii():  # beyond Latin
            return _CHARACTER_CODE
        if character in "MWmw%&#@" or not character.isascii():
            return _WIDEST if character != "±" else _WIDE
        return _WIDE if character.isupper() or character in "+=_<>" else _USUAL

    return sum(map(of, text)) * (_BOLD if bold else 1)


def _label_count(printed: Printed, widths: list[int]) -> int:
    """Count the leading columns that tell the rows apart, if half a page holds them."""
    for count in range(1, len(widths)):
        if sum(widths[:count]) > _PAGE_WIDTH / 2:
            break
        if not printed.cells.iloc[:, :count].duplicated().any():
            return count
    return 1


def _panels(widths: list[int], label_count: int) -> list[list[int]]:
    """Split the columns as evenly as fits the page. Each part starts with the labels."""
    labels, rest = list(range(label_count)), list(range(label_count, len(widths)))
    for count in range(1, len(rest)):
        size = math.ceil(len(rest) / count)
        panels = [labels + rest[at : at + size] for at in range(0, len(rest), size)]
        if all(sum(widths[at] + _COLUMN_GAP for at in each) <= _PAGE_WIDTH for each in panels):
            return panels
    return [[*labels, at] for at in rest] or [labels]
