"""What a benchmark ran, as its results tell it."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.report import lineup
from heartjax.report.page import Section, Table


def protocol_section(results: Sweep, notes: Sequence[str]) -> Section:
    table = lineup.by_dataset(results)
    datasets = [_dataset_row(name, list(named.values())) for name, named in table.items()]
    by_contender = {name: each for named in table.values() for name, each in named.items()}
    optimizers = [_optimizer_row(name, each) for name, each in by_contender.items()]
    caption = "The datasets, with the repeats of each optimizer and the evaluations of each repeat."
    tables = [
        Table(caption, pd.DataFrame(datasets), name="datasets"),
        Table("The optimizers and their settings.", pd.DataFrame(optimizers), name="optimizers"),
    ]
    return Section("Protocol", [*notes, *tables])


def _dataset_row(name: str, results: list[SearchResult]) -> dict[str, object]:
    first = results[0]
    budget = {
        "repeats": _span(len(each.fitness) for each in results),
        "evaluations": _span(np.concatenate([each.evaluations for each in results])),
    }
    if first.positions is not None:
        return {"dataset": name, "dimensions": first.positions.shape[1], **budget}
    facts = {"features": len(first.feature_names), "metric": first.metric}
    return {"dataset": name, **facts, **budget, "held-out rows": _splits(results)}


def _splits(results: list[SearchResult]) -> str:
    if all(each.test_scores is None for each in results):
        return "none"
    splits = [each.splits.tolist() for each in results if each.splits is not None]
    if not splits:
        return "the same for every repeat"
    longest = max(splits, key=len)
    shared = len(splits) == len(results) and all(each == longest[: len(each)] for each in splits)
    if not shared:
        return "not the same for all optimizers"
    return "a split per repeat" + ", shared by the optimizers" * (len(results) > 1)


def _optimizer_row(name: str, result: SearchResult) -> dict[str, object]:
    row: dict[str, object] = {"optimizer": name, "population": result.population}
    settings = [
        f"{key}={value}"
        for key, value in result.settings.items()
        # A Function's positions never become bits.
        if key != "name" and (key != "transfer" or result.positions is None)
    ]
    return row | {"settings": ", ".join(settings) if result.settings else "not recorded"}


def _span(counts: Iterable[int]) -> str:
    least, *_, most = sorted([*counts] * 2)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
