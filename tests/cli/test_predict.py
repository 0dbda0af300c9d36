import importlib
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from cli.command import PROBLEM, SELECT, assert_one_message, contents, heartjax, patients
from sklearn.metrics import recall_score, roc_auc_score

import heartjax as hj
from heartjax.cli.handing_over import hand_over
from heartjax.cli.schemas import SelectDataSettings, SelectTaskSettings
from heartjax.fitness.predictor import Predictor

pytestmark = pytest.mark.usefixtures("no_figures")

OWN_MODELS = """
import threading
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    pass

class Locked(GaussianNB):
    def fit(self, X, y):
        self.lock_ = threading.Lock()
        return super().fit(X, y)
"""
NEW = patients(40, seed=1).assign(id=[f"{row:04}" for row in range(40)])


@pytest.fixture(scope="module")
def job(data, tmp_path_factory):
    """A finished selection, its command, and its test file."""
    folder = tmp_path_factory.mktemp("job")
    NEW.to_csv(new := folder / "new.csv", index=False)
    command = (*SELECT, data, f"data.test_path={new}", "threshold=0.3", "data.positive=ill")
    run = heartjax(*command, folder=folder / "my model")
    assert run.status == 0, run.err
    return run, command, new


def predict(job, *settings, folder="predicted"):
    given = (f"model_path={job[0].folder}", f"data.path={job[2]}", *settings)
    return heartjax("task=predict", *given, folder=Path(folder))


def test_a_saved_model_predicts_as_the_test_file_and_the_selector_did(job, data):
    run = predict(job)
    assert run.result()["test_scores"] == job[0].result()["test_scores"]
    assert contents(run.folder)["predictions.csv"] == contents(job[0].folder)["predictions.csv"]
    table = pd.read_csv(run.folder / "predictions.csv", dtype={"id": str})
    assert table["id"].equals(NEW["id"]) and table["label"].equals(NEW["outcome"])

    old = hj.load(data.partition("=")[2])
    names = run.result()["selected"]
    selector = hj.FeatureSelector("naive_bayes", cv=2, always=names, max_features=len(names))
    risks = selector.fit(old.X, old.y).predict_proba(NEW[names])[:, 0]
    np.testing.assert_allclose(table["probability_ill"], risks)
    assert table["prediction"].eq("ill").tolist() == (risks >= 0.3).tolist()
    ill, scores = NEW["outcome"] == "ill", run.result()["test_scores"]
    assert scores["auc"] == pytest.approx(roc_auc_score(ill, risks))
    assert scores["recall"] == pytest.approx(recall_score(ill, risks >= 0.3))
    assert "cannot be detected" in run.out and "Calibration slope" in run.page()


def test_a_file_without_labels_takes_another_threshold_and_new_identifiers(job):
    NEW.drop(columns="outcome").to_csv("next.csv", index=False)
    run = predict(job, "data.path=next.csv", "threshold=0.9")
    table = run.table("predictions.csv")
    assert run.result()["test_scores"] is None
    assert table["prediction"].eq("ill").equals(table["probability_ill"] >= 0.9)
    assert "Finished earlier" in predict(job, "data.path=next.csv", "threshold=0.9").out
    NEW.drop(columns="outcome").assign(id=range(500, 540)).to_csv("next.csv", index=False)
    assert_one_message(predict(job, "data.path=next.csv", "threshold=0.9"), "other data")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("model=knn", "task=predict does not use model"),
        ("seed=1", "task=predict does not use seed"),
        ("data.target=age", "task=predict does not use data.target"),
        ("data=cleveland", "task=predict does not use data"),
        ("threshold=30", "between 0 and 1"),
        ("model_path=null", "needs model_path"),
    ],
)
def test_predict_refuses_what_it_cannot_use(job, setting, words):
    assert_one_message(predict(job, setting), words)


def test_a_rerun_restores_a_deleted_model(job):
    folder = Path(shutil.copytree(job[0].folder, "copy"))
    (folder / "model.skops").unlink()
    before = contents(folder)
    assert "Wrote 1 missing file" in heartjax(*job[1], folder=folder).out
    assert contents(folder)["result.json"] == before["result.json"]
    restored = hj.load_model(folder).predict(job[2])
    pd.testing.assert_frame_equal(restored, hj.load_model(job[0].folder).predict(job[2]))


def handed_over(kind, data, test_path):
    """Hand over one of the user's models, without the search."""
    Path("own_models.py").write_text(OWN_MODELS)
    sys.modules.pop("own_models", None)
    with mock.patch.object(sys, "path", [*sys.path, os.getcwd()]):
        estimator = getattr(importlib.import_module("own_models"), kind)()
        table = hj.load(data.partition("=")[2])
        model = Predictor(estimator).fit(table.X[["age"]], table.y)
        settings = SelectTaskSettings(data=SelectDataSettings(test_path=test_path))
        return hand_over(model, table, settings, Path(kind))


def test_a_users_model_needs_trust(job, data):
    assert "trust=[own_models.Mine]" in handed_over("Mine", data, None).sentences[0]
    del sys.modules["own_models"]
    assert_one_message(predict(job, "model_path=Mine"), "trust=[own_models.Mine]")
    assert predict(job, "model_path=Mine/model.skops", "trust=[own_models.Mine]").status == 0


def test_a_model_that_cannot_be_saved_still_predicts_the_test_file(job, data):
    handed = handed_over("Locked", data, job[2])
    assert "could not be saved" in handed.sentences[0] and not Path("Locked").exists()
    assert len(handed.tables["predictions.csv"]) == len(NEW)


def test_a_search_says_that_it_scores_the_class_that_sorts_last(data, tmp_path):
    run = heartjax("task=exhaustive", *PROBLEM, data, "metric=recall", folder=tmp_path)
    assert "recall is that of 'well'" in run.out
