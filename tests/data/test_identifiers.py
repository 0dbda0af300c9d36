"""A name that identifiers and measurements share is judged by the column's values."""

import numpy as np
import pandas as pd
import pytest

from heartjax.data.loading import load

ROWS = 240
SHARED_NAMES = ["PT", "NO", "Nr", "SN", "Pat", "ID", "case", "sample"]


def table_with(name, values, patient=None):
    """Rows of one `patient` share an age. Nothing else in the table is related."""
    rng, rows = np.random.default_rng(1), len(values)
    age = rng.integers(30, 80, rows)[np.arange(rows) if patient is None else patient]
    others = {"age": age, "dose": rng.normal(size=rows), "ill": rng.integers(2, size=rows)}
    return pd.DataFrame({name: values, **others})


def readings(rows=ROWS):
    return np.rint(np.random.default_rng(0).normal(40, 8, rows)).astype(int)


def uneven_visits():
    return np.repeat(np.arange(60), np.random.default_rng(0).integers(1, 8, 60))


def assert_feature(name, table):
    data = load(table)
    assert name in data.X and data.groups is None


@pytest.mark.parametrize("name", SHARED_NAMES)
def test_whole_readings_are_features_in_any_order(name):
    table = table_with(name, readings())
    table.insert(1, "ratio", table[name] / 12)
    for rows in (table, table.sort_values(name), table.sort_values("ill")):
        assert_feature(name, rows)


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).integers(1, 100, ROWS),
        np.random.default_rng(0).exponential(20, ROWS).astype(int),
        np.random.default_rng(0).choice(400, 24, replace=False),
        np.where(np.arange(ROWS) % 9, readings().astype(str), "?"),
        [f"{value},5" for value in readings()],
        [f"{value} s" for value in readings()],
    ],
    ids=["flat", "skewed", "all distinct", "missing cells", "decimal commas", "a unit"],
)
def test_readings_of_any_shape_are_features(values):
    assert_feature("PT", table_with("PT", values))


def test_a_reading_repeated_with_its_patient_is_a_feature():
    patient = np.arange(ROWS) // 4
    table = table_with("PT", readings()[patient], patient)
    assert_feature("PT", table.iloc[patient * 4])
    data = load(table.assign(patient_id=patient), target="ill")
    assert "PT" in data.X and data.group == "patient_id"


@pytest.mark.parametrize("name", SHARED_NAMES)
def test_identifiers_with_those_names_are_found(name):
    rng, rows, visits = np.random.default_rng(0), np.arange(ROWS), uneven_visits()
    sparse = np.sort(rng.choice(900, 60, replace=False))
    for values in (rng.permutation(rows) + 101, sparse, rng.choice(10**6, 30) + 10**6):
        data = load(table_with(name, values))
        assert name not in data.X and data.groups is None
    mixed = rng.permutation(visits)
    for table in (
        table_with(name, rng.permutation(sparse[rows // 4])),
        table_with(name, sparse[visits]),
        table_with(name, sparse[mixed], patient=mixed),
        table_with(name, [f"P{each}" for each in mixed]),
    ):
        assert load(table).group == name


def test_a_few_patients_with_many_visits_are_groups():
    assert load(table_with("patient_id", np.arange(ROWS) % 12)).group == "patient_id"
    assert_feature("subject", table_with("subject", list("abcdefgh") * 30))


def test_of_two_identifiers_that_repeat_the_patient_is_the_group():
    table = table_with("doctor_id", np.arange(ROWS) % 25).assign(patient=np.arange(ROWS) // 4)
    assert load(table, target="ill").group == "patient"
