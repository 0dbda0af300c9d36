"""The sweep of `task=search` and of `task=benchmark`."""

from collections.abc import Mapping
from pathlib import Path

from heartjax.cli import configured
from heartjax.cli.configured import listed
from heartjax.cli.schemas import SearchTaskSettings
from heartjax.engine.sweep import Searchable, Sweep, sweep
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


def found_finished(count: int, total: int) -> str:
    return f"Found {count:,} of {total:,} search{'es' * (total != 1)} finished."
