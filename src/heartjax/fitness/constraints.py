"""Which subsets are allowed, and what each one costs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from heartjax.errors import InputError, real_number, unknown, whole_number
from heartjax.hints import Costs, Features

COST_BITS = 40


@dataclass(frozen=True)
class Constraints:
    """Searches work on the free features; `expand` adds the rest.

    Attributes:
        always: bool (features,).
        usable: bool (features,): all but those in `never`.
        free: The positions of the features that are neither required nor barred.
        most_free: How many of them a subset may hold.
        costs: (features,) whole numbers, so that a total does not depend on the order of adding.
    """

    always: np.ndarray
    usable: np.ndarray
    free: np.ndarray
    most_free: int
    costs: np.ndarray

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        sources: Sequence[str],
        max_features: int | None,
        always: Features | None,
        never: Features | None,
        costs: Costs | None,
    ) -> "Constraints":
        """Check the user's settings. `sources` names the table column of each feature."""
        required = _marked("always", always, names, sources)
        barred = _marked("never", never, names, sources)
        if (both := required & barred).any():
            raise InputError(
                f"{names[int(both.argmax())]!r} is in both always and never. Choose one."
            )
        if barred.all():
            raise InputError("never lists every feature. Leave at least one.")
        limit = len(names) if max_features is None else whole_number("max_features", max_features)
        if required.sum() > limit:
            raise InputError(
                f"always lists {required.sum()} features, but max_features is {limit}. "
                "Raise max_features, or shorten always."
            )
        room = limit - int(required.sum())
        free = np.flatnonzero(~required & ~barred & (room > 0))
        return cls(required, ~barred, free, min(room, len(free)), _costs(costs, names, sources))

    @property
    def limited(self) -> bool:
        """Whether `max_features` rules any subset out."""
        return self.most_free < len(self.free)

    @property
    def most_features(self) -> int:
        return self.most_free + int(self.always.sum())

    def count(self, above: float = math.inf) -> int:
        """Count the allowed subsets, stopping early once there are more than `above`."""
        total = -int(not self.always.any())
        if not self.limited:
            return total + 2 ** len(self.free)
        for size in range(self.most_free + 1):
            total += math.comb(len(self.free), size)
            if total > above:
                break
        return total

    def expand(self, choices: np.ndarray) -> np.ndarray:
        """Turn `(..., free features)` into masks over all features."""
        if len(self.free) == len(self.always):
            return choices
        masks = np.broadcast_to(self.always, (*choices.shape[:-1], len(self.always))).copy()
        masks[..., self.free] = choices
        return masks


def _marked(setting: str, listed: Any, names: Sequence[str], sources: Sequence[str]) -> np.ndarray:
    marked = np.zeros(len(names), bool)
    for name in () if listed is None else [listed] if np.isscalar(listed) else listed:
        marked[_places(setting, name, names, sources)] = True
    return marked


def _places(setting: str, name: Any, names: Sequence[str], sources: Sequence[str]) -> list[int]:
    """Find a feature by its name, by its column's name, in any letter case, or by position."""
    for spell in (str, lambda text: str(text).casefold()):
        for known in (names, sources):
            if found := [at for at, each in enumerate(known) if spell(each) == spell(name)]:
                return found
    if isinstance(name, Integral) and not isinstance(name, bool) and 0 <= int(name) < len(names):
        return [int(name)]
    if "," in str(name) and all(part.strip() in names for part in str(name).split(",")):
        raise InputError(f"{setting} takes several features as a list. Write [{name}].")
    raise unknown(f"feature in {setting}:", name, names)


def _costs(costs: Any, names: Sequence[str], sources: Sequence[str]) -> np.ndarray:
    values = np.ones(len(names))
    if costs is None:
        return values.astype(np.int64)
    if isinstance(costs, Mapping) or hasattr(costs, "keys"):
        for name, cost in costs.items():
            values[_places("costs", name, names, sources)] = _cost(name, cost)
    elif np.shape(costs) == values.shape:
        values[:] = [_cost(name, cost) for name, cost in zip(names, costs, strict=True)]
    else:
        raise InputError(f"costs must map names to costs, or list all {len(names)} in order.")
    if not values.any():
        raise InputError("All costs are 0. To ignore the size of a subset, set size_penalty=0.")
    return np.rint(values / values.sum() * 2**COST_BITS).astype(np.int64)


def _cost(name: Any, cost: Any) -> float:
    return real_number(f"The cost of {name!r}", cost, low=0)
