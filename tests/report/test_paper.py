import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import heartjax as hj
from heartjax.cli import archive
from heartjax.report.page import Page, Section


def runs(datasets, optimizers, **measures):
    """Each measure is (datasets, optimizers, repeats)."""
    repeats = range(np.shape(next(iter(measures.values())))[-1])
    names = ["dataset", "optimizer", "split"]
    index = pd.MultiIndex.from_product([datasets, optimizers, repeats], names=names)
    columns = {name: np.ravel(values) for name, values in measures.items()}
    return pd.DataFrame(columns, index).reset_index().assign(population=30)


def by_name(frame, control=None):
    return {table.name: table for table in hj.paper_tables(frame, control)}


def saved(table, path):
    return hj.save_table(table, path).read_text(encoding="utf-8")


SPREAD = np.linspace(-0.01, 0.01, 8)
FITNESS = np.array([[0.2, 0.3, 0.2], [0.5, 0.4, 0.6]])[..., None] + SPREAD
RUNS = runs(["=a_1", "b%"], ["mine", "x&y", "<z>"], fitness=FITNESS, test_score=1 - FITNESS)


@pytest.fixture(scope="module")
def tables():
    return by_name(RUNS, "mine")


def test_a_measures_table_has_means_marks_and_counts(tables):
    assert tables["fitness"].cells()[0].to_numpy().tolist() == [
        ["=a_1", "0.2000 ± 0.0070", "0.3000 ± 0.0070 +", "0.2000 ± 0.0070 ="],
        ["b%", "0.5000 ± 0.0070", "0.4000 ± 0.0070 -", "0.6000 ± 0.0070 +"],
        ["W/T/L", "", "1/0/1", "1/1/0"],
        ["Mean rank", "1.75", "2.00", "2.25"],
    ]
    assert "by chance" in tables["fitness"].caption
    assert (tables["test_score"].printed().bold == tables["fitness"].printed().bold).all()
    assert tables["wins_fitness"].frame.loc["x&y"].tolist() == [1, 0, 1, 1, 1, "tie"]
    np.testing.assert_allclose(tables["p_values_fitness"].frame.loc["b%"], 2 * 2 / 2**8)


def test_the_best_are_bold_in_each_format_also_after_a_restore(tables, tmp_path):
    archive.save(tmp_path / "kept.npz", tables["fitness"])
    table = archive.load(tmp_path / "kept.npz")
    html = Page("", [], [Section("", [table])]).to_html()
    texts = {r"<b>": html, r"\*\*": saved(table, tmp_path / "t.md")}
    texts[r"\\textbf\{"] = saved(table, tmp_path / "t.tex")
    for start, text in texts.items():
        assert re.findall(start + r"([\d.]+)", text) == ["0.2000", "0.2000", "0.4000"]
    assert "<z>" not in html


def test_csv_holds_plain_numbers(tables, tmp_path):
    read = pd.read_csv(hj.save_table(tables["fitness"], tmp_path / "t.csv"), index_col=0)
    assert read.index.tolist() == ["'=a_1", "b%"]
    np.testing.assert_allclose(read.filter(like="mean"), FITNESS.mean(axis=2))
    np.testing.assert_allclose(read.filter(like="std"), FITNESS.std(axis=2, ddof=1))


def test_each_row_has_its_notation_and_ties_are_judged_as_printed():
    fitness = [[[1e-200, 3e-200], [1, 1]], [[-0.50001] * 2, [-0.5] * 2], [[np.inf, 1], [1e10] * 2]]
    printed = by_name(runs(list("abc"), ["x", "y"], fitness=fitness))["fitness"].printed()
    assert printed.cells["x"].tolist()[:3] == ["2.00e-200 ± 1.41e-200", "-0.5000 ± 0.0000", "inf"]
    assert printed.bold[:3, 1:].tolist() == [[True, False], [True, True], [False, True]]


def test_tables_follow_the_measures_that_the_runs_have():
    frame = RUNS.assign(regret=RUNS["fitness"], test_auc=np.nan, seconds=0.5, n_selected=3)
    assert list(by_name(frame)) == ["ranks", "fitness", "test_score", "size", "time"]
    time = by_name(frame, "mine")["time"]
    assert "apart from compilation" in time.caption and "W/T/L" not in repr(time)
    assert list(by_name(RUNS[RUNS["optimizer"] == "mine"], "mine")) == ["fitness", "test_score"]


def test_missing_cells_stay_blank():
    frame = RUNS[(RUNS["dataset"] != "b%") | (RUNS["optimizer"] != "<z>")]
    frame = frame.assign(hypervolume=frame["fitness"].where(frame["optimizer"] != "mine"))
    found = by_name(frame, "mine")
    assert found["fitness"].cells()[0]["<z>"].tolist()[1:3] == ["", "0/1/0"]
    assert list(found["hypervolume"].cells()[0]) == ["Dataset", "x&y", "<z>"]


def test_a_list_of_tables_is_only_for_latex(tables, tmp_path):
    with pytest.raises(hj.InputError, match=r"ending in \.tex"):
        hj.save_table(list(tables.values()), tmp_path / "t.csv")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_document_of_large_tables_compiles_and_fits_its_pages(tmp_path):
    optimizers = ["[mine]", "a_b & 5% #1", "粒子群", "Größe β", *(f"o{at}" for at in range(8))]
    datasets = ["W" * 60, *(f"set_{at}" for at in range(19))]
    fitness = -(10.0 ** np.random.default_rng(0).uniform(-80, 10, (20, 12, 2)))
    hj.save_table(
        hj.paper_tables(runs(datasets, optimizers, fitness=fitness), "[mine]"), tmp_path / "t.tex"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "-draftmode", "t"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0 and b"Overfull" not in run.stdout, run.stdout[-500:]
