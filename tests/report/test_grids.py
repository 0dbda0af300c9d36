from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from report.invented import minimized, searched, study
from scipy.stats import sem

import heartjax as hj
from heartjax.engine.pareto import ParetoFronts
from heartjax.engine.sweep import Sweep
from heartjax.report import lineup, plots
from heartjax.report.canvas import COLOURS
from heartjax.report.plots.styles import line_styles


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def tuned(setting, values, name="woa"):
    return [
        searched(optimizer=f"{name} {value}", settings={"name": name, setting: value})
        for value in values
    ]


def test_twenty_optimizers_differ_without_their_colours():
    styles = line_styles(list(map(str, range(20)))).values()
    assert len({(each["linestyle"], each["marker"]) for each in styles}) == 20


def test_a_grid_has_a_panel_per_dataset_and_one_style_per_optimizer():
    results = study(["a", "b", "c"], ["cs", "de", "ga", "woa"]).results
    del results[4]  # cs on b
    figure = plots.convergence(Sweep(results), control="woa")
    assert [ax.get_title() for ax in figure.axes] == ["a", "b", "c"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["cs", "de", "ga", "woa"]
    a, b, _ = map(lines, figure.axes)
    assert "cs" not in b and a["de"].get_color() == b["de"].get_color()
    assert_allclose(b["de"].get_ydata(), np.median(results[4].curves, axis=0))
    assert b["woa"].get_linewidth() > b["de"].get_linewidth()
    assert not figure.axes[0].collections  # no bands


def test_a_grid_does_not_fit_on_the_callers_axes():
    with pytest.raises(hj.InputError, match="only"):
        plots.convergence(study(["a", "b"], ["cs"]), Figure().subplots())


def test_a_curve_starts_once_its_median_is_finite():
    curves = [[np.inf, np.inf, 5], [np.inf, 4, 3], [9, 2, 1]]
    [ax] = plots.convergence(minimized("f", "de", curves)).axes
    assert_allclose(lines(ax)["de"].get_ydata(), [np.nan, 4, 3])


@pytest.mark.parametrize(
    ("curve", "minimum", "scale"),
    [
        ([1e4, 1, 1e-30], None, "log"),
        ([1e4, 1e-320, 0], None, "symlog"),
        ([1e8, 1, -450], None, "symlog"),
        ([1e4, -449, -449.999], -450, "log"),
        ([-1, -20, -3000], None, "linear"),
    ],
)
def test_a_functions_axis_shows_every_value(curve, minimum, scale):
    [ax] = plots.convergence(minimized("f", "de", [curve], minimum)).axes
    shown = np.array(curve) - (minimum or 0)
    assert_allclose(lines(ax)["de"].get_ydata(), shown)
    low, high = ax.get_ylim()
    assert ax.get_yscale() == scale and low <= shown.min() and shown.max() <= high


def test_boxes_of_any_measure_keep_their_places_when_one_is_missing():
    results = study(["a", "b"], ["cs", "de"]).results
    results[2] = replace(results[2], seconds=None)
    ax = plots.box_plot(Sweep(results), "seconds").axes[1]
    [median] = [line.get_xydata().mean(0) for line in ax.lines if line.get_color() == COLOURS[1]]
    assert_allclose(median, [ticks(ax).index("de"), np.median(results[3].seconds)])
    with pytest.raises(hj.InputError, match="Did you mean 'test_score'"):
        plots.box_plot(Sweep(results), "test score")


def test_diversity_is_drawn_for_the_results_that_have_it():
    new, old = searched(), searched(optimizer="cs", diversity=None)
    drawn = lines(plots.diversity(Sweep([new, old])).axes[0])
    assert_allclose(drawn["woa"].get_data(), [new.spent, np.median(new.diversity, axis=0)])
    assert "cs" not in drawn
    with pytest.raises(hj.InputError, match="diversity"):
        plots.diversity(old)


def test_the_median_front_is_what_half_of_the_repeats_reached():
    masks = np.arange(12) < np.array([1, 4, 2, 3])[:, None]
    fronts = ParetoFronts(np.array([0, 0, 1, 2]), masks, np.array([0.5, 0.1, 0.3, 0.2]))
    line = lines(plots.pareto(searched(repeats=3, pareto=fronts)).axes[0])["woa"]
    assert_allclose(list(dict(line.get_xydata()).values()), [np.nan, 0.5, 0.3, 0.2])


@pytest.mark.parametrize(
    ("values", "scale"),
    [([0.3, 0.1, 0.2], "linear"), ([1, 100, 10], "log"), ([0, 0.01, 0.1, 1], "symlog")],
)
def test_sensitivity_finds_the_swept_setting_and_its_scale(values, scale):
    results = tuned("rate", values)
    [ax] = plots.sensitivity(Sweep([*results, searched(optimizer="cs")])).axes
    fitness = np.array([each.fitness for each in results])[np.argsort(values)]
    assert (ax.get_xlabel(), ax.get_xscale()) == ("rate", scale)
    assert_allclose(lines(ax)["woa"].get_data(), [sorted(values), fitness.mean(axis=1)])
    bars = [np.ptp(each[:, 1]) for each in ax.collections[0].get_segments()]
    assert_allclose(bars, 2 * sem(fitness, axis=1))


@pytest.mark.parametrize("values", [[True, False], ["ring", "star"]])
def test_booleans_and_names_are_places_on_the_axis(values):
    assert ticks(plots.sensitivity(Sweep(tuned("shape", values))).axes[0]) == list(map(str, values))


def test_a_series_differs_in_one_setting_alone():
    small = tuned("rate", [1, 2])
    results = Sweep([*small, *(replace(each, population=20) for each in small)])
    assert lineup.swept_settings(results) == ["rate", "population"]
    assert list(lineup.series_over(results, "population")["clinic"]) == ["woa rate=1", "woa rate=2"]
    with pytest.raises(hj.InputError, match="No setting was swept"):
        plots.sensitivity(Sweep([small[0], results.results[3]]))


def test_searches_with_other_budgets_are_not_joined():
    results = [
        replace(each, optimizer=f"woa rate={each.settings['rate']} iterations={count}")
        for count in (5, 9)
        for each in tuned("rate", [1, 2])
    ]
    series = lineup.series_over(Sweep(results), "rate")["clinic"]
    assert list(series) == ["woa iterations=5", "woa iterations=9"]


def test_the_diagram_hangs_each_name_from_its_rank_and_bars_each_group():
    tests = hj.compare(study(list("abcdef"), ["cs", "de", "ga", "woa"], repeats=2))
    [ax] = plots.critical_difference(tests).axes
    bars = [line.get_xdata() for line in ax.lines if line.get_linewidth() > 2]
    assert_allclose(bars, [[1, 2], [2, 3], [3, 4]], atol=0.05)  # Nemenyi's difference is 1.91
    hooks = {line.get_xydata()[-1].tobytes(): line.get_xdata()[0] for line in ax.lines}
    names = {text.get_text(): text.xy for text in ax.texts if hasattr(text, "xy")}
    ranks = {name: hooks[np.array(end, float).tobytes()] for name, end in names.items()}
    assert ranks == {"cs (1.00)": 1, "de (2.00)": 2, "ga (3.00)": 3, "woa (4.00)": 4}


@pytest.mark.parametrize("plot", [plots.convergence, plots.box_plot])
def test_users_names_are_drawn_as_they_are_written(plot, tmp_path):
    datasets, optimizers = [r"$\bad{$", "<b>"], ["_mine", "$5 to $9"]
    path = hj.save_figure(plot(study(datasets, optimizers)), tmp_path / "f.svg")
    assert {*datasets, *optimizers} <= set(ElementTree.parse(path).getroot().itertext())


def test_one_high_start_does_not_press_the_other_curves_together():
    *usual, late = study(["a"], ["cs", "de", "ga", "sffs"]).results
    late = replace(late, curves=np.column_stack([np.full(5, 9.0), late.curves[:, 1:]]))
    low, high = plots.convergence(Sweep([*usual, late])).axes[0].get_ylim()
    assert low < np.median(usual[0].fitness) < np.median(late.fitness) < high < 1
