"""Score masks inside a program: pack the wanted ones into tiles, and run only the filled tiles."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from heartjax.fitness.arrays import take_rows
from heartjax.fitness.masks import Subsets, as_subsets, sizes_of
from heartjax.fitness.tile_scorer import ScorerArrays, TileScorer
from heartjax.fitness.tiles import Route, Tile


def score_wanted(
    tiles: TileScorer,
    problems: ScorerArrays,
    columns: jax.Array,
    owners: jax.Array,
    wanted: jax.Array,
    skipping: bool,
) -> jax.Array:
    """Return the metric for each wanted mask, and anything for the others.

    Args:
        problems: The data of one or more problems, stacked.
        columns: bool (subsets, columns).
        owners: (subsets,), ascending: each mask's place in `problems`.
        wanted: bool (subsets,).
        skipping: Whether many masks may be unwanted, so that smaller tiles pay.
    """
    count, n_problems = len(columns), len(problems.slots)
    each = -(-count // n_problems)
    shapes = [route.fitted(n_problems, each, skipping) for route in tiles.routes]
    if n_problems == len(shapes) == 1 and count <= shapes[0].subsets:
        [route], [tile] = tiles.routes, shapes
        masks = jnp.pad(columns, ((0, tile.subsets - count), (0, 0)))
        return tiles.alone(tile, problems, as_subsets(masks, route.width))[:count]

    def run_route(scores: jax.Array, route: Route, tile: Tile, chosen: jax.Array) -> jax.Array:
        order, filled = _fill(tile, chosen, owners, n_problems)
        subsets = Subsets(columns)
        if route.width:
            subsets = jax.tree.map(lambda leaf: leaf[:, : route.width], lists)

        def run_tile(number: jax.Array, scores: jax.Array) -> jax.Array:
            seats = take_rows(order, number)
            seated = jax.tree.map(
                lambda leaf: leaf.at[seats].get(mode="fill", fill_value=0), subsets
            )
            found = tiles(problems, owners.take(seats[:, 0], mode="clip"), seated)
            return scores.at[seats.ravel()].set(found, mode="drop")

        with jax.named_scope(f"tiles_{route.width or 'masks'}"):
            return lax.fori_loop(jnp.int32(0), filled, run_tile, scores)

    lists = as_subsets(columns, max(route.width or 0 for route in tiles.routes) or None)
    scores, sizes, smallest = jnp.zeros(count, jnp.float32), sizes_of(columns), 0
    for route, tile in zip(tiles.routes, shapes, strict=True):
        largest = route.width or columns.shape[1]
        scores = run_route(scores, route, tile, wanted & (sizes > smallest) & (sizes <= largest))
        smallest = largest
    return scores


def _fill(
    tile: Tile, chosen: jax.Array, owners: jax.Array, n_problems: int
) -> tuple[jax.Array, jax.Array]:
    """Return the masks' numbers as `(tiles, groups, size)`, and how many tiles hold any.

    Each problem starts a new group. An empty seat gets a number past the last mask.
    """
    count = len(chosen)
    seats = jnp.cumsum(chosen, dtype=jnp.int32) - 1
    if n_problems > 1:
        own = owners[None] == np.arange(n_problems, dtype=np.int32)[:, None]
        gaps = -(own & chosen[None]).sum(1, dtype=jnp.int32) % tile.size
        seats += take_rows(jnp.cumsum(gaps) - gaps, owners)
    most = -(-(count + (n_problems - 1) * (tile.size - 1)) // tile.subsets)
    # With room for only one tile, XLA would lift it out of the loop, and run it even if empty.
    capacity = max(most, 2) * tile.subsets
    order = jnp.full(capacity, count, jnp.int32)
    numbers = jnp.arange(count, dtype=jnp.int32)
    order = order.at[jnp.where(chosen, seats, capacity)].set(numbers, mode="drop")
    return order.reshape(-1, *tile), seats[-1] // tile.subsets + 1
