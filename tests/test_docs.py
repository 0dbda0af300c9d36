"""The manual's examples and the notebook run as they are written, with less work."""

import re
import shlex
from pathlib import Path

import nbclient
import nbformat
import pytest
from cli.command import heartjax, offline, patients

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    path.name: blocks
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := BLOCK.findall(path.read_text(encoding="utf-8")))
}
STUDIES = ("task=ay2023", "task=haseena2022")


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with offline(tmp_path_factory.getbasetemp() / "cache"):
        yield


def run_command(line, number):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "heartjax"
    if any(study in arguments for study in STUDIES):
        run = heartjax(*arguments, "--cfg", "job")
        assert run.status == 0 and "splits:" in run.out, f"{line}\n{run.err}"
        return
    searches = {"task=exhaustive", "task=predict"}.isdisjoint(arguments)
    smaller = ["iterations=4", "repeats=2"] if searches else []
    if "task=select" in arguments or "--config-name" in arguments:  # mine.yaml selects
        smaller += ["assess.folds=2", "assess.repeats=1"]
    run = heartjax(f"hydra.run.dir=command-{number}", *arguments, *smaller)
    assert run.status == 0 and "Report:" in run.out, f"{line}\n{run.err}"


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page):
    patients().to_csv("patients.csv", index=False)
    patients(10, seed=1).to_csv("new.csv", index=False)
    names = {"__name__": "__main__"}
    for block, (language, text) in enumerate(PAGES[page]):
        if language == "yaml":
            Path("mine.yaml").write_text(text, encoding="utf-8")
            continue
        if language == "python":
            exec(compile(text, f"{page}, block {block + 1}", "exec"), names)
            continue
        for number, line in enumerate(filter(None, text.splitlines())):
            run_command(line, f"{block}-{number}")


def test_the_notebook_runs_and_draws_its_figures(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "examples" / "colab.ipynb", as_version=4)
    budget = re.compile(r"^(EVALUATIONS, REPEATS =).*", re.MULTILINE)
    [cell] = [cell for cell in notebook.cells if budget.search(cell.source)]
    cell.source = budget.sub(r"\1 100, 2", cell.source)

    nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    for cell in notebook.cells:
        if "hj.plots." in cell.source:
            assert sum("image/png" in each.get("data", {}) for each in cell.outputs) == 1
    assert (tmp_path / "sweep" / "sweep.json").is_file() and (tmp_path / "tables.tex").is_file()
