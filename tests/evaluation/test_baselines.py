import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from heartjax.evaluation import baselines
from heartjax.evaluation.baselines import FOREST, LOGISTIC, RIDGE, standard_models
from heartjax.evaluation.chance import chance_score
from heartjax.fitness.models.linear.logistic import inverse_penalty, penalised
from heartjax.fitness.task import define_task


@pytest.mark.parametrize("columns", [6, 150])
@pytest.mark.parametrize("classes", [True, False])
def test_the_penalty_is_the_one_that_scikit_learn_cross_validates_best(columns, classes):
    rng = np.random.default_rng(0)
    cause, groups = rng.normal(size=80), np.arange(80) % 4
    X = (cause[:, None] + 2 * rng.normal(size=(80, columns))) * rng.uniform(1, 1000, columns)
    y = cause + 0.7 * rng.normal(size=80)
    y = (y > 0).astype(int) if classes else y
    folds = [(np.flatnonzero(groups != each), np.flatnonzero(groups == each)) for each in range(4)]

    def loss(penalty):
        if not classes:
            return mean_squared_error(y, cross_val_predict(Ridge(penalty), scale(X), y, cv=folds))
        model = penalised(LogisticRegression(), penalty)
        return log_loss(y, cross_val_predict(model, scale(X), y, cv=folds, method="predict_proba"))

    linear = standard_models(X, y, groups, classes, 0)[LOGISTIC if classes else RIDGE][-1]
    penalty = 1 / inverse_penalty(linear) if classes else linear.alpha
    assert penalty == pytest.approx(min(10.0 ** np.arange(-1, 6), key=loss))


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_and_groups_do_not_make_a_weak_penalty_look_good(jitter):
    rng = np.random.default_rng(0)
    patients = np.arange(160) % 40
    X = rng.normal(size=(40, 60))[patients] + jitter * rng.normal(size=(160, 60))
    models = standard_models(X, patients % 2, patients if jitter else None, True, 0)
    assert inverse_penalty(models[LOGISTIC][-1]) <= 0.01


@pytest.mark.parametrize("counts", [(20, 1), (20, 20, 1), (1, 1)])
def test_a_class_of_one_row_can_be_fitted(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    for model in standard_models(X, y, None, True, 0).values():
        assert model.fit(X, y).predict_proba(X).shape == (len(y), len(counts))


def test_a_long_table_is_sampled_for_each_tree(monkeypatch):
    monkeypatch.setattr(baselines, "_MOST_ROWS", 500)
    X = np.random.default_rng(0).normal(size=(600, 2))
    assert standard_models(X, X[:, 0], None, False, 0)[FOREST].max_samples == 500


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy", 0.8),
        ("roc_auc", 0.5),
        ("balanced_accuracy", 0.5),
        ("f1", 2 * 0.2 / 1.2),  # by calling everyone ill
        ("f1_macro", 0.5),  # by guessing in the classes' proportions
        ("average_precision", 0.2),
        ("neg_brier_score", -0.2 * 0.8),
        ("neg_log_loss", 0.2 * np.log(0.2) + 0.8 * np.log(0.8)),
    ],
)
def test_chance_is_the_best_guess_from_the_labels_alone(metric, expected):
    y, (train, test) = (np.arange(100) % 5 == 0).astype(int), np.split(np.arange(100), 2)
    task = define_task("logistic", metric, y, 0)
    assert chance_score(task, y, [(train, test)]) == pytest.approx(expected)
