"""How many subsets a kernel takes at a time.

A sum of floats rounds differently in arrays of different shapes, and a subset must have one score.
So a tile has one fixed shape, unless the kernel and the metric add only whole numbers.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heartjax.fitness.arrays import even_split
from heartjax.layout import Layout

MOST_SUBSETS = 2**15
_CACHED_FLOATS = 2**18
_WORK_PER_LAUNCH = 2  # a GPU tile works this many times as long as it takes to launch
_LEAST_GPU_TILE = 8
_GROUP, _MOST_GROUPS = 64, 32


class Tile(NamedTuple):
    """Groups of subsets. Each group may belong to another problem, such as another outer fold."""

    groups: int
    size: int  # subsets in a group

    @property
    def subsets(self) -> int:
        return self.groups * self.size


class Range(NamedTuple):
    """The tiles that give the very same output.

    Attributes:
        snug: Smaller tiles for a CPU's small batches. A lone subset may then have a tile of one.
        overhead: What a tile costs a CPU besides its subsets, counted in subsets.
    """

    least: int  # subsets in a group; any other size is a multiple of it
    most: int  # subsets in a tile of one group
    groups: int = 1  # at most
    snug: tuple[int, ...] = ()
    overhead: int = 0


@dataclass(frozen=True)
class Route:
    """How the subsets up to some size are scored. Size alone decides, so each has one score.

    Attributes:
        width: They are passed as lists of this many columns, or if it is None, as masks.
        tile: The tile that keeps the device busy.
        exact: Any other tiles that may serve.
    """

    width: int | None
    tile: Tile
    exact: Range | None = None

    def fitted(self, problems: int, subsets: int, skipping: bool = False) -> Tile:
        """Return the tile for `subsets` of each problem: a smaller one, if some may be skipped."""
        if self.exact is None:
            return self.tile
        least, most, groups, *_ = self.exact
        if skipping or problems > 1:
            most = self.tile.subsets
        size = min(most, -(-even_split(subsets, most)[1] // least) * least)
        return Tile(even_split(problems, min(groups, most // size))[1], size)


class Cost(NamedTuple):
    """What a kernel needs for one tile. Rough figures will do."""

    memory: float  # bytes held at once, for each subset
    traffic: float  # bytes that a GPU reads and writes, for each subset
    launches: float  # operations that a GPU starts
    group: int = _GROUP  # subsets enough to repay a GPU for fetching their problem's data
    group_memory: float = 0  # bytes of that data, and of what is made from it


def route(layout: Layout, width: int | None, cpu_tile: int, cost: Cost) -> Route:
    """Size a route's tile for either layout, within the workspace."""
    if layout.gpu:
        return gpu_route(layout, width, cost)
    return Route(width, Tile(1, within(layout.workspace, cpu_tile, cost.memory)))


def gpu_route(layout: Layout, width: int | None, cost: Cost, exact: bool = False) -> Route:
    """Make the tile only as large as its launches call for.

    A small batch then takes a few times as long as its launches would anyway, and a large one loses
    little to them.
    """
    busy = _WORK_PER_LAUNCH * cost.launches * layout.launch_bytes / cost.traffic
    subsets = _power_of_two(np.clip(busy, _LEAST_GPU_TILE, MOST_SUBSETS))
    # Each group fetches its problem's data, which must cost less than the group's own work.
    repaying = _power_of_two(np.clip(2 * cost.group_memory / cost.traffic, 1, subsets))
    room = max(layout.workspace - cost.group_memory, layout.workspace / 2)
    size = within(room, max(cost.group, repaying, subsets // _MOST_GROUPS), cost.memory)
    groups = within(
        layout.workspace, max(1, subsets // size), size * cost.memory + cost.group_memory
    )
    if not exact:
        return Route(width, Tile(groups, size))
    most = max(groups * size, within(room, MOST_SUBSETS, cost.memory))
    spare = layout.workspace - groups * size * cost.traffic
    most_groups = max(groups, within(spare, MOST_SUBSETS, cost.group_memory))
    return Route(width, Tile(groups, size), Range(min(size, _LEAST_GPU_TILE), most, most_groups))


def folds_at_once(layout: Layout, folds: int, memory: float) -> int:
    """How many folds to fit side by side, if each needs `memory` bytes for one subset."""
    room = int(layout.workspace // (2 * _GROUP * memory))
    return even_split(folds, max(1, room))[1] if layout.gpu else 1


def within(budget: float, count: int, bytes_each: float) -> int:
    """Halve `count` until that many fit in `budget` bytes."""
    while count > 1 and count * bytes_each > budget:
        count //= 2
    return count


def _power_of_two(at_most: float) -> int:
    return 2 ** int(math.log2(at_most))


def cached_tile(floats_per_subset: int, least: int, most: int) -> int:
    """Return the largest power of two of subsets whose floats fit in a CPU core's cache."""
    return int(np.clip(2 ** (_CACHED_FLOATS // floats_per_subset).bit_length() // 2, least, most))


def list_widths(columns: int, saving: int) -> tuple[int, ...]:
    """Return the list widths that touch `saving` times fewer columns than a mask does."""
    return tuple(width for width in (8, 16, 32, 64) if columns >= saving * width)
