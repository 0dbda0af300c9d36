"""The look that all figures share. Nothing here touches pyplot or matplotlib's global state."""

from collections.abc import Iterable
from typing import Any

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
_LONGEST_LABEL = 32


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


def axes(ax: Axes | None, xlabel: str = "", ylabel: str = "", height: float = 3.7) -> Any:
    """Label `ax`, or new axes on a figure of their own.

    The result is typed loosely because matplotlib types `Axes.figure` as possibly a subfigure.
    """
    if ax is None:
        ax = _NotebookFigure(figsize=(5.6, height), layout="constrained").subplots()
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=literal(xlabel, 60), ylabel=literal(ylabel, 60))
    return ax


def literal(text: object, longest: int = _LONGEST_LABEL) -> str:
    """Shorten a label, and stop matplotlib from reading it as mathematics."""
    text = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return text.replace("$", r"\$")


def literals(texts: Iterable[object]) -> list[str]:
    return [literal(text) for text in texts]


def legend_above(ax: Axes) -> None:
    """For a figure whose lines and bars may fill it."""
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))


def legend(ax: Axes) -> None:
    count = len(ax.get_legend_handles_labels()[0])
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if count > 6 else {}
    ax.legend(frameon=False, fontsize=8, ncols=1 + count // 19, **beside)
