"""Columns that are part of the outcome are left out, and measurements that resemble them stay."""

import numpy as np
import pandas as pd
import pytest

from heartjax.data.loading import load


def cohort(time, label, classes=(0, 1)):
    """Each patient is followed until the event, or until the study ends."""
    rng = np.random.default_rng(0)
    event, end = rng.exponential(300, 200), rng.uniform(100, 300, 200)
    return pd.DataFrame(
        {
            "age": rng.integers(40, 90, 200),
            time: np.ceil(np.minimum(event, end)),
            label: np.where(event < end, classes[1], classes[0]),
        }
    )


@pytest.mark.parametrize(
    ("time", "label"),
    [
        ("time", "DEATH_EVENT"),
        ("Time (days)", "status"),
        ("time", "outcome"),
        ("futime", "fustat"),
        ("lenfol", "fstat"),
        ("follow_up_days", "diabetes"),
        ("Length of follow-up", "died"),
        ("FollowUp", "target"),
        ("OS_MONTHS", "OS_STATUS"),
        ("pfs_mo", "progressed"),
        ("Overall Survival (Months)", "Vital status"),
        ("disease_free_survival", "relapse"),
        ("survival time", "event"),
        ("rfstime", "status"),
        ("days_to_death", "dead"),
        ("days_to_last_followup", "vital_status"),
        ("months from surgery to recurrence", "recurred"),
        ("time_to_event", "class"),
        ("days_to_readmission", "readmitted"),
        ("TIMECVD", "CVD"),
        ("N_Days", "Status"),
        ("duration", "event"),
        ("tenure", "Churn"),
        ("years", "mortality"),
    ],
)
def test_follow_up_time_is_left_out_unless_kept(time, label):
    table = cohort(time, label)
    data = load(table)
    assert list(data.X) == ["age"] and list(data.left_out) == [time]
    assert f"Left out {time!r}: follow-up time leaks the outcome." in data.notes
    assert time in load(table, keep=time).X


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("prothrombin_time", "died"),
        ("exercise duration", "DEATH_EVENT"),
        ("exercise_time", "exercise_angina"),
        ("time_of_day", "event"),
        ("symptom_duration", "death"),
        ("QRS duration", "status"),
        ("bleeding_time", "bleeding"),
        ("time_to_peak", "died"),
        ("time_to_treatment", "treatment_success"),
        ("door_to_balloon_time", "mortality"),
        ("days_to_birth", "vital_status"),
        ("months_since_relapse", "died"),
        ("age_years", "died"),
        ("follow_up_score", "died"),
        ("osmo", "died"),
        ("month", "died"),
        ("time", "smoking_status"),
        ("time", "won"),
        ("duration", "target"),
    ],
)
def test_measured_times_stay_even_if_they_tell_the_label(name, label):
    assert name in load(cohort(name, label)).X


def test_the_classes_can_show_that_a_label_is_an_event():
    table = cohort("months", "result", classes=("Alive", "Dead"))
    assert "months" not in load(table).X
    assert "months" not in load(table, positive="dead").X
    assert "months" in load(cohort("months", "result")).X


def test_an_event_may_have_a_competing_one():
    table = cohort("time", "status", classes=(0, 2))
    table.loc[::10, "status"] = 1
    assert "time" not in load(table).X


def test_values_that_are_no_follow_up_stay():
    table, rows = cohort("time", "died"), np.arange(200)
    assert "time" in load(table.assign(time=rows % 3)).X
    assert "time" in load(table, target="age").X
    assert "follow_up" in load(table.assign(follow_up=rows % 2), target="died").X
    assert "years" in load(table.assign(years=table["age"] + 9 * table["died"]), target="died").X
    assert "time" in load(table.assign(outcome=rows % 2)).X


def test_a_copy_of_the_label_is_left_out_unless_kept():
    table = cohort("dose", "ill")
    table.insert(0, "diagnosis", table["ill"].map({0: "well", 1: "sick"}))
    assert load(table).left_out == {"diagnosis": "a copy of the label"}
    assert "diagnosis" in load(table, keep="diagnosis").X
    assert "dose.1" not in load(pd.concat([table, table["dose"]], axis=1), target="dose").X


def test_a_measurement_that_decides_the_label_stays():
    table = cohort("dose", "ill")
    data = load(table.assign(ill=table["dose"] > 150))
    assert "dose" in data.X
    assert "rash" in load(table.assign(rash=table["ill"]), target="ill").X
    assert any("'dose' alone predicts" in note for note in data.notes)


@pytest.mark.parametrize(("time", "label"), [("PFS", "outcome"), ("duration", "arrest")])
def test_a_span_that_a_named_outcome_cuts_short_is_left_out(time, label):
    rng = np.random.default_rng(0)
    ended = rng.integers(2, size=100)
    table = pd.DataFrame(
        {"age": rng.integers(30, 80, 100), time: rng.random(100) * (3 - 2 * ended)}
    )
    data = load(table.assign(**{label: ended}))
    assert list(data.left_out) == [time]
    assert any("add it to keep" in note for note in data.notes)
