import pytest
from cli.command import heartjax

from heartjax.studies import ay2023, haseena2022

TINY = ("splits=2", "iterations=3", "population=10")
PAPER, UNTOUCHED = "paper's protocol", "untouched rows"


@pytest.fixture(scope="module")
def ay(tmp_path_factory):
    return heartjax("task=ay2023", *TINY, "repeats=2", folder=tmp_path_factory.mktemp("ay"))


@pytest.fixture(scope="module")
def haseena(tmp_path_factory):
    return heartjax("task=haseena2022", *TINY, folder=tmp_path_factory.mktemp("haseena"))


@pytest.mark.parametrize(("study", "dataset"), [("ay", "heart_failure"), ("haseena", "hungarian")])
def test_a_study_runs_the_rest_and_says_what_is_missing(study, dataset, request):
    run = request.getfixturevalue(study)
    [missing] = run.result()["missing"]
    assert dataset in missing and "HEARTJAX_DATA" in missing
    assert missing in run.out
    assert f"The results on {dataset} are missing" in run.page()
    assert run.result()["cross_check"]["ok"] and run.result()["cross_check"]["predictions"] > 0


def test_ay2023_gives_three_figures_side_by_side(ay):
    best = ay.table("headline.csv").set_index(["score", "subset"]).loc["F1", "best"]
    scores = ay.table("scores.csv").query("classifier == 'KNN'")
    own = scores[scores["optimizer"] == "certified optimum"].groupby("protocol")["f1"]
    assert best["published"] == 0.9972
    assert own.size().to_dict() == {PAPER: 1, UNTOUCHED: 2}
    assert best[[PAPER, UNTOUCHED]].tolist() == pytest.approx(own.mean().tolist())
    assert best[PAPER] > best[UNTOUCHED]


def test_ay2023_runs_the_grid_and_no_search_beats_the_optimum(ay):
    counts = ay.table("runs.csv")["optimizer"].value_counts().to_dict()
    assert counts == dict.fromkeys(["cs", "fpa", "woa", "hho"], 2)
    scores = ay.table("scores.csv")
    assert scores["classifier"].nunique() == 5
    fitness = scores.pivot_table("fitness", ["protocol", "split"], "optimizer")
    assert (fitness.min(axis=1) == fitness["certified optimum"]).all()
    assert ay.result()["grid_fits"] == 2**20 - 1
    assert ay.table("claims.csv")["claim"].nunique() == 4  # one population has no rival


def test_haseena2022_puts_the_mean_and_spread_beside_each_published_figure(haseena):
    table = haseena.table("comparisons.csv").set_index("variant")
    sizes = table["comparison"].value_counts().to_dict()
    assert sizes == {"Preprocessing": 5, "Selection": 3, "Extraction": 3, "Classifier": 5}
    ours = 100 * haseena.table("scores.csv").query("variant == 'stack'")["accuracy"]
    assert len(ours) == 2 and 60 < ours.mean() < 95
    shown = table.loc["stack"].filter(like="accuracy").tolist()
    assert shown == pytest.approx([99, ours.mean(), ours.std()])
    assert table.loc[["all three", "MFO", "PCA", "stack"], "accuracy ours"].nunique() == 1


def test_a_study_refuses_a_users_table(tmp_path):
    run = heartjax("task=ay2023", "data.path=t.csv", folder=tmp_path)
    assert run.status == 1 and "does not use data.path" in run.err


def test_the_studies_find_datasets_in_a_local_folder(public_data, monkeypatch):
    monkeypatch.setenv("HEARTJAX_DATA", str(public_data / "uci"))
    first, second = ay2023.load_data(), haseena2022.load_data()
    assert first.missing == second.missing == []
    assert "time" in first.datasets["heart_failure"].X
    assert "time" not in first.datasets[ay2023.WITHOUT_TIME].X
    assert second.datasets["hungarian"].X.shape == (294, 13)
