"""The best subset of each size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heartjax.fitness.kernel import sizes_of


@dataclass(frozen=True, eq=False)
class Front:
    """The best subset of each size that was seen, smallest first.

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

    def to_frame(self) -> pd.DataFrame:
        """Return a row per size: `n_selected`, `fitness` and `selected`."""
        selected = [selected_names(mask, self.feature_names) for mask in self.masks]
        columns = {"n_selected": self.sizes, "fitness": self.fitness, "selected": selected}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, max_rows=30)


class FrontBuilder:
    """Keeps the best mask of each size. The smaller bit pattern wins a tie, whatever the order."""

    def __init__(self, width: int):
        self._width = width
        self._bounds = np.full(width + 1, np.finfo(np.float32).max, np.float32)
        self._best: dict[int, tuple[float, bytes]] = {}

    def add(self, masks: np.ndarray, fitness: np.ndarray) -> None:
        """Consider `(subsets, width)` masks. Those with infinite fitness do not count."""
        sizes = sizes_of(masks)
        np.minimum.at(self._bounds, sizes, fitness)
        leading = np.flatnonzero(fitness == self._bounds[sizes])
        patterns = map(bytes, np.packbits(masks[leading, ::-1], axis=1))
        entries = zip(sizes[leading].tolist(), fitness[leading].tolist(), patterns, strict=True)
        for size, value, pattern in set(entries):
            self._best[size] = min(self._best.get(size, (np.inf, b"")), (value, pattern))

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the masks and their fitness, smallest first."""
        best = [self._best[size] for size in sorted(self._best)]
        packed = np.frombuffer(b"".join(pattern for _, pattern in best), np.uint8)
        masks = np.unpackbits(packed.reshape(len(best), -(-self._width // 8)), 1, self._width)
        return masks[:, ::-1].astype(bool), np.array([value for value, _ in best], np.float32)


def selected_names(mask: np.ndarray, feature_names: list[str]) -> str:
    """Join the names of a mask's features with semicolons."""
    return "; ".join(feature_names[at] for at in np.flatnonzero(mask))
