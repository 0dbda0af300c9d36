"""An assessment's findings in plain words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from heartjax.data.words import counted, listed
from heartjax.evaluation.outer_splits import FEWEST_SCORED_ROWS
from heartjax.evaluation.statistics import FEWEST_STEADY_SPLITS

if TYPE_CHECKING:
    from heartjax.evaluation.assessment import Assessment

PLACES = 3
_LEAST_STABILITY = 0.4  # Nogueira's threshold for poor agreement
_FEWEST_IN_A_CLASS = 10


def headline(found: "Assessment") -> list[str]:
    """The model and its estimate, what to compare it with, the verdict, and any caveats."""
    spec = f"z,.{_places(found)}f"
    parts = (_estimate, _groups, _baselines, _selection)
    return [*(sentence for part in parts for sentence in part(found, spec)), *_caveats(found)]


def _estimate(found: "Assessment", spec: str) -> Iterator[str]:
    counts, (low, high) = found.family_counts, found.interval
    if len(counts) == 1:
        yield f"Model: {counts.index[0]}, in all {counts.sum()} outer folds."
    elif len(counts):
        (first, most), *others = counts.items()
        rest = ", ".join(f"{family} in {count}" for family, count in others)
        yield f"Model: {first} in {most} of {counts.sum()} outer folds, {rest}."
    where = "on new rows" if found.group_scores is None else "in a new group"
    yield (
        f"Estimated {found.metric} {where}: {found.estimate:{spec}} "
        f"(95% interval {low:{spec}} to {high:{spec}})."
    )
    if not found.beats_chance and math.isfinite(found.chance):
        yield (
            "As far as these rows show, that is no better than chance: guessing without the "
            f"features scores {found.chance:{spec}}."
        )
    elif low <= found.chance:
        yield f"That is wide, but each fold alone clearly beats chance ({found.chance:{spec}})."


def _groups(found: "Assessment", spec: str) -> Iterator[str]:
    if (table := found.group_scores) is None:
        return
    each = [
        f"{name} {score:{spec}} ({low:{spec}} to {high:{spec}}, {counted(rows, 'row')})"
        for name, rows, score, low, high in table.dropna(subset="score").itertuples()
    ]
    yield f"Each group, left out in turn: {'; '.join(each)}."
    for name, rows in table["rows"][table["score"].isna()].items():
        cause = "is too small" if rows < FEWEST_SCORED_ROWS else "has one label only"
        yield (
            f"The group {name} ({counted(rows, 'row')}) {cause}, so it has no {found.metric} and "
            "is no part of the estimate."
        )


def _baselines(found: "Assessment", spec: str) -> Iterator[str]:
    if (table := found.baselines) is None:
        return
    each = []
    for name, row in table.iterrows():
        below, above = row["difference_low"] > 0, row["difference_high"] < 0
        clear = ", clearly worse" if below else ", clearly better" if above else ""
        each.append(
            f"{name} {row['estimate']:{spec}} ({row['low']:{spec}} to {row['high']:{spec}}){clear}"
        )
    yield f"With {found.baseline_name}, in the same folds: {'; '.join(each)}."


def _selection(found: "Assessment", spec: str) -> Iterator[str]:
    yield (
        f"Selection {found.verdict}: {found.difference:+{spec}} with "
        f"{found.masks.sum(axis=1).mean():.1f} features on average, against the same model's "
        f"{found.all_features_estimate:{spec}} with {found.baseline_name} "
        f"({found.baseline_count:,})."
    )


def _caveats(found: "Assessment") -> Iterator[str]:
    if (folds := np.isfinite(found.scores).sum()) < FEWEST_STEADY_SPLITS:
        yield f"The intervals rest on only {folds} outer folds, so their width " + (
            "varies much with the seed. More folds or repeats steady it."
            if found.group_scores is None
            else "says more about the number of groups than about the model."
        )
    if found.stability < _LEAST_STABILITY:
        yield (
            f"The choice varies with the rows (stability {found.stability:.2f}), so other "
            "subsets may do as well."
        )
    classes, truth = found.untouched[:2]
    if len(classes) and (rare := classes[np.bincount(truth) < _FEWEST_IN_A_CLASS].tolist()):
        yield (
            f"Few rows have the label{'s' * (len(rare) > 1)} {listed(rare)}, so the estimate "
            "is rough. A fold's score leaves out any class that its test rows lack."
        )


def _places(found: "Assessment") -> int:
    """Decimals enough for three digits of a score, which may be a tiny squared error."""
    size = max(abs(found.estimate), abs(found.all_features_estimate))
    return max(PLACES, 2 - math.floor(math.log10(size))) if 0 < size < 1 else PLACES
