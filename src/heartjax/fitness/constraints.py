"""Which subsets are allowed, and what each one costs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heartjax.errors import InputError, real_number, whole_number
from heartjax.fitness.naming import FeatureNames
from heartjax.hints import Costs, Features, FeatureSets
from heartjax.prepare.groups import GROUP_LEVEL

COST_BITS = 40


@dataclass(frozen=True)
class Constraints:
    """Searches work on the free features; `expand` adds the rest.

    A set in `together` is one feature to a search. Its first member, the leader, stands for it.

    Attributes:
        always: bool (features,).
        usable: bool (features,): all but those in `never`.
        free: The positions of the leaders that are neither required nor barred.
        most_free: How many of them a subset may hold.
        costs: (features,) whole numbers, so that a total does not depend on the order of adding.
            A leader bears its set's cost, and the other members cost 0.
        leaders: (features,) the position of each feature's leader; its own, if it is in no set.
    """

    always: np.ndarray
    usable: np.ndarray
    free: np.ndarray
    most_free: int
    costs: np.ndarray
    leaders: np.ndarray

    @classmethod
    def of(
        cls,
        features: FeatureNames,
        max_features: int | None,
        always: Features | None,
        never: Features | None,
        costs: Costs | None,
        together: FeatureSets | None,
    ) -> "Constraints":
        """Check the user's settings."""
        leaders = features.leaders(together)
        required = features.marked("always", always)
        barred = features.marked("never", never) | (np.array(features.sources) == GROUP_LEVEL)
        _check_apart(features, required, barred, leaders)
        required, barred = _whole_sets(required, leaders), _whole_sets(barred, leaders)
        if barred.all():
            raise InputError("never lists every feature. Leave at least one.")
        leads = _leads(leaders)
        limit = len(leads) if max_features is None else whole_number("max_features", max_features)
        if (taken := int(np.sum(required & leads))) > limit:
            raise InputError(
                f"always lists {taken} features, but max_features is {limit}. "
                "Raise max_features, or shorten always."
            )
        free = np.flatnonzero(leads & ~required & ~barred & (limit > taken))
        most_free = min(limit - taken, len(free))
        return cls(required, ~barred, free, most_free, _costs(costs, features, leaders), leaders)

    @property
    def leads(self) -> np.ndarray:
        """bool (features,): the features that count towards a subset's size."""
        return _leads(self.leaders)

    @property
    def tied(self) -> bool:
        """Whether `together` ties any features."""
        return not self.leads.all()

    @property
    def limited(self) -> bool:
        """Whether `max_features` rules any subset out."""
        return self.most_free < len(self.free)

    @property
    def most_features(self) -> int:
        return self.most_free + int(np.sum(self.always & self.leads))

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
        return masks.take(self.leaders, axis=-1) if self.tied else masks

    def described(self) -> dict[str, object]:
        """What a problem's digest covers. Saved results with no sets are found without them."""
        return {name: each for name, each in vars(self).items() if name != "leaders" or self.tied}


def without_never(
    frame: pd.DataFrame, never: Features | None, together: FeatureSets | None = None
) -> pd.DataFrame:
    """Drop the columns in `never`, and those tied to them, so that they decide no split either."""
    if never is None:
        return frame
    columns = FeatureNames(frame.columns.tolist())
    try:
        barred = _whole_sets(columns.marked("never", never), columns.leaders(together))
    except InputError:  # an indicator's name, or a mistake that `Constraints.of` reports
        return frame
    return frame if barred.all() else frame.loc[:, ~barred]


def _leads(leaders: np.ndarray) -> np.ndarray:
    return leaders == np.arange(len(leaders))


def _whole_sets(marked: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    return np.isin(leaders, leaders[marked])


def _check_apart(
    features: FeatureNames, required: np.ndarray, barred: np.ndarray, leaders: np.ndarray
) -> None:
    names = features.names
    if (both := required & barred).any():
        raise InputError(f"{names[int(both.argmax())]!r} is in both always and never. Choose one.")
    if (torn := required & _whole_sets(barred, leaders)).any():
        kept = int(torn.argmax())
        other = int(np.argmax(barred & (leaders == leaders[kept])))
        raise InputError(
            f"{names[kept]!r} is in always and {names[other]!r} is in never, but together ties "
            "them. Take one of them out of its list."
        )


def _costs(costs: Any, features: FeatureNames, leaders: np.ndarray) -> np.ndarray:
    """A set costs the sum of what is named for its members, or 1 if nothing is."""
    if costs is None:
        return _leads(leaders).astype(np.int64)
    given = _given_costs(costs, features)
    named = ~np.isnan(given)
    values = np.bincount(leaders, np.nan_to_num(given), len(leaders))
    values[_leads(leaders) & ~_whole_sets(named, leaders)] = 1
    if not values.any():
        raise InputError("All costs are 0. To ignore the size of a subset, set size_penalty=0.")
    return np.rint(values / values.sum() * 2**COST_BITS).astype(np.int64)


def _given_costs(costs: Any, features: FeatureNames) -> np.ndarray:
    """Return each feature's cost, or NaN where none is named."""
    names = features.names
    given = np.full(len(names), np.nan)
    if isinstance(costs, Mapping) or hasattr(costs, "keys"):
        for name, cost in costs.items():
            given[features.places("costs", name)] = _cost(name, cost)
    elif np.shape(costs) == given.shape:
        given[:] = [_cost(name, cost) for name, cost in zip(names, costs, strict=True)]
    else:
        raise InputError(f"costs must map names to costs, or list all {len(names)} in order.")
    return given


def _cost(name: Any, cost: Any) -> float:
    return real_number(f"The cost of {name!r}", cost, low=0)
