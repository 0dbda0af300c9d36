"""Remember the value of each mask, so that none is computed twice."""

from collections.abc import Callable

import numpy as np

_MOST_BYTES = 256 * 2**20
_ENTRY_BYTES = 130


class Memo:
    """Wrap a function from `(subsets, width)` masks to values."""

    def __init__(self, compute: Callable[[np.ndarray], np.ndarray]):
        self._compute = compute
        self._known: dict[bytes, float] = {}

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        packed = np.ascontiguousarray(np.packbits(masks, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
        if len(self._known) * (_ENTRY_BYTES + packed.shape[1]) > _MOST_BYTES:
            self._known = {}
        known = self._known  # another thread may start afresh meanwhile
        places = dict(zip(keys, range(len(keys)), strict=True))
        new = [key for key in places if key not in known]
        if new:
            values = self._compute(masks[list(map(places.__getitem__, new))])
            known.update(zip(new, values.tolist(), strict=True))
        return np.fromiter(map(known.__getitem__, keys), np.float64, len(keys))
