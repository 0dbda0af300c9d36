"""A messy text file gives the clean file's table, or a message that names the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from heartjax.data import limits
from heartjax.data.loading import load
from heartjax.errors import InputError


def text_of(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def with_line(frame, place, line, **options):
    lines = text_of(frame, **options).splitlines()
    lines.insert(place, line)
    return "\n".join(lines)


def grouped(frame, mark):
    return frame.assign(platelets=[f"{n:,}".replace(",", mark) for n in frame["platelets"]])


def assert_holds(data, frame):
    assert data.X.to_numpy().tolist() == frame.iloc[:, :-1].to_numpy().tolist()
    assert data.y.tolist() == frame.iloc[:, -1].tolist()


FORMS = {
    "clean": text_of,
    "gzip": lambda t: gzip.compress(text_of(t).encode()),
    "bom": lambda t: text_of(t).encode("utf-8-sig"),
    "utf-16": lambda t: text_of(t, sep="\t").encode("utf-16"),
    "cp1252": lambda t: text_of(t).encode("cp1252"),
    "crlf": lambda t: text_of(t).replace("\n", "\r\n"),
    "cr": lambda t: text_of(t).replace("\n", "\r"),
    "semicolons": lambda t: text_of(t, sep=";"),
    "bars": lambda t: text_of(t, sep="|"),
    "spaces": lambda t: text_of(t, sep=" "),
    "aligned": lambda t: text_of(t, sep="\t", quoting=csv.QUOTE_NONNUMERIC).replace("\t", "   "),
    "quoted": lambda t: text_of(t, quoting=csv.QUOTE_ALL),
    "padded": lambda t: text_of(t).replace(",", " , "),
    "decimal commas": lambda t: text_of(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text_of(t, decimal=","),
    "thousands commas": lambda t: text_of(grouped(t, ",")),
    "thousands commas, tabs": lambda t: text_of(grouped(t, ","), sep="\t"),
    "thousands points": lambda t: text_of(grouped(t, "."), sep=";", decimal=","),
    "thousands spaces": lambda t: text_of(grouped(t, "\xa0"), sep=";", decimal=","),
    "unicode minus": lambda t: text_of(t).replace("-", "\u2212"),
    "units": lambda t: text_of(t.assign(age=[f"{age} years" for age in t["age"]])),
    "title": lambda t: "Heart study, 2024\n\n" + text_of(t),
    "padded title": lambda t: "Heart study,,,,\nExported:,2024,,,\n,,,,\n" + text_of(t),
    "many comments": lambda t: "# a remark, of sorts\n" * 150 + text_of(t),
    "separator line": lambda t: "sep=;\n" + text_of(t, sep=";"),
    "group names": lambda t: "Person,Tests,Tests,Tests,Result\n" + text_of(t),
    "units row": lambda t: with_line(t, 1, "years,mm,per µl,,"),
    "blank rows": lambda t: with_line(t, 9, " \n,,,,\n") + "\n\n,,,,\n",
    "repeated header": lambda t: with_line(t, 20, ",".join(t.columns)),
    "footer": lambda t: text_of(t) + "\nSource: clinic,,,,\nPrinted on Monday\n",
    "totals": lambda t: text_of(t) + "Total,80.5,9000000,,21\n",
    "trailing separators": lambda t: text_of(t).replace("\n", ",,\n"),
    "trailing separators below": lambda t: text_of(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator above": lambda t: text_of(t).replace("\n", ",\n", 1),
    "trailing separator once": lambda t: text_of(t)[:-1] + ",\n",
    "trailing semicolons": lambda t: text_of(t).replace("\n", ";;;\n"),
    "trailing commas": lambda t: text_of(t, sep=";").replace("\n", ",,\n"),
    "numbered columns": lambda t: "1,2,3,4,5\n" + text_of(t),
    "row numbers": lambda t: t.to_csv(),
    "row names without a field": lambda t: t.to_csv(index_label=False),
    "line break in a cell": lambda t: text_of(t.replace("typical angina", "typical\nangina")),
    "letter case": lambda t: text_of(t).replace("none", "NONE ", 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form, patients, saved):
    data = load(saved(FORMS[form](patients)))
    assert_holds(data, patients)
    assert [*data.X.columns, data.y.name] == list(patients.columns)
    assert data.digest == load(patients).digest


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"sep": " ", "decimal": ","}]
)
@pytest.mark.parametrize("title", ["", "Heart study\n"])
def test_a_file_without_a_header_keeps_its_first_row(options, title, patients, saved):
    data = load(saved(title + text_of(patients, header=False, **options)))
    assert_holds(data, patients)
    assert list(data.X.columns) == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize("first", ["?,?,?,?,1", ",,,,1", "50,,,,1"])
@pytest.mark.parametrize("header", [True, False])
def test_sparse_first_and_last_rows_are_data(first, header, patients, saved):
    text = with_line(patients, int(header), first, header=header) + "\n" + first
    assert len(load(saved(text)).y) == len(patients) + 2


@pytest.mark.parametrize("names", [[0, 1, 2, 3], [400, 405, 410, "class"], ["a", "b", "c", 1]])
def test_numbers_can_be_column_names(names, patients, saved):
    table = patients.drop(columns="pain").set_axis(names, axis=1)
    assert_holds(load(saved(text_of(table)), target=names[-1]), table)


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_words_alone(header, saved):
    words = np.random.default_rng(0).choice(["low", "mid", "average"], (30, 3))
    table = pd.DataFrame(words, columns=["salt", "fat", "risk"])
    assert_holds(load(saved(text_of(table, header=header))), table)


def test_a_first_row_without_numbers_is_not_taken_for_the_header(patients, saved):
    table = patients[["pain", "age"]].assign(ill=["yes", "no"] * 20)
    table.loc[0, "age"] = np.nan
    data = load(saved(text_of(table.set_axis(["a", "a", "ill"], axis=1), na_rep="?")))
    assert list(data.X.columns) == ["a", "a.1"]
    assert data.y.tolist() == table["ill"].tolist()


@pytest.mark.parametrize("name", ["age≥50", "dose ≤2", "\u2212log p"])
def test_a_lone_sign_in_utf_8_is_read_as_such(name, saved):
    rows = [f"{30 + n},{n % 7},{n % 2}" for n in range(24)]
    assert load(saved("\n".join([f"{name},b,y", *rows]))).X.columns[0] == name


def test_a_header_of_numbers_and_words(saved):
    rows = [f"{n},{'PA'[n % 2]},{7 * n},{'PA'[n % 3 % 2]},{-n},{'AP'[n % 2]}" for n in range(20)]
    data = load(saved("\n".join(["39,call,40,call,12,call", *rows])), keep="39")
    assert (len(data.y), data.X.columns[0]) == (20, "39")


def test_the_labels_name_shows_the_header(patients, saved):
    text = "2024,17,5,3,88\n" + text_of(patients)
    assert_holds(load(saved(text), target="Outcome"), patients)


def test_skipped_rows_are_noted(patients, saved):
    notes = " ".join(load(saved(f"Heart study\n{text_of(patients)}The end\n")).notes)
    assert "1 row above the table, from row 1: 'Heart study'" in notes
    assert "1 row below the table, from row 43: 'The end'" in notes


def test_settings_override_inference(patients, saved):
    table = patients.replace("légère", "боль")
    path = saved(("a:b:c:d:e\n" + text_of(table, sep=":")).encode("cp1251"))
    data = load(path, encoding="cp1251", separator=":", header=2)
    assert_holds(data, table)
    assert data.y.name == "outcome"
    assert len(load(saved(text_of(patients, header=False)), header=True).y) == len(patients) - 1


@pytest.mark.parametrize(("mark", "thousands", "decimal"), [(",", ".", ","), (".", ",", ".")])
def test_ambiguous_marks_need_the_decimal_setting(mark, thousands, decimal, patients, saved):
    table = patients.drop(columns="oldpeak")
    path = saved(text_of(grouped(table, mark), sep=";"))
    with pytest.raises(InputError, match=r"'platelets' has .* in row 2.*Set decimal"):
        load(path)
    assert load(path, decimal=thousands).X["platelets"].tolist() == table["platelets"].tolist()
    assert (load(path, decimal=decimal).X["platelets"] == table["platelets"] / 1000).all()


def test_repeated_and_hostile_names_stay_plain_text(patients, saved):
    names = ["=1+1", "<script>", "${oc.env:HOME}", "=1+1", "y"]
    data = load(saved(text_of(patients.set_axis(names, axis=1))))
    assert list(data.X.columns) == ["=1+1", "<script>", "${oc.env:HOME}", "=1+1.1"]
    assert "<script>" not in data._repr_html_()
    assert "&lt;script&gt;" in data._repr_html_()


def test_a_stray_word_far_down_a_long_file_is_found(saved):
    rows = [f"{n % 97}.5,{n % 2}" for n in range(300_000)]
    rows[290_000] = "high,1"
    with pytest.raises(InputError, match="row 290002 has 'high'"):
        load(saved("\n".join(["chol,y", *rows])))


def test_a_column_of_words_may_be_blank_for_most_of_a_long_file(saved):
    rows = ["low,1", "high,0"] * 600 + [",1", ",0"] * 300_000
    data = load(saved("\n".join(["salt,y", *rows])))
    assert data.X["salt"].value_counts().to_dict() == {"high": 600, "low": 600}


BROKEN = {
    "is empty": lambda t: "",
    "file is empty": lambda t: " \n\n",
    "header but no rows": lambda t: text_of(t[:0]),
    "Row 6 has 3 fields": lambda t: with_line(t, 5, "50,1.5,200000"),
    "Row 6 has 6 fields": lambda t: with_line(t, 5, "50,1,5,200000,none,1"),
    "Row 2 has 6 fields": lambda t: with_line(t, 1, "50,1,5,200000,none,1"),
    "Row 42 has 2 fields": lambda t: text_of(t) + "50,1.",
    "Row 42 has 3 fields": lambda t: text_of(t) + "P41,1.5,2000",
    "Row 1 has 2 fields": lambda t: with_line(t, 0, "50,1.5", header=False),
    "'outcome' holds numbers, but row 6 has 'x'": lambda t: with_line(t, 5, "50,1,2,none,x"),
    "'remark', is missing in most rows": lambda t: text_of(t.assign(remark=t["pain"][:5])),
    "header in row 1 has 4 fields": lambda t: text_of(t).replace("age,", "", 1),
    "quote in row 6": lambda t: with_line(t, 5, '50,1.5,200000,"none,1'),
    "quote in row 4": lambda t: with_line(t, 3, '5,1,2,"none,1\n5,1,2,none,1\n5,1,2,none",1'),
    "'oldpeak' holds numbers, but row 7 has 'high'": lambda t: with_line(t, 5, "\n5,high,2,none,1"),
    "'age' holds numbers, but row 2 has 'old'": lambda t: with_line(t, 1, "old,1,2,none,1"),
    "'age' holds numbers, but row 42 has 'old'": lambda t: text_of(t) + "old,1,2,none,1",
    "row 6 has '1,5'": lambda t: with_line(t, 5, '50,"1,5",2,none,1'),
    "'oldpeak' is infinite in row 6": lambda t: with_line(t, 5, "50,inf,2,none,1"),
    "header or data": lambda t: with_line(t, 0, "50,high,2,pain,1", header=False),
    "only one column.*set separator": lambda t: text_of(t[["outcome"]]),
    "row 3 has text among them": lambda t: "a,b,y;;\n1,2,0;;\n3,4,1;see notes;\n5,6,0;;\n",
    "not text": lambda t: bytes(range(256)) * 20,
    "JSON": lambda t: t.to_json(orient="records"),
    "damaged gzip": lambda t: gzip.compress(text_of(t).encode())[:-30],
    "not a readable workbook": lambda t: b"PK\x03\x04 and no more",
    "Parquet file is damaged": lambda t: b"PAR1 and no more",
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_names_the_cause(message, patients, saved):
    with pytest.raises(InputError, match=message):
        load(saved(BROKEN[message](patients)))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"separator": "::"}, "one character"),
        ({"decimal": "x"}, "point or comma"),
        ({"decimal": "comma"}, "'oldpeak' is read with decimal set to comma"),
        ({"encoding": "utf-9"}, "Set encoding"),
        ({"encoding": "ascii"}, "Set encoding"),
        ({"header": 0}, "at least 1"),
        ({"header": 99}, "past the end"),
        ({"sheet": "one"}, "no sheets"),
    ],
)
def test_a_bad_reading_setting_is_named(setting, message, patients, saved):
    with pytest.raises(InputError, match=message):
        load(saved(text_of(patients)), **setting)


def test_paths(patients, saved, tmp_path, monkeypatch):
    saved(gzip.compress(text_of(patients).encode()), "cœur (1), v2.csv.gz")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert load("~/cœur (1), v2.csv.gz").name == "cœur (1), v2"
    for source, message in [
        (tmp_path, "is a folder"),
        (tmp_path / "cœur (1), v2.csv", r"Did you mean 'cœur \(1\), v2.csv.gz'"),
        ({"age": [1, 2]}, "Cannot load a dict"),
        ("clevland", "Did you mean 'cleveland'"),
        ("https://example.invalid/heart.csv", "Download the file"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source)


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [
        ("MOST_ROWS", 39, "40 rows"),
        ("MOST_COLUMNS", 4, "5 columns"),
        ("MOST_CELLS", 199, "200 cells"),
        ("MOST_BYTES", 600, "more than the limit"),
    ],
)
def test_size_limits(limit, most, message, patients, saved, monkeypatch):
    packed = saved(gzip.compress(text_of(patients).encode()))
    assert packed.stat().st_size < 600
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=message):
        load(packed)
