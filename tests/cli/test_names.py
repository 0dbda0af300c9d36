import base64
import csv
import re
from xml.etree import ElementTree

import pytest
from cli.command import SEARCH, SELECT, contents, heartjax, patients

FORMULA, TAG, LOOKUP = "=1+1", "<script>", "${oc.env:HOME}"
HOME = "home-of-a-user"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / HOME))
    (tmp_path / HOME).mkdir()
    return tmp_path / HOME


def assert_plain_text(run):
    assert HOME not in run.out + run.err
    for name, content in contents(run.folder).items():
        assert HOME.encode() not in content, name
        if name.endswith(".csv"):
            rows = csv.reader(content.decode().splitlines())
            assert not any(cell.startswith("=") for row in rows for cell in row), name
        if name.endswith((".html", ".md")):
            assert TAG.encode() not in content, name
    for figure in re.findall(r"base64,([^\"]+)", run.page()):
        parts = ElementTree.fromstring(base64.b64decode(figure)).iter()
        assert not any(part.tag.endswith("script") for part in parts)
    assert "&lt;script&gt;" in run.page()


def test_real_names_need_no_second_layer_of_quotes(home, tmp_path):
    names = ("âge (années)", "dose, daily", "blood sugar [mg]", "site~2", "1")
    patients(names=names)[[names[-1], *names[:-1]]].to_csv(home / "cœur (1), b.csv", index=False)
    result = heartjax(
        *SEARCH,
        "data.path=~/cœur (1), b.csv",
        "data.target=1",
        "always=dose, daily",
        "never=[blood sugar [mg],site~2]",
        "together=[[blood sugar [mg],site~2],[âge (années)]]",
        "costs.âge (années)=2",
        folder=tmp_path / "résultats (1), new",
    ).result()
    assert result["target"] == "1"
    assert result["selected"] == ["âge (années)", "dose, daily"]
    assert result["settings"]["costs"] == {"âge (années)": 2}
    assert result["settings"]["together"] == [["blood sugar [mg]", "site~2"], ["âge (années)"]]


@pytest.mark.parametrize("task", [SEARCH, SELECT], ids=["search", "select"])
def test_names_that_look_like_code_stay_plain_text(task, home, tmp_path):
    patients(names=(FORMULA, TAG, LOOKUP, "site", "outcome")).to_csv("t.csv", index=False)
    run = heartjax(
        *task,
        "data.path=t.csv",
        f"always=[{FORMULA},{TAG},{LOOKUP}]",
        f"costs.{LOOKUP}=3",
        f"costs.{TAG}=2",
        f"costs.{FORMULA}=4",
        "export=[csv,md]",
        folder=tmp_path / "out",
    )
    assert run.result()["selected"][:3] == [FORMULA, TAG, LOOKUP]
    assert run.result()["settings"]["costs"] == {LOOKUP: 3, TAG: 2, FORMULA: 4}
    assert_plain_text(run)


def test_names_that_look_like_code_stay_plain_text_in_a_multirun(home, tmp_path):
    patients(names=(FORMULA, TAG, "noise", "site", LOOKUP)).to_csv("a, b.csv", index=False)
    settings = ("data.path=a, b.csv", f"data.target={LOOKUP}", f"always={FORMULA},{TAG}")
    run = heartjax("-m", *SEARCH, *settings, f"costs.{TAG}=2", folder=tmp_path / "out")
    for job, name in (("0", FORMULA), ("1", TAG)):
        assert run.result(job)["target"] == LOOKUP
        assert name in run.result(job)["selected"]
    assert HOME not in (run.folder / "multirun.yaml").read_text()
    assert_plain_text(run)


@pytest.mark.parametrize("name", [FORMULA, TAG, LOOKUP, "it's", "a\\b", "true", "1e3"])
def test_a_label_name_reaches_the_loader_as_typed(name, data, tmp_path):
    run = heartjax(data, f"data.target={name}", folder=tmp_path)
    assert run.status == 1
    assert repr(name) in run.err
