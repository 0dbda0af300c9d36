"""Find the features that a setting names."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from heartjax.errors import InputError, unknown


class FeatureNames:
    """Features by their names, by their columns' names, in any letter case, or by position.

    Args:
        names: The name of each feature.
        sources: The name of the table column that each comes from.
    """

    def __init__(self, names: Sequence[str], sources: Sequence[str] = ()):
        self.names, self.sources = names, sources

    def places(self, setting: str, name: Any) -> list[int]:
        """Return the positions of the features that one name stands for."""
        if found := self._exact.get(str(name)) or self._folded.get(str(name).casefold()):
            return found
        is_position = isinstance(name, Integral) and not isinstance(name, bool)
        if is_position and 0 <= int(name) < len(self.names):
            return [int(name)]
        if "," in str(name) and all(part.strip() in self.names for part in str(name).split(",")):
            raise InputError(f"{setting} takes several features as a list. Write [{name}].")
        raise unknown(f"feature in {setting}:", name, self.names)

    def marked(self, setting: str, listed: Any) -> np.ndarray:
        """Return bool (features,), for one name or several."""
        marked = np.zeros(len(self.names), bool)
        for name in () if listed is None else [listed] if np.isscalar(listed) else listed:
            marked[self.places(setting, name)] = True
        return marked

    def leaders(self, together: Any) -> np.ndarray:
        """Return where the first member of each feature's set is. Sets that overlap merge."""
        leaders = np.arange(len(self.names))
        for members in _sets(together):
            joined = leaders[self.marked("together", members)]
            if len(joined):
                leaders[np.isin(leaders, joined)] = joined.min()
        return leaders

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _positions(self.sources) | _positions(self.names)

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        sources, names = ([each.casefold() for each in own] for own in (self.sources, self.names))
        return _positions(sources) | _positions(names)


def _positions(names: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        positions.setdefault(name, []).append(place)
    return positions


def _sets(together: Any) -> list[Any]:
    """A flat list of names is one set."""
    if together is None:
        return []
    if _is_list(together):
        entries = list(together)
        if all(map(_is_list, entries)):
            return entries
        if not any(map(_is_list, entries)):
            return [entries]
    raise InputError(
        f"together takes lists of features, such as [[pain_a, pain_b], [x, y]], not {together!r}."
    )


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | Mapping)
