"""The sweep of `task=search` and of `task=benchmark`."""

from collections.abc import Collection, Mapping
from pathlib import Path

from heartjax.cli import configured
from heartjax.cli.configured import listed
from heartjax.cli.schemas import SearchTaskSettings
from heartjax.engine.cell import Searchable
from heartjax.engine.growth import slot
from heartjax.engine.store import Store
from heartjax.engine.sweep import Sweep, sweep
from heartjax.hints import Progress

SUMMARY = "summary.csv"


def run_sweep(
    problems: Mapping[str, Searchable],
    settings: SearchTaskSettings,
    table: bool | None,
    folder: Path,
    progress: Progress,
) -> Sweep:
    optimizers = configured.optimizers(settings.optimizer)
    configured.refuse_unused_transfer(optimizers.values(), settings.transfer)
    return sweep(
        problems,
        optimizers,
        listed(settings.population),
        transfers=configured.transfers(settings.transfer),
        table=table,
        folder=folder,
        progress=progress,
        **settings.budget(),
    )


def saved_work(datasets: Collection[str], settings: SearchTaskSettings, folder: Path) -> list[str]:
    """Say how many of a job's searches its folder holds, if it holds any."""
    store = Store(folder)
    saved = {slot(each): store.repeats(key) for key, each in store.held().items()}
    if not saved:
        return []
    specs = configured.specs(settings, configured.optimizers(settings.optimizer))
    repeats = [saved.get((name, *search), 0) for name in datasets for search in specs]
    whole = sum(count >= settings.repeats for count in repeats)
    begun = sum(0 < count < settings.repeats for count in repeats)
    more = f" Another {begun:,} will go on from their saved repeats." * bool(begun)
    return [found_finished(whole, len(repeats)) + more]


def found_finished(count: int, total: int) -> str:
    return f"Found {count:,} of {total:,} search{'es' * (total != 1)} finished."
