"""The report of `task=select`, as the command writes it."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from cli.command import SELECT, assert_one_message, contents, heartjax, offline, patients
from sklearn import metrics

EXPORT = "export=[csv,md]"


@pytest.fixture(scope="module", autouse=True)
def _offline(tmp_path_factory):
    with offline(tmp_path_factory.getbasetemp() / "cache"):
        yield


def select(table, folder, *settings):
    table.to_csv(folder / "table.csv", index=False)
    return heartjax(*SELECT, f"data.path={folder / 'table.csv'}", *settings, folder=folder / "out")


def text_of(run):
    return html.unescape(re.sub(r"<[^>]*>", " ", run.page()))


@pytest.fixture(scope="module")
def shifted(tmp_path_factory):
    """The disease sorts first, and the test file's ages are all overstated."""
    folder, new = tmp_path_factory.mktemp("shifted"), patients(50, seed=1)
    new.assign(age=new["age"] + 1).to_csv(folder / "new.csv", index=False)
    settings = (f"data.test_path={folder / 'new.csv'}", "threshold=0.3", EXPORT)
    return select(patients(), folder, *settings), new, settings


def test_the_page_goes_from_the_answer_to_the_diagnostics(shifted):
    assert re.findall("<h2>(.*)</h2>", shifted[0].page()) == [
        *("The features", "The model", "Performance on untouched rows", "The test file"),
        *("How many features", "Data", "Methods", "Search diagnostics"),
    ]


def test_the_default_model_is_named_saved_and_shown_among_its_candidates(tmp_path):
    patients(28).to_csv(path := tmp_path / "table.csv", index=False)
    brief = ("assess.folds=2", "assess.repeats=1", "assess.classifiers=false", "cv=2")
    run = heartjax("task=select", f"data.path={path}", *brief, folder=tmp_path / "out")
    result = run.result()
    assert result["metric"] == "roc_auc" and result["cross_check"]["predictions"] == 28
    assert f"Chosen: {result['family']}" in text_of(run)
    assert "Platt scaling" in result["methods"] and "model.skops" in result["outputs"]


def test_risks_and_directions_are_those_of_the_disease(shifted):
    run, ill = shifted[0], (patients()["outcome"] == "ill").mean()
    result = run.result()
    assert result["positive_class"] == "ill" and "positive class is outcome = 'ill'" in run.out
    assert result["measures"]["observed"]["estimate"] == pytest.approx(ill)
    assert re.search(r"^age +higher: more risk .* 2 of 2 folds", run.out, re.MULTILINE)


def test_a_test_file_is_measured_at_the_threshold_and_its_bias_is_told(shifted):
    run, new, _ = shifted
    ill, risks = new["outcome"] == "ill", run.table("predictions.csv")["probability_ill"]
    found = pd.DataFrame(run.result()["test_measures"]).loc["estimate"]
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(ill, risks))
    assert found["specificity"] == pytest.approx((risks[~ill] < 0.3).mean())
    warning = f"too high: they average {risks.mean():.2f}, against {ill.mean():.2f} observed"
    assert warning in run.out and warning in text_of(run)


def test_the_methods_follow_the_settings_and_are_exported(shifted):
    run, events = shifted[0], (patients()["outcome"] == "ill").sum()
    [exported] = (run.folder / "export").glob("*methods*.md")
    facts = ["60 rows and 4 candidate", f"{events} events ('ill'", "2 stratified outer folds"]
    facts += ["in 2-fold cross-validation", "at a risk of 0.3", "50 rows of a separate file"]
    assert all(fact in exported.read_text() and fact in text_of(run) for fact in facts)


def test_a_deleted_report_and_its_exports_are_restored_as_they_were(shifted):
    run, _, settings = shifted
    before = contents(run.folder)
    for path in [run.folder / "report.html", *(run.folder / "export").iterdir()]:
        path.unlink()
    assert "done again" not in select(patients(), run.folder.parent, *settings).out
    assert contents(run.folder) == before


def test_noise_in_hospitals_is_no_better_than_chance_and_each_is_named(tmp_path):
    sites = np.array(["<north>", "south", "west"])[np.arange(60) % 3]
    table = patients().assign(site=sites, outcome=patients(seed=5)["outcome"])
    run = select(table, tmp_path, "data.group=site", "assess.folds=null")
    assert "Not shown to be better than chance. Selected" in run.out
    assert "<north>" in run.out and "<td>&lt;north&gt;</td>" in run.page()
    assert "leaving out each of the 3 groups" in run.result()["methods"]


def test_a_regression_is_not_described_in_risks(tmp_path):
    table = patients().assign(outcome=lambda rows: rows["noise"] / 10 - rows["age"])
    run = select(table, tmp_path, "model=ridge")
    assert run.result()["directions"]["age"] == "higher: lowers the prediction"
    assert "Root mean squared error" in run.out
    assert not re.search("risk|stratified|positive class", text_of(run))


@pytest.mark.parametrize(
    ("classes", "settings", "words"),
    [
        (2, ["threshold=30"], "between 0 and 1"),
        (3, ["threshold=0.3"], "needs two classes"),
        (2, ["threshold=0.3", "model=custom", "model._target_=sklearn.svm.SVC"], "probabilities"),
    ],
)
def test_a_threshold_that_cannot_apply_is_refused_before_any_search(
    classes, settings, words, tmp_path
):
    run = select(patients().assign(outcome=np.arange(60) % classes), tmp_path, *settings)
    assert_one_message(run, "threshold", words)
    assert not (run.folder / "final").exists()
