"""The look that all figures share. Nothing here touches pyplot or matplotlib's global state."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heartjax.report.export import figure_bytes

# Okabe and Ito's palette, which colour-blind readers can tell apart, and four more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#999933", "#882255", "#332288", "#888888"),
)
GUIDE: dict[str, Any] = {"color": "#666666", "linestyle": "--", "linewidth": 1}
POINTS_WITH_BARS: dict[str, Any] = {"ms": 4, "capsize": 2, "elinewidth": 1}
PAGE_WIDTH = 7.2  # inches, across both columns of a journal
_LONGEST_LABEL = 32
_UNNAMED = re.compile(r"_(child\d+|container\d+|nolegend_)|")  # as matplotlib labels them


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


def blank_figure(width: float, height: float) -> Figure:
    return _NotebookFigure(figsize=(width, height), layout="constrained")


def axes(ax: Axes | None, xlabel: str = "", ylabel: str = "", height: float = 3.7) -> Any:
    """Label `ax`, or new axes on a figure of their own.

    The result is typed loosely because matplotlib types `Axes.figure` as possibly a subfigure.
    """
    if ax is None:
        ax = blank_figure(5.6, height).subplots()
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=literal(xlabel, 60), ylabel=literal(ylabel, 60))
    return ax


def literal(text: object, longest: int = _LONGEST_LABEL) -> str:
    """Shorten a label, and stop matplotlib from reading it as mathematics."""
    text = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    if len(text) > longest:  # variants of one name differ at the end, so that is kept
        text = f"{text[: longest // 2]}…{text[longest // 2 + 1 - longest :]}"
    return text.replace("$", r"\$")


def literals(texts: Iterable[object]) -> list[str]:
    return [literal(text) for text in texts]


def legend_above(ax: Axes) -> None:
    """For a figure whose lines and bars may fill it."""
    add_legend(ax, _labelled(ax), ncols=2, loc="lower left", bbox_to_anchor=(0, 1))


def legend(ax: Axes) -> None:
    handles = _labelled(ax)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(handles) > 6 else {}
    add_legend(ax, handles, ncols=1 + len(handles) // 19, **beside)


def add_legend(owner: Axes | Figure, handles: Sequence[Artist], **placing: Any) -> None:
    """The labels are written in afterwards, as matplotlib drops those that start with `_`."""
    if handles:
        box = owner.legend(handles, [" "] * len(handles), frameon=False, fontsize=8, **placing)
        for text, handle in zip(box.get_texts(), handles, strict=True):
            text.set_text(handle.get_label())


def _labelled(ax: Axes) -> list[Any]:
    drawn: list[Any] = [*ax.lines, *ax.containers]
    return [each for each in drawn if not _UNNAMED.fullmatch(str(each.get_label()))]
