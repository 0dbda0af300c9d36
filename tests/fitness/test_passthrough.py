"""Models that prepare their own columns, against plain scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import heartjax as hj
from heartjax.fitness import host_scorer
from heartjax.fitness.predictor import Predictor

FOLD = (np.arange(50), np.arange(50, 80))
SUBSETS = [["age", "pain", "chol", "smokes"], ["pain", "chol"], ["chol"], ["smokes"]]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(80) < 0.2, np.nan, rng.normal(50 + 8 * y, 9)),
            "pain": np.where(rng.random(80) < 0.6 * y, "sharp", rng.choice(["dull", "none"], 80)),
            "chol": rng.normal(200 + 20 * y, 30),
            "smokes": rng.choice(
                np.array([True, False, np.nan], dtype=object), 80, p=[0.2, 0.5, 0.3]
            ),
        }
    )
    return X, y


def pipeline(numbers, words, *before, remainder="drop"):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = (SimpleImputer(add_indicator=True), numbers), (encoder, words)
    return make_pipeline(
        *before, make_column_transformer(*steps, remainder=remainder), GaussianNB()
    )


def by_hand(subset):
    numbers = [name for name in subset if name in ("age", "chol")]
    return pipeline(numbers, [name for name in subset if name not in numbers])


def score_by_hand(table, subset, model=None):
    X, y = table
    model = by_hand(subset) if model is None else model
    return cross_val_score(model, X[subset], y, cv=[FOLD], scoring="roc_auc").item()


def problem_of(table, model):
    return hj.Problem(*table, model, metric="roc_auc", cv=[FOLD])


def masks_of(table, subsets):
    return np.array([table[0].columns.isin(subset) for subset in subsets])


@pytest.fixture(scope="module")
def expected(table):
    return [score_by_hand(table, subset) for subset in SUBSETS]


NAMED = pipeline(["age", "chol"], ["pain", "smokes"])
REORDER = make_column_transformer(("passthrough", ["smokes", "chol"]), remainder="passthrough")
MODELS = {
    "names": NAMED,
    "positions": pipeline([0, -2], slice(1, None, 2)),
    "mask and function": pipeline([True, False, True, False], lambda X: X.columns[[1, 3]]),
    "dtypes": pipeline(
        make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
    ),
    "in an ensemble": VotingClassifier([("only", pipeline([0, 2], [1, 3]))], voting="soft"),
    "after another": pipeline([2, 1], [3, 0], REORDER),
    "inside another": make_pipeline(
        make_column_transformer((pipeline([1, 3], [2, 0])[0], ["smokes", "age", "pain", "chol"])),
        GaussianNB(),
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_each_transformer_is_narrowed_to_the_subset(model, table, expected):
    scores = problem_of(table, MODELS[model]).score(masks_of(table, SUBSETS))
    np.testing.assert_allclose(scores, expected)


def test_a_subset_that_the_model_drops_whole_has_no_score(table):
    masks = masks_of(table, [["chol"], ["age", "chol"]])
    dropping = problem_of(table, pipeline(["age"], ["pain"]))
    assert np.isinf(dropping.fitness(masks)).tolist() == [True, False]
    passing = problem_of(table, pipeline(["age"], ["pain", "smokes"], remainder="passthrough"))
    assert passing.score(masks[0]) == pytest.approx(score_by_hand(table, ["chol"]))


def test_a_text_column_reaches_its_vectorizer_as_one_series(table):
    words = make_column_transformer((CountVectorizer(), "pain"), ("passthrough", ["chol"]))
    model = make_pipeline(words, RidgeClassifier())
    scores = problem_of(table, model).score(masks_of(table, [["pain", "chol"], ["chol"]]))
    assert scores[0] == pytest.approx(score_by_hand(table, ["pain", "chol"], model))
    assert scores[1] == pytest.approx(score_by_hand(table, ["chol"], RidgeClassifier()))


@threadpool_limits.wrap(limits=1)  # idle OpenMP threads spin on a busy machine
def test_gradient_boosting_keeps_its_listed_categories(table):
    def boosting(listed):
        return HistGradientBoostingClassifier(
            max_iter=3, min_samples_leaf=5, categorical_features=listed
        )

    [mask] = masks_of(table, [["pain", "chol"]])
    score = problem_of(table, boosting([1, 3])).score(mask)
    assert score == pytest.approx(score_by_hand(table, ["pain", "chol"], boosting(["pain"])))


def test_workers_get_the_columns_as_they_were(table, expected, monkeypatch):
    def pickled(function, jobs):
        return (function(*pickle.loads(pickle.dumps(job))) for job in jobs)

    monkeypatch.setattr(host_scorer, "_WORKER_START_SECONDS", 0)
    monkeypatch.setattr(host_scorer, "in_processes", pickled)
    scores = problem_of(table, MODELS["positions"]).score(masks_of(table, SUBSETS))
    np.testing.assert_allclose(scores, expected)


def test_a_holdout_gives_frames_to_its_model_and_the_matrix_to_others(table, expected):
    holdout = hj.Holdout(*table, FOLD, model=MODELS["positions"], metric="roc_auc")
    masks = masks_of(table, SUBSETS)
    np.testing.assert_allclose(holdout.score(masks), expected)
    assert holdout.fit(masks[1], GaussianNB())[1].shape == (30, 4)


def test_the_final_model_takes_the_subset_unprepared(table, expected):
    (X, y), (train, test) = table, FOLD
    model = Predictor(problem_of(table, MODELS["positions"]).estimator)
    model.fit(X.loc[train, SUBSETS[1]], y[train])
    assert model.preparation_ is None
    risks = model.predict_proba(X.iloc[test, ::-1])[:, 1]
    assert roc_auc_score(y[test], risks) == pytest.approx(expected[1])


def test_the_digest_tells_apart_tables_that_are_prepared_alike(table):
    X, y = table
    tables = X, X.copy(), X.assign(chol=X["chol"] * 2), X.astype({"pain": "category"})
    digests = [problem_of((each, y), NAMED).digest for each in tables]
    assert digests[0] == digests[1] and len(set(digests)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": pipeline(["agee"], [])}, "Did you mean 'age'"),
        ({"model": pipeline([7], [])}, "of a table that has 4"),
        ({"model": pipeline([0], [], OneHotEncoder())}, "must return a frame"),
        ({"model": NAMED, "one_hot": ["pain"]}, "Leave one_hot unset"),
    ],
)
def test_a_model_that_does_not_suit_the_table_is_explained(options, message, table):
    with pytest.raises(hj.InputError, match=message):
        hj.Problem(*table, **options)


def test_assess_scores_the_model_on_frames_and_its_baselines_on_the_matrix(table, monkeypatch):
    monkeypatch.setattr("heartjax.evaluation.baselines.TREES", 5)
    X, y = table
    selector = hj.FeatureSelector(pipeline([0], [1]), metric="roc_auc", cv=2, n_jobs=1)
    found = hj.assess(selector, X[["age", "pain"]], y, folds=2, repeats=1, classifiers=False)
    assert found.scores.mean() > 0.7
