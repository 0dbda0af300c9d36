"""Who ran on which dataset, and which settings were swept. Nothing here imports matplotlib."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heartjax.engine.front import Front
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.contest import NothingToCompare, contenders, matchups
from heartjax.evaluation.statistics import Comparison, compare

Series = dict[Any, SearchResult]  # by the value of a setting, with all else equal

MOST_BANDS = 3  # more would hide the lines
_MOST_PANELS = 12
_NO_FRONT = Front(np.zeros((0, 0), bool), np.zeros(0), [])


def listed(results: Sweep | SearchResult) -> list[SearchResult]:
    return results.results if isinstance(results, Sweep) else [results]


def contender_names(results: Sequence[SearchResult]) -> list[str]:
    """Name each result as `compare` does."""
    keys = [(each.optimizer, each.population) for each in results]
    return contenders(pd.DataFrame(keys, columns=["optimizer", "population"])).tolist()


def by_dataset(results: Sweep | SearchResult) -> dict[str, dict[str, SearchResult]]:
    """Return each dataset's results by contender."""
    table: dict[str, dict[str, SearchResult]] = defaultdict(dict)
    for name, result in zip(contender_names(listed(results)), listed(results), strict=True):
        table[result.dataset][name] = result
    return dict(table)


def ordered(table: Mapping[str, Iterable[str]], first: Sequence[str] = ()) -> list[str]:
    """Every name that any dataset has, after those in `first`."""
    return list(dict.fromkeys([*first, *(name for names in table.values() for name in names)]))


def compared(runs: pd.DataFrame, measure: str, control: str | None = None) -> Comparison | None:
    """Compare `named_runs`, if some dataset has the measure for all of several contenders."""
    if measure not in runs:
        return None
    measured = set(runs["contender"][runs[measure].notna()])
    opposed = {} if control is None else matchups(runs, control)
    try:
        return compare(runs, measure, control if measured.issuperset(opposed.values()) else None)
    except NothingToCompare:
        return None


def sole_contender(runs: pd.DataFrame, control: str | None) -> str | None:
    """The control's name among `named_runs`, unless it ran in several variants or alone."""
    names = set() if control is None else set(matchups(runs, control).values())
    return names.pop() if len(names) == 1 else None


def minima_known(results: Sequence[SearchResult]) -> bool:
    """Whether all are of Functions with a known minimum, so that figures can show the regret."""
    return all(each.positions is not None and each.optimum is not None for each in results)


def shared_optimum(named: Mapping[str, SearchResult]) -> float | None:
    optima = {each.optimum for each in named.values() if each.optimum is not None}
    return optima.pop() if len(optima) == 1 else None


def in_parts(results: Sequence[SearchResult]) -> list[Sweep]:
    """Share the datasets evenly among figures that each fit on a page."""
    datasets = list(dict.fromkeys(each.dataset for each in results))
    count = math.ceil(len(datasets) / _MOST_PANELS)
    part_of = {name: at * count // len(datasets) for at, name in enumerate(datasets)}
    return [
        Sweep([each for each in results if part_of[each.dataset] == part]) for part in range(count)
    ]


def without_subsets(result: SearchResult) -> SearchResult:
    """A saved page shares arrays between its figures, but would repeat the features' names."""
    return replace(result, masks=result.masks[:, :0], front=_NO_FRONT)


def swept_settings(results: Sweep) -> list[str]:
    """The settings of which some optimizer tried several values, with all else equal."""
    names = dict.fromkeys(name for each in results.results for name in _settings(each))
    return [name for name in names if series_over(results, name)]


def series_over(results: Sweep, setting: str) -> dict[str, dict[str, Series]]:
    """For each dataset, the named series of results that differ in `setting` alone."""
    variants = defaultdict(list)
    for each in results.results:
        if setting in _settings(each):
            variants[str(each.settings.get("name", each.optimizer))].append(each)
    table: dict[str, dict[str, Series]] = {each.dataset: {} for each in results.results}
    for optimizer, own in variants.items():
        for name, each in zip(_series_names(optimizer, own, setting), own, strict=True):
            table[each.dataset].setdefault(name, {})[_settings(each)[setting]] = each
    swept = {
        dataset: {name: series for name, series in named.items() if len(series) > 1}
        for dataset, named in table.items()
    }
    return {dataset: named for dataset, named in swept.items() if named}


def _settings(result: SearchResult) -> dict[str, object]:
    own = {name: value for name, value in result.settings.items() if name != "name"}
    return own | {"population": result.population}


def _series_names(optimizer: str, variants: list[SearchResult], setting: str) -> list[str]:
    """Name each variant by the other settings in which the variants differ."""
    settings = [_settings(each) for each in variants]
    others = [
        name
        for name in dict.fromkeys(name for each in settings for name in each)
        if name != setting and len({each.get(name) for each in settings}) > 1
    ]
    endings = ["".join(f" {key}={each[key]}" for key in others if key in each) for each in settings]
    datasets, values = [each.dataset for each in variants], [each[setting] for each in settings]
    if max(Counter(zip(datasets, endings, values, strict=True)).values()) == 1:
        return [optimizer + ending for ending in endings]
    # They also differ in something that only their labels tell, such as the budget.
    told = re.compile(rf" ({'|'.join(map(re.escape, [setting, *others]))})=\S+")
    labels = [told.sub("", each.optimizer) for each in variants]
    return [label + ending for label, ending in zip(labels, endings, strict=True)]
