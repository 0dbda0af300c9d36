"""The page of a benchmark: the ranking, then a paper's tables and figures."""

from collections.abc import Sequence

from heartjax.engine.sweep import Sweep
from heartjax.report.page import Page, Section
from heartjax.report.sections import leaders, sweep_tables


def benchmark_page(results: Sweep, control: str | None, notes: Sequence[str]) -> Page:
    """Report a comparison of optimizers. `notes` are sentences on the protocol."""
    sections = [Section("Optimizers", sweep_tables(results)), Section("Protocol", notes)]
    return Page("Benchmark", leaders(results), sections)
