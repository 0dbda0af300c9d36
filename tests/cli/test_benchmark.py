"""`task=benchmark`: its inputs, its protocol, and a folder that grows."""

import shutil
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from cli.command import PROBLEM, assert_one_message, contents, heartjax, patients, searches

import heartjax as hj
from heartjax.cli.table_files import table_names, table_sources
from heartjax.report.benchmark import benchmark_page

pytestmark = pytest.mark.usefixtures("no_figures")

BUDGET = ("task=benchmark", "population=6", "evaluations=30", "repeats=2")
BENCHMARK = (*BUDGET, *PROBLEM, "optimizer=[woa,mfo]")
OWN_CODE = """
import jax
import heartjax as hj

class Jitter(hj.Optimizer):
    name = "mine"
    still: bool = False

    def propose(self, state, draws):
        positions = state.population.positions
        return positions + (0 if self.still else draws.normal(positions.shape)), state.memory

def curve(z):
    return jax.nn.sigmoid({slope} * z)

def only_size(loss, share):
    return share

bowls = [hj.Function(lambda x: ((x - {slope}) ** 2).sum(), -5, 5, 4, name="bowl")]
"""
OWN = ("optimizer=custom", "optimizer.custom._target_=own_code.Jitter")


@pytest.fixture(scope="module")
def original(tmp_path_factory, no_figures):
    folder = tmp_path_factory.mktemp("benchmark")
    (tables := folder / "tables").mkdir()
    for seed, name in enumerate(["b.csv", "a 1.csv"]):
        patients(seed=seed).to_csv(tables / name, index=False)
    (tables / "README.md").write_text("Two, tables\nof, patients\n")
    (tables / "notes.txt").write_text("Collected in May.\n")
    command = (*BENCHMARK, f"data.path={tables}", "control=woa", "export=md")
    run = heartjax(*command, folder=folder / "out")
    assert run.status == 0, run.err
    return run


@pytest.fixture
def again(original, tmp_path):
    """Run a command on a copy of the original's tables and results, in `tables` and `out`."""
    shutil.copytree(original.folder.parent, tmp_path, dirs_exist_ok=True)
    return lambda *more: heartjax(*BENCHMARK, "data.path=tables", *more, folder=tmp_path / "out")


@pytest.fixture
def own_code(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(slope):
        (tmp_path / "own_code.py").write_text(OWN_CODE.format(slope=slope))
        sys.modules.pop("own_code", None)

    write(2)
    yield write
    sys.modules.pop("own_code", None)


def untimed(runs):
    return runs.drop(columns="seconds")


def test_a_folder_of_tables_gives_what_sweep_gives(original):
    tables = [hj.load(original.folder.parent / "tables" / name) for name in ("a 1.csv", "b.csv")]
    holdouts = {
        t.name: hj.Holdout(t.X, t.y, model="naive_bayes", cv=2, resplit=True) for t in tables
    }
    expected = hj.sweep(holdouts, ["woa", "mfo"], 6, repeats=2, evaluations=30).to_frame()
    runs = original.table("runs.csv")
    pd.testing.assert_frame_equal(untimed(runs), untimed(expected), check_dtype=False)
    assert set(runs["evaluations"]) == {30} and (runs["seconds"] > 0).all()
    assert runs.groupby("split")["optimizer"].nunique().tolist() == [2] * 4

    result, fronts = original.result(), original.table("pareto.csv")
    assert result["objective"] == pytest.approx(runs["fitness"].mean())
    assert result["cross_check"]["ok"] and result["cross_check"]["subsets"] > 1
    assert len(original.table("summary.csv")) == 4
    assert fronts.groupby(["dataset", "optimizer", "repeat"]).ngroups == len(runs)
    assert "README.md" in original.out and "notes.txt" in original.out


def test_only_new_work_runs_across_an_interruption_and_no_earlier_export_is_left(again, original):
    patients(seed=2).to_csv("tables/a 1.tsv", sep="\t", index=False)
    Path("out/export/mine.md").write_text("My own words.")
    more = ("optimizer=[mfo,random,woa]", "repeats=3")
    with (
        searches(stop_after=1) as early,
        mock.patch("heartjax.devices.programs_at_once", lambda: 1),
    ):
        assert again(*more).status == 130
    with searches() as late:
        grown = again(*more)
    assert "Found 1 of 9 searches finished. Another 3" in grown.out, grown.err
    assert (early + late).total() == 9 * 3 - 4 * 2

    runs, before = grown.table("runs.csv"), original.table("runs.csv")
    assert set(runs["dataset"]) == {"a 1", "a 1.tsv", "b"}
    same = ["dataset", "optimizer", "repeat", "fitness", "split", "seconds"]
    assert len(runs.merge(before, on=same)) == len(before)

    exports = contents(grown.folder / "export")
    assert exports.pop("mine.md") == b"My own words."
    shutil.rmtree("out/export")
    assert again(*more, "export=md").status == 0
    assert contents(grown.folder / "export") == exports


def test_leaving_out_or_another_control_searches_nothing_and_loses_nothing(again, original):
    with searches() as searched:
        assert (
            len(again("optimizer=mfo", "repeats=1", "data.path=tables/b.csv").table("runs.csv"))
            == 1
        )
        back = again("control=mfo")
        assert "Found 4 of 4 searches finished" in back.out and back.result()["control"] == "mfo"
        before = contents(back.folder)
        assert "Finished earlier" in again("control=mfo").out and contents(back.folder) == before
    assert not searched and back.table("runs.csv").equals(original.table("runs.csv"))


def test_another_protocol_or_table_is_refused_and_changes_nothing(again):
    before = contents(Path("out"))
    for setting in ("evaluations=36", "resplit=false", "optimizer.woa.b=2"):
        assert_one_message(again(setting), f"other settings ({setting.partition('=')[0]})")
    assert_one_message(again("control=wao"), "Did you mean 'woa'")
    patients(seed=5).to_csv("tables/b.csv", index=False)
    assert_one_message(again("repeats=3"), "other data (b)")
    Path("tables/c.csv").write_text("age,outcome\n")
    assert_one_message(again(), "c.csv")
    assert contents(Path("out")) == before


def test_own_optimizers_variants_and_functions_join_one_command(data, own_code, tmp_path):
    frozen = ("+optimizer.frozen._target_=own_code.Jitter", "+optimizer.frozen.still=[true]")
    own = (*OWN, *frozen, "transfer=own_code.curve", "formula=own_code.only_size", "control=custom")
    command = (*BENCHMARK, data, *own, "evaluations=null", "iterations=4", "resplit=false")
    run = heartjax(*command, folder=tmp_path / "out")
    assert run.result()["control"] == "mine-curve"
    runs = run.table("runs.csv")
    assert set(runs["optimizer"]) == {"mine-curve", "frozen still=true-curve"}
    assert set(runs["evaluations"]) == {30} and runs["fitness"].equals(runs["n_selected"] / 4)
    own_code(3)
    assert_one_message(heartjax(*command, folder=run.folder), "other code (own_code.curve)")


def test_functions_take_the_place_of_tables(own_code, tmp_path):
    command = (*BUDGET, "optimizer=woa", "function=[sphere,own_code.bowls]", "dimensions=4")
    run = heartjax(*command, folder=tmp_path / "out")
    assert list(run.result()["datasets"]) == ["sphere", "bowl"]
    points = run.table("positions.csv").filter(regex=r"^x\d").to_numpy()
    values = ((points - [[0], [0], [2], [2]]) ** 2).sum(axis=1)
    assert run.table("runs.csv")["fitness"].tolist() == pytest.approx(values, rel=1e-4)
    own_code(3)
    assert_one_message(heartjax(*command, folder=run.folder), "other code", "(bowl)")


def test_a_multirun_of_benchmarks_finds_its_control_in_any_job(data, tmp_path):
    command = ("-m", *BENCHMARK, data, "optimizer=woa,mfo")
    assert_one_message(heartjax(*command, "control=de", folder=tmp_path), "Unknown control")
    with mock.patch("heartjax.cli.benchmark_task.benchmark_page", wraps=benchmark_page) as page:
        assert heartjax(*command, "control=mfo", folder=tmp_path).status == 0
    results, control, _ = page.call_args.args
    assert (control, [each.optimizer for each in results.results]) == ("mfo", ["woa", "mfo"])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["data=[cleveland,clevland]"], ["Did you mean 'cleveland'"]),
        (["data.path=."], ["no table"]),
        (["function=sphere", "data=cleveland"], ["data is for tables"]),
        (["function=sphere", "cv=3"], ["cv is for tables"]),
        (["function=math.sin"], ["hj.Function"]),
        (["formula=mine"], ["module.name"]),
        (["optimizer.hho.levy_scale=[1,2]", "control=hho"], ["hho levy_scale=2"]),
        (["task=search", "data=[cleveland,va]"], ["task=benchmark"]),
    ],
    ids=lambda each: each[-1],
)
def test_a_bad_benchmark_gives_one_message(settings, words):
    assert_one_message(heartjax("task=benchmark", *settings), *words)


def test_a_folder_gives_its_tables_in_order():
    tables = ["A.xlsx", "b.csv.gz", "c.data"]
    for name in (*tables, ".d.csv", "~$A.xlsx", "README.txt", "e.csv.lock", "f.py"):
        Path(name).touch()
    sources, [note] = table_sources([".", "c.data"], Path("out"))
    assert [each.path for each in sources] == tables and "README.txt" in note


def test_a_name_stays_with_its_table_when_namesakes_join():
    paths = ["x/a.csv", "y/a.csv", "y/a.arff"]
    assert list(table_names(paths, lambda *_: False)) == ["a", "y/a.csv", "a.arff"]
    names = table_names(paths, lambda *pair: pair == ("y/a.arff", "a"))
    assert list(names) == ["x/a.csv", "y/a.csv", "a"]
