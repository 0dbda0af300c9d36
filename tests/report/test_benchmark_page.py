from dataclasses import replace

import pytest
from report.invented import FEATURES, minimized, searched, study

from heartjax.cli import archive
from heartjax.engine.sweep import Sweep
from heartjax.report import sections
from heartjax.report.benchmark import benchmark_page
from heartjax.report.page import Chart, Table

OLD = {"settings": {}, **dict.fromkeys(["seconds", "diversity", "pareto", "splits", "test_scores"])}


def charts(page):
    return {each.name: each for each in page.items(Chart)}


@pytest.fixture(scope="module")
def page():
    return benchmark_page(study(list("abc"), ["mine", "de", "ga"]), "mine", ["Seed 7."])


def test_the_page_opens_with_the_ranking_and_ends_with_the_protocol(page):
    assert "by fitness: mine" in page.answer[0] and "by held-out score: mine" in page.answer[0]
    assert any("search's own score" in each for each in page.answer)
    assert any("too few" in each for each in page.answer)
    second_verdict, *shown = page.sections[0].items
    assert "held-out score" in second_verdict and second_verdict not in page.answer
    names = [each.name for each in shown]
    assert names == ["ranks", "critical_difference_fitness", "critical_difference_test_score"]
    note, datasets, _ = page.sections[-1].items
    assert note == "Seed 7."
    row = ["a", 12, "accuracy", "5", "90", "a split per repeat, shared by the optimizers"]
    assert datasets.frame.iloc[0].tolist() == row
    assert [each.name for each in page.items(Table) if each.in_terminal] == ["ranks", "fitness"]


def test_a_saved_page_draws_every_figure_and_repeats_few_feature_names(page, tmp_path):
    archive.save(tmp_path / "page.npz", page)
    saved = charts(archive.load(tmp_path / "page.npz"))
    assert list(saved) == list(charts(page)) and all(each.draw().axes for each in saved.values())
    grids = {name: each.draw.args[1] for name, each in saved.items() if "critical" not in name}
    named = [name for name, each in grids.items() if each.results[0].feature_names == FEATURES]
    assert named == ["box_size"]


def test_many_datasets_are_shared_among_figures_in_which_optimizers_keep_their_look():
    results = study([f"set {at}" for at in range(13)], ["cs", "de"], repeats=2, **OLD).results
    kept = [each for at, each in enumerate(results) if at < 14 or each.optimizer == "de"]
    drawn = charts(benchmark_page(Sweep(kept), None, []))
    first, second = drawn["convergence_1"].draw(), drawn["convergence_2"].draw()
    assert (len(first.axes), len(second.axes)) == (7, 6)
    keys = [each.legends[0].legend_handles[-1] for each in (first, second)]
    assert keys[0].get_marker() == keys[1].get_marker()


def test_one_optimizer_without_held_out_rows_gets_no_ranking():
    page = benchmark_page(Sweep([searched(repeats=1, **OLD)]), "woa", [])
    assert "no ranking" in page.answer[0] and "No rows were held out" in page.answer[-1]
    assert list(charts(page)) == ["convergence", "box_fitness", "box_size"]
    assert all(each.draw().axes for each in page.items(Chart))


def test_a_page_of_functions_shows_regret_and_speaks_of_no_subsets():
    results = [minimized("f", name, [[9, 3], [8, 2]], optimum=1.0) for name in ("de", "pso")]
    page = benchmark_page(Sweep(results), "de", [])
    assert list(charts(page)) == ["convergence", "box_regret", "diversity"]
    assert "all tie" in page.answer[0] and "rows" not in " ".join(page.answer)


def test_swept_populations_get_sensitivity_figures_on_both_kinds_of_page():
    small = study(["clinic"], ["mine", "de"]).results
    results = Sweep([*small, *(replace(each, population=20) for each in small)])
    names = ["sensitivity_population_fitness", "sensitivity_population_test_score"]
    drawn = charts(benchmark_page(results, "mine", []))
    assert all(drawn[name].draw().axes[0].get_xlabel() == "population" for name in names)
    assert [each.name for each in sections.sweep_sections(results)[-2].items] == names
