import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from handover.models import clinic, fitted, saved
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import heartjax as hj
from heartjax.auto.estimators import CalibratedClassifier, CalibratedRegressor
from heartjax.auto.families import FAMILIES
from heartjax.fitness.models.registry import MODELS, named_model
from heartjax.handover.patient_rows import disclosure


class Memory(ClassifierMixin, BaseEstimator):
    """A user's model, which keeps some rows under a name of its own."""

    def fit(self, X, y):
        self.classes_, self.kept_ = np.unique(y), {"rows": X[:30], "labels": y[:30]}
        return self

    def predict(self, X):
        gaps = np.abs(X[:, None] - self.kept_["rows"]).sum(axis=2)
        return self.kept_["labels"][gaps.argmin(axis=1)]


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def about(path, **changes):
    rewritten(path, "heartjax.json", lambda text: json.dumps(json.loads(text) | changes))


@pytest.fixture
def file(tmp_path):
    return saved(fitted(named_model("logistic"))[0], tmp_path)


@pytest.mark.parametrize(
    ("estimator", "holds"),
    [
        *(
            (named_model(name), "all 120 training rows" if "knn" in name else "No patient's row")
            for name in MODELS
            if name != "svm"
        ),
        (named_model("svm"), "of the 120 training rows"),
        *(
            (
                CalibratedClassifier(family, 0.9, [0.0, 0.1], 0),
                "all 120 training rows" if "kernel" in family else "No patient's row",
            )
            for family in FAMILIES
        ),
        (CalibratedRegressor("kernel", 0.9, [0.1], 0), "all 120 training rows"),
        (KNeighborsClassifier(algorithm="kd_tree"), "all 120 training rows"),
        (make_pipeline(StandardScaler(), SVC()), "of the 120 training rows"),
        (CalibratedClassifierCV(KNeighborsClassifier(), cv=2), "holds patients' rows"),
        (LogisticRegression(class_weight={"Cad": 2}), "No patient's row"),
        (RandomForestClassifier(2, min_samples_leaf=5, random_state=0), "groups as small as 5"),
        (HistGradientBoostingClassifier(max_iter=2), "groups as small as 2"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_loads_as_it_was_and_says_what_it_holds(estimator, holds, tmp_path):
    target = (
        "Cath" if isinstance(estimator, ClassifierMixin) or "SVC" in str(estimator) else "score"
    )
    model, data = fitted(estimator, target=target)
    saved(model, tmp_path)
    new = clinic(20, seed=1)
    pd.testing.assert_frame_equal(hj.load_model(tmp_path).predict(new), model.predict(new))
    assert holds in disclosure(model.predictor, data.X, "It")


def test_the_file_holds_no_pickle_identifier_or_row(tmp_path):
    model, data = fitted(
        named_model("logistic"), clinic().assign(ward=np.arange(120) // 3 + 7700), group="ward"
    )
    with zipfile.ZipFile(saved(model, tmp_path)) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        text = archive.read("heartjax.json").decode()
    assert "00042" not in text and "7712," not in text
    assert sum(f"{value}," in text for value in data.X["chol"].dropna().unique()) <= 5


def test_a_users_class_loads_only_once_it_is_named(tmp_path):
    model, data = fitted(Memory())
    file, name = saved(model, tmp_path), f"{Memory.__module__}.Memory"
    assert "30 of the 120" in disclosure(model.predictor, data.X, "It")
    with pytest.raises(hj.InputError, match=rf"trust=\[{name}\]"):
        hj.load_model(file)
    assert isinstance(hj.load_model(file, trust=name).predictor.estimator_, Memory)

    rewritten(file, "schema.json", lambda text: text.replace('"Memory"', '"Gone"'))
    with pytest.raises(hj.InputError, match=r"Make .*Gone importable"):
        hj.load_model(file, trust=name.replace("Memory", "Gone"))


def test_other_versions_load_only_if_the_model_predicts_the_same(file):
    about(file, versions={"scikit-learn": "1.0.2"})
    assert hj.load_model(file).threshold == 0.5
    about(file, outputs=[[0.5, 0.5]] * 16)
    with pytest.raises(hj.InputError, match=r"no longer predicts.*pip install scikit-learn==1.0.2"):
        hj.load_model(file)
    rewritten(file, "schema.json", lambda text: text.replace('"coef_"', '"weights_"'))
    with pytest.raises(hj.InputError, match=r"cannot be loaded.*pip install scikit-learn==1.0.2"):
        hj.load_model(file)


def test_a_later_format_and_a_cut_file_say_what_to_do(file):
    about(file, format=2, versions={"heartjax": "9.0"})
    with pytest.raises(hj.InputError, match=r"heartjax 9.0. Upgrade"):
        hj.load_model(file)
    file.write_bytes(file.read_bytes()[:2000])
    with pytest.raises(hj.InputError, match=r"damaged.*Copy model.skops again"):
        hj.load_model(file)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "no model at .* Give the output folder"),
        ({"settings": {"task": "search"}}, "of task=search"),
        ({"settings": {"task": "select"}, "versions": {"heartjax": "0.1.0"}}, "0.1.0 did not save"),
        ({"settings": {"task": "select"}, "outputs": ["model.skops"]}, "restores it"),
    ],
)
def test_a_folder_without_a_model_says_why(result, message, tmp_path):
    if result:
        (tmp_path / "result.json").write_text(json.dumps({"format": 1, **result}))
    with pytest.raises(hj.InputError, match=message):
        hj.load_model(tmp_path)
