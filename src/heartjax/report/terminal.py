"""Show a page's answer and main tables in the terminal."""

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from heartjax.report.page import Page, Table

_PIPE_WIDTH = 200
_SHORT_TEXT = 12


def say(*lines: str) -> None:
    """Print text as it is, with no markup."""
    for line in lines:
        _console().print(line, soft_wrap=True)


def show(page: Page) -> None:
    for table in page.items(Table):
        if table.in_terminal:
            say("", table.caption)
            _print_table(table)
    say("", *page.answer, *(f"Warning: {each}" for each in page.warnings), *page.footer)


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


def _print_table(table: Table) -> None:
    """Only long text wraps. The table outgrows a narrow terminal before any number is cut."""
    printed = table.printed()
    cells, numeric = printed.cells, printed.numeric
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    needed = 0
    for (name, column), number in zip(cells.items(), numeric, strict=True):
        least = max(map(len, [*column, *name.split()]))
        width = least if number or least <= _SHORT_TEXT else None
        justify: JustifyMethod = "right" if number else "left"
        shown.add_column(name, justify=justify, overflow="fold", width=width)
        needed += (width or _SHORT_TEXT) + 2
    for row in printed.rows():
        shown.add_row(*(Text(text, "bold" if bold else "") for text, bold in row))
    console = _console()
    console.width = max(console.width, needed)
    console.print(shown)
