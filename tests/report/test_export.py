import csv

import numpy as np
import pandas as pd
import pytest

import heartjax as hj
from heartjax.report import terminal
from heartjax.report.page import Chart, Page, Section, Table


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


def test_the_terminal_shows_markup_as_text_and_only_the_main_tables(capsys):
    main = Table("Main", pd.DataFrame({"[/b]": ["[red]:smile:"]}), in_terminal=True)
    terminal.show(Page("", ["[bold]answer"], [Section("", [main, Table("Minor", main.frame)])]))
    out = capsys.readouterr().out
    assert all(text in out for text in ("[/b]", "[red]:smile:", "[bold]answer"))
    assert "Minor" not in out
