from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

import heartjax as hj
from heartjax.engine.sweep import Sweep
from heartjax.evaluation.assessment import Assessment, Untouched
from heartjax.report import plots
from heartjax.report.canvas import COLOURS

MASKS = np.array([[1, 0, 0], [1, 0, 1], [1, 1, 1]], bool)
CURVES = np.array([[0.5, 0.3, 0.1], [0.6, 0.4, 0.2], [0.9, 0.8, 0.6]])
SHARES = np.array([0.1, 0.3, 0.6, 0.4, 0.9])
ROWS = Untouched(
    np.array(["no", "yes"]),
    np.array([0, 0, 0, 1, 1]),
    np.array([0, 0, 1, 0, 1]),
    *[np.column_stack([1 - SHARES, SHARES])] * 2,
)


@pytest.fixture(scope="module")
def result():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "c"])
    found = hj.search(hj.Problem(X, np.arange(30) % 2, model="naive_bayes"), "random", 4, 3, 3)
    return replace(found, masks=MASKS, curves=CURVES, fitness=CURVES[:, -1], optimum=0.1)


@pytest.fixture(scope="module")
def results(result):
    return Sweep([result, replace(result, optimizer="other", fitness=result.fitness + 0.1)])


def lines(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def texts(labels):
    return [label.get_text() for label in labels]


def test_convergence_draws_the_median_the_middle_half_and_the_optimum(result):
    figure = plots.convergence(result)
    assert_allclose(lines(figure)["random"].T, [result.spent, [0.6, 0.4, 0.2]])
    assert_allclose(lines(figure)["certified optimum"][:, 1], 0.1)
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert_allclose(np.unique(band[band[:, 0] == result.spent[-1], 1]), [0.15, 0.4])


def test_the_box_plot_has_each_optimizers_median(results):
    ax = plots.box_plot(results).axes[0]
    medians = [line.get_ydata()[0] for line in ax.lines if line.get_color() == COLOURS[1]]
    assert_allclose(medians, [0.2, 0.3])
    assert texts(ax.get_xticklabels()) == ["random", "other"]


def test_score_by_size_draws_a_searchs_front(result, results):
    front = result.front
    assert_allclose(lines(plots.score_by_size(results))["other"].T, [front.sizes, front.fitness])
    assert plots.score_by_size(results).axes[0].get_ylabel() == "best visited fitness"


def assessment(**fields):
    columns = {"search_score": [0.8, 0.9], "test_score": [0.7, 0.6], "test_error": [0.1, 0.05]}
    sizes, scores = pd.DataFrame(columns, [1, 2]), np.array([0.6, 0.65, 0.7])
    found = Assessment("accuracy", list("abc"), MASKS, *[scores] * 3, 0.25, sizes, None, ROWS, [])
    return replace(found, **fields)


def bar_ends(figure, axis=1):
    return [segment[:, axis] for segment in figure.axes[0].collections[0].get_segments()]


def test_score_by_size_keeps_the_searchs_score_apart_from_the_untouched_one():
    drawn = lines(plots.score_by_size(assessment()))
    assert_allclose(drawn["the search's own score (optimistic)"], [[1, 0.8], [2, 0.9]])
    assert_allclose(drawn["untouched rows"], [[1, 0.7], [2, 0.6]])
    assert_allclose(drawn["all features, untouched rows"][:, 1], 0.65)


def test_score_by_size_has_error_bars_and_marks_the_smallest_size():
    figure = plots.score_by_size(assessment(smallest_size=2))
    assert_allclose(bar_ends(figure), [[0.6, 0.8], [0.55, 0.65]])
    assert_allclose(lines(figure)["smallest as good: 2"], [[2, 0.6]])


def test_each_groups_score_is_drawn_with_its_name_and_interval():
    table = pd.DataFrame({"score": [0.7, 0.8], "low": [0.6, 0.5], "high": [0.8, 1]}, ["a", "b"])
    figure = plots.group_scores(assessment(group_scores=table))
    assert_allclose(bar_ends(figure, axis=0), [[0.6, 0.8], [0.5, 1]])
    assert texts(figure.axes[0].get_yticklabels()) == ["a", "b"]


def test_candidates_are_called_optimistic_and_the_chosen_one_is_marked():
    rows = [("forest", 1, 0.6, False), ("linear", 2, 0.8, True), ("linear", 1, 0.7, False)]
    table = pd.DataFrame(rows, columns=["family", "n_selected", "score", "chosen"])
    figure = plots.candidates(table)
    assert_allclose(lines(figure)["linear"], [[1, 0.7], [2, 0.8]])
    assert_allclose(lines(figure)["chosen"], [[2, 0.8]])
    assert "optimistic" in figure.axes[0].get_ylabel()


def test_the_decision_curve_sets_the_model_beside_treating_all():
    drawn = {name: dict(points) for name, points in lines(plots.decision_curve(ROWS)).items()}
    assert drawn["the model"][0.2] == pytest.approx((2 - 2 / 4) / 5)
    assert drawn["treat all"][0.2] == pytest.approx((2 - 3 / 4) / 5)


def test_selection_frequency_puts_the_commonest_feature_on_top(results):
    ax = plots.selection_frequency(results).axes[0]
    assert texts(ax.get_yticklabels()) == ["b", "c", "a"]
    assert_allclose([bar.get_width() for bar in ax.patches], [1 / 3, 2 / 3, 1])


def test_the_roc_curve_encloses_the_share_of_well_ranked_pairs():
    false, true = lines(plots.roc(ROWS))["class yes: AUC 0.83"].T
    assert np.trapezoid(true, false) == pytest.approx(5 / 6)


def test_calibration_draws_equal_bins_with_their_intervals():
    risks = np.linspace(0.02, 0.8, 80) ** 2
    truth = (np.random.default_rng(0).random(80) < risks).astype(int)
    rows = ROWS._replace(truth=truth, probabilities=np.column_stack([1 - risks, risks]))
    figure = plots.calibration(rows)
    observed, predicted = calibration_curve(truth, risks, n_bins=4, strategy="quantile")
    assert_allclose(lines(figure)["class yes"].T, [predicted, observed])
    wilson = [binomtest(round(20 * each), 20).proportion_ci(method="wilson") for each in observed]
    assert_allclose(bar_ends(figure), wilson, atol=0.02)


def test_the_confusion_matrix_has_true_classes_in_rows():
    ax = plots.confusion(ROWS._replace(predicted=np.array([0, 1, 1, 1, 1]))).axes[0]
    assert ax.collections[0].get_array().tolist() == [[1, 2], [0, 2]]
    assert (ax.get_ylabel(), texts(ax.get_yticklabels())) == ("true", ["no", "yes"])


def test_a_regression_is_drawn_against_the_truth_and_has_no_roc_curve():
    rows = Untouched(np.array([]), np.array([1.0, 2.0]), np.array([1.5, 3.0]), None, None)
    assert_allclose(plots.predicted_values(rows).axes[0].lines[0].get_xydata(), [[1, 1.5], [2, 3]])
    with pytest.raises(hj.InputError, match="classifier"):
        plots.roc(rows)


def test_the_heat_map_writes_each_value_in_its_cell():
    ax = plots.heat_map(pd.DataFrame([[1, -0.52], [0.26, 0]])).axes[0]
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0.5, 0.5): "1.0", (1.5, 0.5): "-0.5", (0.5, 1.5): "0.3", (1.5, 1.5): "0.0"}


def test_lines_draws_each_column_on_the_axes_given():
    figure, table = Figure(), pd.DataFrame({"a": [0.3, 0.2]}, pd.Index([1, 3], name="k"))
    assert plots.lines(table, "error", figure.subplots()) is figure
    assert_allclose(lines(figure)["a"], [[1, 0.3], [3, 0.2]])


def test_bars_puts_the_spread_on_our_figure():
    ax = plots.bars(pd.DataFrame({"published": [99], "ours": [80], "sd": [3]}), "%").axes[0]
    assert [bar.get_height() for bar in ax.patches] == [99, 80]
    assert_allclose(ax.collections[0].get_segments()[0][:, 1], [77, 83])


def test_several_datasets_are_not_mixed_in_one_figure(result):
    with pytest.raises(hj.InputError, match="only"):
        plots.score_by_size(Sweep([result, replace(result, dataset="second")]))


@pytest.mark.parametrize("name", [r"$\notmath{$", "from $5 to $9", "<script>", "_private"])
def test_labels_are_drawn_as_they_are_written(name, tmp_path):
    path = hj.save_figure(plots.lines(pd.DataFrame({name: [1, 2]}), name), tmp_path / "f.svg")
    assert list(ElementTree.parse(path).getroot().itertext()).count(name) == 2
