"""The page of a benchmark: the ranking, then a paper's tables and figures."""

from collections.abc import Sequence
from dataclasses import replace

from heartjax.data.words import counted
from heartjax.digits import number
from heartjax.engine.result import SearchResult
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.contest import named_runs
from heartjax.evaluation.statistics import ALPHA, Comparison
from heartjax.evaluation.verdict import measure_words
from heartjax.report import lineup
from heartjax.report.page import Chart, Item, Page, Section
from heartjax.report.paper import paper_tables
from heartjax.report.protocol import protocol_section
from heartjax.report.sections import chart, grid_charts, name_list, sensitivity_sections

_IN_TERMINAL = ("ranks", "fitness")
_MAIN = ("fitness", "regret", "test_score", "size", "time")
_OF_THE_CONTROL = ("wins_", "p_values_")
_MOST_TOLD = 12
_OWN_SCORE = "Fitness is the search's own score, so it is optimistic."
_DIVERSITY = (
    "Median diversity, smoothed: how far the individuals stand from their population's mean. At "
    "zero, all are alike."
)
_FRONTS = (
    "Median Pareto fronts: the loss that half of the repeats reached with at most so many "
    "features. It is the search's own score."
)


def benchmark_page(results: Sweep, control: str | None, notes: Sequence[str]) -> Page:
    """Report a comparison of optimizers. `notes` are sentences on the protocol."""
    runs, table = named_runs(results), lineup.by_dataset(results)
    tests = {
        measure: found
        for measure in ("fitness", "test_score")
        if (found := lineup.compared(runs, measure, control))
    }
    tables = [
        replace(each, in_terminal=each.name in _IN_TERMINAL)
        for each in paper_tables(results, control)
    ]
    ranks = [each for each in tables if each.name == "ranks"]
    duels = [each for each in tables if each.name.startswith(_OF_THE_CONTROL)]
    main = [each for each in tables if each.name in _MAIN]
    marked = lineup.sole_contender(runs, control)
    sections = [
        Section("Ranking", [*_later_verdicts(tests), *ranks, *_diagrams(tests, marked)]),
        Section("Results", main),
        Section("Wins, ties and losses", duels),
        Section("Figures", _figures(results, marked)),
        *sensitivity_sections(results, marked),
        Section("More measures", [each for each in tables if each not in ranks + main + duels]),
        protocol_section(results, notes),
    ]
    kind = "dataset" if any(each.positions is None for each in results.results) else "function"
    where = counted(len(table), kind) if len(table) > 1 else next(iter(table))
    names = lineup.ordered(table)
    who = counted(len(names), "optimizer") if len(names) > 1 else names[0]
    answer = [
        *(_ranking(tests) if tests else _unranked(results)),
        *_on_fitness(results.results),
        *dict.fromkeys(each.note for each in tests.values() if each.note),
    ]
    return Page(f"Benchmark of {who} on {where}", answer, [each for each in sections if each.items])


def _ranking(tests: dict[str, Comparison]) -> list[str]:
    firsts = []
    for measure, each in tests.items():
        best = each.ranks.index[each.ranks == each.ranks.min()].tolist()
        who = "all tie" if len(best) == len(each.ranks) else name_list(best)
        alike = any(len(group) == len(each.ranks) > len(best) for group in each.groups)
        unclear = alike and (each.pairs["outcome"] == "tie").all()
        doubt = ", which may be chance" * bool(unclear)
        firsts.append(f"First in the ranking by {measure_words(measure)}: {who}{doubt}.")
    return [" ".join(firsts), next(iter(tests.values())).verdict]


def _later_verdicts(tests: dict[str, Comparison]) -> list[str]:
    """The page opens with one verdict only, since each has its own chance to be false."""
    risk = f"This is a second test, with its own {ALPHA:.0%} risk."
    return [f"{each.verdict} {risk}" for each in list(tests.values())[1:]]


def _unranked(results: Sweep) -> list[str]:
    names = lineup.contender_names(results.results)
    why = "Only one optimizer ran" if len(set(names)) == 1 else "No dataset has every optimizer"
    sentences = [f"{why}, so there is no ranking."]
    for name, each in zip(names, results.results, strict=True):
        means = f"mean fitness {number(each.fitness.mean(dtype=float))}"
        if each.test_scores is not None:
            means += f" and held-out {each.metric} {number(each.test_scores.mean(dtype=float))}"
        sentences.append(f"{name} on {each.dataset}: {means}.")
    return sentences if len(names) <= _MOST_TOLD else sentences[:1]


def _on_fitness(results: list[SearchResult]) -> list[str]:
    if any(each.test_scores is not None for each in results):
        return [f"{_OWN_SCORE} Only the held-out score tells how a subset does on new rows."]
    if any(each.positions is None for each in results):
        return [f"{_OWN_SCORE} No rows were held out, so nothing here tells about new rows."]
    return []


def _diagrams(tests: dict[str, Comparison], control: str | None) -> list[Chart]:
    charts = []
    for measure, each in tests.items():
        if each.critical_difference > 0:
            caption = (
                f"Mean ranks by {measure_words(measure)}, best on the left. A bar joins optimizers "
                f"that Friedman's and Nemenyi's tests cannot tell apart at {ALPHA:.0%}. The tests "
                "of single pairs may find more."
            )
            drawn = chart(caption, "critical_difference", each, None, control)
            charts.append(replace(drawn, name=f"critical_difference_{measure}"))
    return charts


def _figures(results: Sweep, control: str | None) -> list[Item]:
    order = lineup.ordered(lineup.by_dataset(results))
    # A part of the datasets may lack the populations that tell the contenders apart.
    named = [
        replace(each, optimizer=name, population=0)
        for name, each in zip(lineup.contender_names(results.results), results.results, strict=True)
    ]
    subsets = [each for each in named if each.positions is None]
    light = list(map(lineup.without_subsets, named))
    held_out = [each for each in light if each.test_scores is not None]
    spread = [each for each in light if each.diversity is not None]
    fronts = [each for each in light if each.pareto is not None]
    bands = " A band holds the middle half of the repeats." * (len(order) <= lineup.MOST_BANDS)
    shade = f" The box of {control} is shaded." if control else ""

    def lines(plot: str, own: list[SearchResult], caption: str) -> list[Chart]:
        return grid_charts(plot, caption + bands, plot, own, None, control, order)

    def boxes(measure: str, own: list[SearchResult]) -> list[Chart]:
        caption = f"The {measure_words(measure)} of the repeats: median, quartiles and outliers."
        name = f"box_{'size' if measure == 'n_selected' else measure}"
        return grid_charts(name, caption + shade, "box_plot", own, measure, None, control, order)

    regret = lineup.minima_known(light)
    best = (
        "regret, the best fitness so far less the known minimum"
        if regret
        else "best fitness so far"
    )
    return [
        *lines("convergence", light, f"Convergence: the median of the {best}."),
        *boxes("regret" if regret else "fitness", light),
        *boxes("test_score", held_out),
        *boxes("n_selected", subsets),
        *lines("diversity", spread, _DIVERSITY),
        *lines("pareto", fronts, _FRONTS),
    ]
