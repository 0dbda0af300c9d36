"""Show how much of some work is done."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from heartjax.errors import InputError
from heartjax.hints import Progress


@contextmanager
def progress_bar(label: str, asked_for: bool = False) -> Iterator[Progress]:
    """Yield a function that takes the share. Unless asked for, only a terminal shows the bar."""
    console = Console(stderr=True)
    hidden = not (asked_for or console.is_terminal)
    with bars.Progress(console=console, transient=not asked_for, disable=hidden) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def shown(progress: bool | Progress | None, label: str) -> Iterator[Progress | None]:
    """Turn a user's setting into a function: True stands for a bar."""
    if progress is True:
        with progress_bar(label, asked_for=True) as report:
            yield report
    elif not progress or callable(progress):
        yield progress or None
    else:
        raise InputError(f"progress must be True, False or a function, not {progress!r}.")
