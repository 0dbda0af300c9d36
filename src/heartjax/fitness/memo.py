"""Remember the value of each mask, so that none is computed twice."""

from collections.abc import Callable
from itertools import islice

import numpy as np

_MOST_BYTES = 256 * 2**20
_ENTRY_BYTES = 130


class Memo:
    """Wrap a function from `(subsets, width)` masks to values."""

    def __init__(self, compute: Callable[..., np.ndarray]):
        self._compute = compute
        self._known: dict[bytes, float] = {}

    def __call__(self, masks: np.ndarray, **options: object) -> np.ndarray:
        """The `options` go to the function, and must not change a value."""
        keys = _keys(masks)
        if len(self._known) * (_ENTRY_BYTES + masks.shape[1] / 8) > _MOST_BYTES:
            self._known = {}
        known = self._known  # another thread may start afresh meanwhile
        places = dict(zip(keys, range(len(keys)), strict=True))
        new = [key for key in places if key not in known]
        if new:
            values = self._compute(masks[list(map(places.__getitem__, new))], **options)
            known.update(zip(new, values.tolist(), strict=True))
        return np.fromiter(map(known.__getitem__, keys), np.float64, len(keys))

    def new_in(self, batches: list[np.ndarray]) -> list[int]:
        """Count each batch's distinct masks that are not known yet."""
        keys, known = iter(_keys(np.concatenate(batches))), self._known
        return [len(set(islice(keys, len(batch))).difference(known)) for batch in batches]


def _keys(masks: np.ndarray) -> list[bytes]:
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    return packed.view(f"V{packed.shape[1]}").ravel().tolist()
