import collections
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fitness.reference import table
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import heartjax as hj
from heartjax.evaluation.statistics import corrected_mean
from heartjax.fitness.evaluator import Evaluator

QUICK = {"cv": 3, "population": 16, "iterations": 12, "repeats": 2}


@pytest.fixture(scope="module")
def planted():
    """Two of thirty columns decide the label."""
    X, _ = table("binary", rows=120, columns=30)
    return X, np.where(X[:, 0] + X[:, 1] > np.median(X[:, 0] + X[:, 1]), "ill", "well")


@pytest.fixture(scope="module")
def assessment(planted):
    return hj.assess(
        hj.FeatureSelector("knn", max_features=2, **QUICK), *planted, folds=4, repeats=2
    )


def test_selection_helps_where_most_columns_are_noise(assessment):
    assert assessment.verdict == "helped"
    assert assessment.estimate > assessment.all_features_estimate + 0.1
    assert assessment.frequencies[["x0", "x1"]].tolist() == [1, 1]
    assert "Selection helped" in repr(assessment)


def test_the_headline_sets_the_model_beside_two_baselines(assessment):
    model, estimate, baselines, verdict = assessment.sentences()
    assert assessment.family_counts.tolist() == [8]
    assert assessment.family_counts.index[0] in model
    assert f"{assessment.estimate:.3f}" in estimate
    assert assessment.beats_chance
    table = assessment.baselines
    assert table.index.tolist() == ["tuned logistic regression", "random forest"]
    assert all(f"{name} {score:.3f}" in baselines for name, score in table["estimate"].items())
    assert table["difference"].tolist() == pytest.approx(assessment.estimate - table["estimate"])
    assert verdict.startswith("Selection")
    assert assessment.smallest_size == 2
    assert assessment.group_scores is assessment.untouched.groups is None


def test_the_interval_allows_for_rows_shared_between_folds(assessment):
    expected = corrected_mean(assessment.scores, 1 / 3)
    assert assessment.scores.shape == (8,)
    assert assessment.interval == pytest.approx((expected.low, min(expected.high, 1)))
    gain = assessment.estimate - assessment.all_features_estimate
    assert assessment.difference.mean == pytest.approx(gain)


def test_each_row_gets_one_untouched_prediction(assessment):
    untouched = assessment.untouched
    assert untouched.classes.tolist() == ["well", "ill"]
    assert np.bincount(untouched.truth).tolist() == [60, 60]
    hits = untouched.predicted == untouched.truth
    assert hits.mean() == pytest.approx(assessment.scores[:4].mean())


def test_the_five_classifiers_are_scored_on_the_same_selection(assessment):
    assert assessment.classifiers.shape == (5, 6)
    assert assessment.classifiers.loc["KNN", "accuracy"] == pytest.approx(assessment.estimate)


def test_a_seed_repeats_and_the_selector_stays_unfitted(planted):
    selector = hj.FeatureSelector("knn", max_features=2, **QUICK)
    first, second = (
        hj.assess(selector, *planted, folds=4, repeats=1, classifiers=False) for _ in range(2)
    )
    np.testing.assert_array_equal(first.scores, second.scores)
    np.testing.assert_array_equal(first.masks, second.masks)
    assert not hasattr(selector, "support_")


def test_pure_noise_is_estimated_at_chance_however_good_the_search_looks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 500)), rng.permutation(100) % 2
    found = hj.assess(hj.FeatureSelector("knn", **QUICK), X, y, repeats=2, classifiers=False)
    low, high = found.interval
    assert low < 0.5 < high
    assert found.estimate == pytest.approx(0.5, abs=0.1)
    assert found.optimism > 0.1
    assert found.chance == 0.5
    assert "no better than chance" in repr(found)
    assert found.verdict == "made no detectable difference"


def test_a_label_shared_within_groups_is_not_learned_from_them():
    rng = np.random.default_rng(0)
    groups = np.arange(120) // 3
    X = rng.normal(size=(40, 12))[groups] + 0.01 * rng.normal(size=(120, 12))
    selector, options = hj.FeatureSelector("knn", **QUICK), {"folds": 4, "repeats": 1}
    leaky, honest = (
        hj.assess(selector, X, groups % 2, each, classifiers=False, **options)
        for each in (None, groups)
    )
    assert honest.estimate < 0.7 < leaky.estimate


def test_regression_is_assessed_by_r2():
    selector = hj.FeatureSelector("ridge", **QUICK)
    found = hj.assess(selector, *table("values", rows=120), folds=4, repeats=1)
    assert (found.metric, found.classifiers) == ("r2", None)
    assert 0.65 < found.estimate < 0.9  # the noise leaves 0.82 to explain
    assert 0.65 < found.baselines.loc["tuned ridge regression", "estimate"] < 0.9
    assert found.chance == 0


def test_repeated_patients_do_not_inflate_the_estimate():
    rng = np.random.default_rng(0)
    patients = rng.permutation(480) % 120  # four copies of each, with labels that mean nothing
    X, y = rng.normal(size=(120, 6))[patients], patients % 2
    assert cross_val_score(KNeighborsClassifier(3), X, y).mean() > 0.85
    found = hj.assess(hj.FeatureSelector("knn", **QUICK), X, y, repeats=1, classifiers=False)
    assert found.estimate == pytest.approx(0.5, abs=0.15)
    assert found.all_features_estimate == pytest.approx(0.5, abs=0.15)
    assert found.baselines["estimate"].tolist() == pytest.approx([0.5, 0.5], abs=0.15)
    assert np.bincount(found.untouched.groups).tolist() == [4] * 120


def test_a_barred_column_is_no_part_of_the_baseline():
    X, y = table("binary", rows=120, columns=5)
    options = {"folds": 4, "repeats": 1, "classifiers": False}
    barred = hj.assess(
        hj.FeatureSelector("knn", never=[5], cv=3), np.column_stack([X, y]), y, **options
    )
    dropped = hj.assess(hj.FeatureSelector("knn", cv=3), X, y, **options)
    assert barred.verdict == dropped.verdict
    assert barred.all_features_estimate == pytest.approx(dropped.all_features_estimate, abs=0.07)
    assert barred.baseline_size == 5
    assert (barred.baselines["estimate"] < 0.95).all()


def test_the_size_curve_starts_with_the_best_single_feature_and_pair(planted):
    selector = hj.FeatureSelector("knn", optimizer="woa", **QUICK)
    found, exact = (
        hj.assess(each, *planted, folds=4, repeats=1, classifiers=False).sizes["search_score"]
        for each in (selector, hj.FeatureSelector("knn", max_features=2, cv=3))
    )
    assert found.loc[[1, 2]].tolist() == exact.tolist()


def test_each_outer_fold_gets_the_whole_time_limit(planted, monkeypatch):
    """The clock counts scored subsets."""
    scored, fitness = collections.Counter(), Evaluator.fitness

    def counted(evaluator, masks):
        scored[evaluator] += len(masks)
        return fitness(evaluator, masks)

    monkeypatch.setenv("HEARTJAX_LAYOUT", "cpu")
    monkeypatch.setattr(Evaluator, "fitness", counted)
    monkeypatch.setattr("time.monotonic", scored.total)
    selector = hj.FeatureSelector("knn", **QUICK | {"iterations": 1000}, time_limit=600, n_jobs=1)
    selector.fit(*planted)
    hj.assess(selector, *planted, folds=4, repeats=1, classifiers=False)
    final, *folds = scored.values()
    assert 450 < final < 1200
    assert folds == pytest.approx([final] * 4, rel=0.2)


@pytest.mark.parametrize(
    ("count", "cv", "message"),
    [(4, 3, "folds=5 needs 5.*set folds=4"), (7, 6, "An outer fold leaves .* of 120 rows.*cv=5")],
)
def test_too_few_groups_are_blamed_on_the_right_setting(planted, count, cv, message):
    with pytest.raises(hj.InputError, match=message):
        hj.assess(hj.FeatureSelector("knn", cv=cv), *planted, np.arange(120) % count, folds=5)


@pytest.mark.parametrize(
    ("selector", "options", "message"),
    [
        (KNeighborsClassifier(), {}, "needs a FeatureSelector"),
        (hj.FeatureSelector("knn", cv=[([0, 1], [2])]), {}, "splitter"),
        (hj.FeatureSelector("knn", never="x99"), {}, "^Unknown feature"),
        (hj.FeatureSelector("knn"), {"folds": 1}, "folds"),
    ],
)
def test_bad_settings_are_refused(planted, selector, options, message):
    with pytest.raises(ValueError, match=message):
        hj.assess(selector, *planted, **options)


class Killed(Exception):
    pass


def assert_same(first, second):
    np.testing.assert_equal(first.to_dict(), second.to_dict())
    np.testing.assert_equal(tuple(first.untouched), tuple(second.untouched))
    pd.testing.assert_frame_equal(first.sizes, second.sizes, check_exact=True)


def test_a_killed_assessment_resumes_and_a_finished_one_fits_nothing(
    planted, tmp_path, monkeypatch
):
    def run(**options):
        selector = hj.FeatureSelector("knn", max_features=2, **QUICK)
        return hj.assess(selector, *planted, folds=4, repeats=1, classifiers=False, **options)

    def kill_while_judging(share):
        if share > 0.75:
            raise Killed

    whole = run()
    with pytest.raises(Killed):
        run(folder=tmp_path, progress=kill_while_judging, n_jobs=1)
    assert len(list(tmp_path.glob("*/outcome-*"))) == 1
    monkeypatch.setattr(Evaluator, "fitness", None)
    assert_same(run(folder=tmp_path), whole)
    monkeypatch.setattr(hj.Holdout, "fit", None)
    assert_same(run(folder=tmp_path), whole)


def test_a_damaged_outcome_is_named(tmp_path):
    options = {"folds": 2, "repeats": 1, "classifiers": False, "folder": tmp_path}
    run = partial(hj.assess, hj.FeatureSelector("knn", cv=3), *table("binary", 60, 3), **options)
    run()
    [path] = tmp_path.glob("fold-1/outcome-*")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(hj.InputError, match=f"{path.name} is damaged"):
        run()


def test_a_scorer_made_for_one_model_goes_without_baselines():
    def scorer(model, X, y):
        return model.score(X, y) - 0.001 * model.n_neighbors

    selector = hj.FeatureSelector("knn", metric=scorer, cv=2)
    found = hj.assess(selector, *table("binary", 60, 3), folds=2, repeats=1, classifiers=False)
    assert found.baselines is None
    assert "chance" not in repr(found)


def test_a_folder_never_answers_for_other_data(planted, tmp_path):
    (X, y), selector = planted, hj.FeatureSelector("knn", max_features=2, **QUICK)
    options = {"folds": 4, "repeats": 1, "classifiers": False, "folder": tmp_path}
    hj.assess(selector, X, y, **options)
    with pytest.raises(hj.InputError, match="differs"):
        hj.assess(selector, X[:, ::-1], y, **options)


def test_outer_folds_stay_large_enough_for_r2():
    X = np.random.default_rng(0).normal(size=(40, 3))
    y = X[:, 0] + 0.3 * X[:, 1] * X[:, 2]
    found = hj.assess(hj.FeatureSelector("ridge"), X, y, folds=20, repeats=1)
    assert found.estimate > 0.6
    assert "5 outer folds, not 20" in found.notes[0]
