import os
import re
import sys

import jax
import pytest
from cli.command import PROBLEM, SEARCH, SELECT, SMALL, heartjax, patients

from heartjax import sweep, threads

OPTIMIZERS = ["cs", "fpa", "woa", "hho", "mfo"]
RESULT_KEYS = {
    *("format", "rows", "candidates", "selected", "fitness", "cross_check"),
    *("settings", "versions", "device", "data_hash"),
}
RUN_KEYS = {
    *("dataset", "optimizer", "population", "repeat", "fitness"),
    *("n_selected", "selected", "test_score", "evaluations"),
}
OWN_OPTIMIZER = """
import heartjax as hj

class Jitter(hj.Optimizer):
    name = "jitter"
    step: float = 0.3

    def propose(self, state, draws):
        positions = state.population.positions
        return positions + self.step * draws.normal(positions.shape), state.memory
"""


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return heartjax(folder=tmp_path_factory.mktemp("default"))


def test_the_default_job_prints_a_row_for_each_optimizer(default):
    best = default.table("runs.csv").groupby("optimizer")["fitness"].min()
    for name in OPTIMIZERS:
        assert re.search(rf"^{name} +{best[name]:.4f} ", default.out, re.MULTILINE)
    assert "Cross-check passed" in default.out
    assert default.err == ""


def test_the_default_job_saves_its_result(default):
    result = default.result()
    assert set(result) >= RESULT_KEYS
    assert (result["format"], result["rows"], len(result["candidates"])) == (1, 303, 13)
    assert set(result["selected"]) < set(result["candidates"])
    assert result["cross_check"]["ok"] and result["cross_check"]["predictions"] > 0
    assert result["versions"]["jax"] == jax.__version__


def test_the_default_job_saves_each_repeat_with_its_regret(default):
    runs = default.table("runs.csv")
    assert set(runs) >= RUN_KEYS
    assert runs["optimizer"].value_counts().to_dict() == dict.fromkeys(OPTIMIZERS, 20)
    expected = runs["fitness"] - default.result()["optimum"]
    assert runs["regret"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert runs["n_selected"].equals(runs["selected"].str.count("; ") + 1)


def test_the_report_needs_no_other_file(default):
    sources = re.findall(r'(?:src|href)="([^"]{0,5})', default.page())
    assert set(sources) == {"data:"}
    assert ", ".join(default.result()["selected"]) in default.page()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_compiled_programs_are_kept_in_a_private_folder(default, cache):
    assert (cache / "heartjax" / "compiled").stat().st_mode & 0o777 == 0o700


def test_exhaustive_certifies_each_size_and_exports(data, tmp_path):
    run = heartjax(*PROBLEM, data, "task=exhaustive", "export=[tex,svg]", folder=tmp_path)
    result, front, runs = run.result(), run.table("front.csv"), run.table("runs.csv")
    assert front["n_selected"].tolist() == [1, 2, 3, 4]
    assert front["selected"][0] == "age"
    assert result["fitness"] == pytest.approx(front["fitness"].min())
    assert set(runs) >= RUN_KEYS and runs["evaluations"].tolist() == [15]
    assert {path.suffix for path in (tmp_path / "export").iterdir()} == {".tex", ".svg"}


def test_select_scores_a_labelled_test_file(data, tmp_path):
    new = patients(30, seed=1)
    new.to_csv("new.csv", index=False)
    run = heartjax(*SELECT, data, "data.test_path=new.csv", folder=tmp_path / "out")
    result, predictions = run.result(), run.table("predictions.csv")
    assert set(result) >= RESULT_KEYS | {"all_features_estimate"}
    assert result["interval"][0] <= result["estimate"] <= result["interval"][1]
    assert "age" in result["selected"]
    accuracy = (predictions["prediction"] == new["outcome"]).mean()
    assert result["test_scores"]["accuracy"] == pytest.approx(accuracy) and accuracy > 0.7


def test_select_predicts_a_file_with_only_the_selected_columns(data, tmp_path):
    (tmp_path / "new.csv").write_text("age\n2.5\n-2.5\n")
    settings = ("data.test_path=new.csv", "max_features=1")
    run = heartjax(*SELECT, data, *settings, folder=tmp_path / "out")
    assert run.result()["test_scores"] is None
    predictions = run.table("predictions.csv")
    assert predictions[["row", "prediction"]].to_numpy().tolist() == [[1, "ill"], [2, "well"]]


def test_a_config_file_can_name_an_optimizer_of_the_users(data, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "own_optimizer", raising=False)
    (tmp_path / "own_optimizer.py").write_text(OWN_OPTIMIZER)
    (tmp_path / "mine" / "optimizer").mkdir(parents=True)
    (tmp_path / "mine" / "optimizer" / "jitter.yaml").write_text(
        "jitter:\n  _target_: own_optimizer.Jitter\n  step: 0.2\n"
    )
    named = heartjax(*SMALL, data, "-cd", "mine", "optimizer=jitter", folder=tmp_path / "a")
    assert named.result()["settings"]["optimizer"]["jitter"]["step"] == 0.2
    assert set(named.table("runs.csv")["optimizer"]) == {"jitter"}

    custom = ("optimizer.custom._target_=own_optimizer.Jitter", "+optimizer.custom.step=0.2")
    typed = heartjax(*SMALL, data, "optimizer=custom", *custom, folder=tmp_path / "b")
    assert typed.table("runs.csv").equals(named.table("runs.csv"))


def test_results_go_under_outputs_by_default(data, tmp_path):
    assert heartjax(*SEARCH, data).status == 0
    assert len(list(tmp_path.glob("outputs/*/*/result.json"))) == 1


def test_patients_seen_in_training_are_not_scored_in_the_test_file(tmp_path):
    patients(60).assign(visitor=lambda t: t.index // 2).to_csv("old.csv", index=False)
    patients(30, seed=1).assign(visitor=range(20, 50)).to_csv("new.csv", index=False)
    files = ("data.path=old.csv", "data.test_path=new.csv")
    run = heartjax(*SELECT, *files, "data.group=visitor", "data.target=outcome", folder=tmp_path)
    new = run.table("predictions.csv")[10:]
    expected = (new["prediction"] == new["label"]).mean()
    assert run.result()["test_scores"]["accuracy"] == pytest.approx(expected)
    assert "Not scored: 10 rows whose 'visitor' has" in run.out


def test_n_jobs_limits_the_cores_and_is_no_part_of_the_result(data, tmp_path, monkeypatch):
    seen = []

    def counting(*arguments, **options):
        seen.append(threads.cores())
        return sweep(*arguments, **options)

    monkeypatch.setattr("heartjax.cli.sweeping.sweep", counting)
    assert "n_jobs" not in heartjax(*SEARCH, data, "n_jobs=1", folder=tmp_path).result()["settings"]
    assert seen == [1]
    assert "Finished earlier" in heartjax(*SEARCH, data, folder=tmp_path).out


def test_a_model_of_the_users_takes_its_own_settings(data, tmp_path):
    target = "sklearn.naive_bayes.BernoulliNB"
    model = ("model=custom", f"model._target_={target}", "+model.alpha=2")
    run = heartjax("task=exhaustive", "cv=2", "n_jobs=1", data, *model, folder=tmp_path)
    assert run.result()["settings"]["model"] == {"_target_": target, "alpha": 2}
