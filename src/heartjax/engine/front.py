"""The best of the scored subsets, for each size."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import lax

from heartjax.digits import as_text
from heartjax.fitness.arrays import Array, take_rows
from heartjax.fitness.masks import pack, unpack, words_in

_UNSIFTED = 2**14


@dataclass(frozen=True, eq=False)
class Front:
    """A subset for each size, smallest first.

    From `exhaustive`, each is the best of its size. The selector has searched each size that it
    lists. From `search` and `sweep` they are only the best visited, which may be poor at sizes that
    the optimizer passed by. Those searches count a set in `together` as one feature, while `sizes`
    counts its members.

    Attributes:
        masks: bool (sizes, features).
        fitness: (sizes,).
        feature_names: The name of each feature.
    """

    masks: np.ndarray
    fitness: np.ndarray
    feature_names: list[str]

    @property
    def sizes(self) -> np.ndarray:
        return self.masks.sum(axis=1)

    def __len__(self) -> int:
        return len(self.fitness)

    def merged(self, other: "Front") -> "Front":
        """Return the fitter subset of each size."""
        builder = FrontBuilder(len(self.feature_names))
        for front in (self, other):
            builder.add_masks(front.masks, front.fitness)
        return Front(*builder.entries(), self.feature_names)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per size: `n_selected`, `fitness` and `selected`."""
        selected = [selected_names(mask, self.feature_names) for mask in self.masks]
        columns = {"n_selected": self.sizes, "fitness": self.fitness, "selected": selected}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        return as_text(self.to_frame()).to_string(index=False)

    def _repr_html_(self) -> str:
        return as_text(self.to_frame()).to_html(index=False, max_rows=30)


class Seen(NamedTuple):
    """Scored candidates. Those with infinite fitness do not count."""

    owners: Array  # (candidates,): each one's repeat
    words: Array  # (candidates, words): its packed mask
    fitness: Array

    @classmethod
    def nothing(cls, words: int = 1) -> "Seen":
        return cls(np.zeros(0, np.int32), np.zeros((0, words), np.uint32), np.zeros(0, np.float32))


class FrontBuilder:
    """Keeps each owner's best mask of each size.

    Read as a binary number, the smaller mask wins a tie, so the order of adding does not matter.
    """

    def __init__(self, width: int, owners: int = 1):
        self._width = width
        self._bounds = np.full(owners * (width + 1), np.finfo(np.float32).max, np.float32)
        self._first_words = np.zeros(len(self._bounds), np.uint32)  # of a mask at each bound
        # Every mask that led when it came, with its slot as its owner. They are sifted in bulk.
        self._leading, self._room = [Seen.nothing(words_in(width))], _UNSIFTED

    def add(self, seen: Seen) -> None:
        owners, words, fitness = map(np.asarray, seen)
        slots = owners * (self._width + 1) + np.einsum("cw->c", np.bitwise_count(words), dtype=int)
        bounds = self._bounds[slots]
        rivals = fitness <= bounds
        if words.shape[1] == 1:  # a converged search offers its leaders again and again
            rivals &= (fitness < bounds) | (words[:, 0] < self._first_words[slots])
        slots, words, fitness = slots[rivals], words[rivals], fitness[rivals]
        np.minimum.at(self._bounds, slots, fitness)
        leading = fitness == self._bounds[slots]
        slots, words, fitness = slots[leading], words[leading], fitness[leading]
        self._first_words[slots] = words[:, 0]
        self._leading.append(Seen(slots, words, fitness))
        self._room -= len(slots) + 1
        if self._room < 0:
            self._sift()

    def add_masks(self, masks: np.ndarray, fitness: np.ndarray) -> None:
        self.add(Seen(np.zeros(len(masks), int), pack(masks), fitness))

    def leaders(self) -> Seen:
        """Return what is kept, by owner and then by size."""
        kept = self._sift()
        return kept._replace(owners=kept.owners // (self._width + 1))

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the masks of `leaders`, and their fitness."""
        _, words, fitness = map(np.asarray, self.leaders())
        return unpack(words, self._width), fitness

    def _sift(self) -> Seen:
        slots, words, fitness = map(np.concatenate, zip(*self._leading, strict=True))
        tied = np.flatnonzero(fitness == self._bounds[slots])
        # As big-endian bytes, rows sort by their slot and then by their mask's number.
        keys = np.column_stack([slots[tied], words[tied, ::-1]]).astype(">u4", order="C")
        order = tied[np.argsort(keys.view(f"V{4 * keys.shape[1]}").ravel())]
        firsts = order[np.diff(slots[order], prepend=-1) != 0]
        kept = Seen(slots[firsts], words[firsts], fitness[firsts])
        self._leading, self._room = [kept], _UNSIFTED + len(firsts)
        return kept


def leaders(seen: Seen, owners: int, width: int) -> Seen:
    """Inside a program, leave only the candidates that `FrontBuilder` would keep."""
    count, n_slots = len(seen.fitness), owners * (width + 1)
    sizes = lax.population_count(seen.words).astype(jnp.int32).sum(1, dtype=jnp.int32)
    slots = seen.owners * (width + 1) + sizes

    def narrow(tied: jax.Array, values: jax.Array) -> tuple[jax.Array, None]:
        least = jnp.full(n_slots, np.iinfo(np.uint32).max, jnp.uint32)
        least = least.at[jnp.where(tied, slots, n_slots)].min(values, mode="drop")
        return tied & (values == take_rows(least, slots)), None

    # A GPU has an atomic minimum for integers only, so a float's bits are put in its order.
    bits = lax.bitcast_convert_type(seen.fitness, jnp.uint32)
    ordered = jnp.where(seen.fitness < 0, ~bits, bits | np.uint32(2**31))
    tied, _ = narrow(jnp.isfinite(seen.fitness), ordered)
    tied, _ = lax.scan(narrow, tied, jnp.transpose(seen.words), reverse=True)
    if count <= n_slots:
        return seen._replace(fitness=jnp.where(tied, seen.fitness, jnp.inf))
    numbers, places = jnp.arange(count, dtype=jnp.int32), jnp.where(tied, slots, n_slots)
    winners = jnp.full(n_slots, count, jnp.int32).at[places].set(numbers, mode="drop")
    kept = Seen(*(jnp.take(each, winners, axis=0, mode="clip") for each in seen))
    return kept._replace(fitness=jnp.where(winners < count, kept.fitness, jnp.inf))


def selected_names(mask: np.ndarray, feature_names: list[str]) -> str:
    """Join the names of a mask's features with semicolons."""
    return "; ".join(feature_names[at] for at in np.flatnonzero(mask))
