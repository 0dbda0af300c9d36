import csv
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import heartjax as hj
from heartjax.cli import archive
from heartjax.report import terminal
from heartjax.report.page import Chart, Page, Section, Table
from heartjax.report.sections import chart


def saved(table, path):
    return hj.save_table(table, path).read_text(encoding="utf-8")


def figure():
    return hj.plots.lines(pd.DataFrame({"error": [0.3, 0.2]}), "error")


def test_csv_disarms_formulas_and_keeps_numbers(tmp_path):
    texts = ["=1+1", "@sum", "-2+3", "+a", "-9", 'é, "b"']
    table = pd.DataFrame({"=name": texts, "value": -1 / 3})
    header, *rows = csv.reader(saved(table, tmp_path / "t.csv").splitlines())
    assert header == ["'=name", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'@sum", "'-2+3", "'+a", "-9", 'é, "b"']
    assert {float(row[1]) for row in rows} == {-1 / 3}


def test_a_named_index_is_saved_as_a_column(tmp_path):
    table = pd.DataFrame({"rank": [1]}, pd.Index(["cs"], name="optimizer"))
    assert saved(table, tmp_path / "t.csv") == "optimizer,rank\ncs,1\n"


def test_markdown_escapes_markup_and_leaves_missing_cells_blank(tmp_path):
    table = pd.DataFrame({"a_b": ["x|y\n<b>", "007"], "score": [0.123456, np.nan]})
    header, _, *rows = (" ".join(x.split()) for x in saved(table, tmp_path / "t.md").splitlines())
    assert header == r"| a\_b | score |"
    assert rows == [r"| x\|y \<b\> | 0.1235 |", "| 007 | |"]


def test_latex_escapes_its_special_characters(tmp_path):
    text = saved(pd.DataFrame({"a_b": [r"5% & $x \input{y}"], "n": [1200]}), tmp_path / "t.tex")
    assert r"a\_b & n \\" in text
    assert r"5\% \& \$x \textbackslash input\{y\} & 1,200 \\" in text


LATEX = {
    "a<b>c|d": r"a\textless b\textgreater c\textbar d",
    "age < 5": r"age \textless {} 5",
    "[mg]": "{}[mg]",
    "*p": "{}*p",
    "a--b,,c": "a-{}-b,{},c",
    "\"x\" 'y' it's !`": r"\texttt{\char34}x\texttt{\char34} \textquotesingle y"
    r"\textquotesingle {} it's !\textasciigrave ",
    "β≥2\n\nO₂\x07e\u0301": r"$\beta$$\geq$2 O$_2$ é",
}


@pytest.mark.parametrize(("text", "expected"), LATEX.items())
def test_latex_keeps_what_tex_would_change_or_refuse(text, expected, tmp_path):
    lines = saved(pd.DataFrame({text: [text]}), tmp_path / "t.tex").splitlines()
    assert lines.count(rf"{expected} \\") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_pdflatex_takes_every_escaped_character(tmp_path):
    texts = [*LATEX, *map(chr, range(128)), "αβγδεζηθικλμνξπρςστυφχψω ΓΔΘΛΞΠΣΥΦΨΩ ≤≠≈∞ 10⁻⁶ ±5°"]
    table = saved(pd.DataFrame({"[a": texts}), tmp_path / "t.tex")
    start = r"\documentclass{article}\def\toprule{}\def\midrule{}\def\bottomrule{}\begin{document}"
    (tmp_path / "d.tex").write_text(rf"{start}{table}\end{{document}}", encoding="utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "d"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-500:]


@pytest.mark.parametrize("kind", ["md", "tex", "html", "terminal"])
def test_no_table_loses_digits(kind, tmp_path, capsys):
    frame = pd.DataFrame(
        {"mean": [2.04, 0.31, 0.34], "p": [3e-6, 0.5, 0.00123], "n": [-np.inf, 2, 3]}
    )
    page = Page("", [], [Section("", [Table("", frame, in_terminal=True)])])
    terminal.show(page)
    shown = {"html": page.to_html(), "terminal": capsys.readouterr().out}
    text = shown.get(kind) or saved(frame, tmp_path / f"t.{kind}")
    assert all(each in text for each in ("2.04", "0.31", "0.34", "3e-06", "0.00123", "-inf"))


@pytest.mark.parametrize("kind", ["csv", "md", "tex"])
def test_row_labels_and_columns_of_one_name_are_kept(kind, tmp_path):
    text = saved(pd.DataFrame([["left", "right"]], ["label"], ["a", "a"]), tmp_path / f"t.{kind}")
    assert all(each in text for each in ("label", "left", "right"))


def test_a_narrow_terminal_cuts_no_number(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "_PIPE_WIDTH", 30)
    frame = pd.DataFrame([np.arange(8) + 0.1234]).assign(subset="a long list of names " * 3)
    terminal.show(Page("", [], [Section("", [Table("", frame, in_terminal=True)])]))
    assert {f"{whole}.1234" for whole in range(8)} < set(capsys.readouterr().out.split())


def test_saving_a_figure_in_a_thread_leaves_the_warning_filters_alone(tmp_path):
    drawn, seen = figure(), []
    drawn.savefig = lambda *_, **__: seen.append(list(warnings.filters))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(hj.save_figure, drawn, tmp_path / "f.svg").result()
    assert seen == [warnings.filters]


@pytest.mark.parametrize(
    ("name", "start"), [("f.png", b"\x89PNG"), ("f.PDF", b"%PDF"), ("f.svg", b"<?xml")]
)
def test_the_suffix_decides_a_figures_format(name, start, tmp_path):
    assert hj.save_figure(figure(), tmp_path / "new" / name).read_bytes().startswith(start)


def test_an_unknown_format_is_refused_and_writes_nothing(tmp_path):
    with pytest.raises(hj.InputError, match="csv, md, tex"):
        hj.save_table(pd.DataFrame({"a": [1]}), tmp_path / "t.docx")
    with pytest.raises(hj.InputError, match="png, pdf, svg"):
        hj.save_figure(figure(), tmp_path / "f.gif")
    assert not list(tmp_path.iterdir())


def test_a_page_escapes_all_its_text():
    tag = '<script>"{{ 6 * 7 }}'
    items = [tag, Table(tag, pd.DataFrame({tag: [tag]})), Chart(tag, figure)]
    html = Page(tag, [tag], [Section(tag, items)], [tag]).to_html()
    assert "<script>" not in html
    assert html.count("&lt;script&gt;&#34;{{ 6 * 7 }}") >= 9


def test_a_page_exports_each_item_in_the_formats_that_suit_it(tmp_path):
    items = [Table("Ranks on ../a", pd.DataFrame({"a": [1]})), "Text.", Chart("Error.", figure)]
    Page("", [], [Section("", items)]).export(tmp_path, ["md", "svg"])
    assert {path.name for path in tmp_path.iterdir()} == {"01-ranks-on-a.md", "02-error.svg"}


def test_named_items_get_files_of_their_own_also_after_a_restore(tmp_path):
    frame = pd.DataFrame({"a": [1.0]})
    names = ["fitness", "Fitness", "../up", "tables"]
    drawn = replace(chart("Error.", "lines", frame, "error"), name="convergence")
    page = Page("", [], [Section("", [*(Table("", frame, name=each) for each in names), drawn])])
    archive.save(tmp_path / "kept.npz", page)
    archive.load(tmp_path / "kept.npz").export(tmp_path / "out", ["tex", "svg"])
    stems = ["fitness", "fitness_2", "up", "tables_2", "tables"]
    expected = {"convergence.svg", *(f"{stem}.tex" for stem in stems)}
    assert {path.name for path in (tmp_path / "out").iterdir()} == expected


def test_each_part_of_a_wide_table_repeats_the_columns_that_name_its_rows(tmp_path):
    labels = pd.DataFrame({"dataset": "sonar", "optimizer": ["woa", "de"]})
    wide = labels.join(pd.DataFrame(np.full((2, 40), 0.1234)))
    text = saved([Table("Wide", wide)], tmp_path / "t.tex")
    assert text.count("sonar & woa &") == text.count(r"\begin{longtable}") > 1
    assert text.count("0.1234") == 80


def test_the_terminal_shows_markup_as_text_and_only_the_main_tables(capsys):
    main = Table("Main", pd.DataFrame({"[/b]": ["[red]:smile:"]}), in_terminal=True)
    terminal.show(Page("", ["[bold]answer"], [Section("", [main, Table("Minor", main.frame)])]))
    out = capsys.readouterr().out
    assert all(text in out for text in ("[/b]", "[red]:smile:", "[bold]answer"))
    assert "Minor" not in out
