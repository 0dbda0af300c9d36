"""Give each optimizer a look that stays its own in greyscale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from heartjax.errors import unknown
from heartjax.report.canvas import COLOURS, literal

Style = dict[str, Any]

_LUMA, _LIGHTEST = (
    np.array([0.299, 0.587, 0.114]),
    0.45,
)  # a thin line of lighter grey fades in print
# The three counts share no factor, so no dashes and marker come together twice among 77 lines.
_COLOURS = [each for each in COLOURS if each != "#000000"]
_MARKERS = "os^DXv>P<pd"
_DASHES = ((), (4, 1.5), (1, 1.2), (6, 1.5, 1, 1.5), (2.5, 2.5), (9, 2), (4, 1, 1, 1, 1, 1))
_CONTROL: Style = {"color": "black", "linestyle": "-", "lw": 2, "marker": "*", "ms": 8, "zorder": 3}


def line_styles(names: Sequence[str], control: str | None = None) -> dict[str, Style]:
    """Return the arguments of `Axes.plot` for each name. They follow from its place alone."""
    if control is not None and control not in names:
        raise unknown("control", control, names)
    return {
        name: {"label": literal(name), **(_CONTROL if name == control else _rival(place))}
        for place, name in enumerate(names)
    }


def _rival(place: int) -> Style:
    rgb = np.array(to_rgb(_COLOURS[place % len(_COLOURS)]))
    colour = to_hex(tuple(rgb * min(1, _LIGHTEST / (rgb @ _LUMA))))
    return {
        "color": colour,
        "linestyle": (0, _DASHES[place % len(_DASHES)]),
        "lw": 1.1,
        "marker": _MARKERS[place % len(_MARKERS)],
        "ms": 5,
        "mew": 0.8,
        # Every other marker is hollow, which tells like shapes apart.
        "mfc": "white" if place % 2 else colour,
    }
