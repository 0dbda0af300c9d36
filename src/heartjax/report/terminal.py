"""Show a page's answer and main tables in the terminal."""

from collections.abc import Sequence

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
    printed, console = table.printed(), _console()
    widths = [
        least if number or least <= _SHORT_TEXT else None
        for (name, column), number in zip(printed.cells.items(), printed.numeric, strict=True)
        for least in [max(map(len, [*column, *name.split()]))]
    ]
    needs = [(width or _SHORT_TEXT) + 2 for width in widths]
    blocks = _blocks(needs, console.width) if all(printed.numeric[1:]) else [range(len(needs))]
    for block in blocks:
        shown = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for at in block:
            justify: JustifyMethod = "right" if printed.numeric[at] else "left"
            name = printed.cells.columns[at]
            shown.add_column(name, justify=justify, overflow="fold", width=widths[at])
        for row in printed.rows():
            shown.add_row(*(Text(row[at][0], "bold" if row[at][1] else "") for at in block))
        console.width = max(console.width, sum(needs[at] for at in block))
        console.print(shown)


def _blocks(needs: list[int], room: int) -> list[Sequence[int]]:
    """Split the columns into blocks that fit, each led by the first column."""
    blocks = [[0]]
    for at in range(1, len(needs)):
        if len(blocks[-1]) > 1 and sum(needs[each] for each in [*blocks[-1], at]) > room:
            blocks.append([0])
        blocks[-1].append(at)
    return list(blocks)
