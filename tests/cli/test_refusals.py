"""A task refuses a setting that it would ignore, wherever the setting comes from."""

import pytest
from cli.command import assert_one_message, heartjax


@pytest.mark.parametrize(
    ("task", "setting", "named"),
    [
        ("exhaustive", "iterations=5", "iterations"),
        ("exhaustive", "+iterations=5", "iterations"),
        ("exhaustive", "optimizer=woa", "optimizer"),
        ("exhaustive", "optimizer=[woa,cs]", "optimizer"),
        ("exhaustive", "optimizer.cs.pa=0.1", "optimizer.cs.pa"),
        ("select", "test_size=0.3", "test_size"),
        ("select", "table=true", "table"),
        ("select", "data.one_hot=cp", "data.one_hot"),
        ("search", "data.test_path=x", "data.test_path"),
        ("search", "assess.folds=2", "assess.folds"),
        ("search", "splits=2", "splits"),
        ("ay2023", "model=ridge", "model"),
        ("ay2023", "data=hungarian", "data"),
        ("ay2023", "data.path=t.csv", "data.path"),
        ("ay2023", "costs.age=2", "costs"),
        ("haseena2022", "repeats=2", "repeats"),
        ("haseena2022", "model=logistic", "model"),
        ("haseena2022", "max_features=1", "max_features"),
    ],
)
def test_a_setting_of_another_task_is_refused(task, setting, named, tmp_path):
    run = heartjax(f"task={task}", setting)
    assert (run.status, run.err) == (1, f"Error: task={task} does not use {named}. Remove it.\n")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["optimizer=[ga,random]", "transfer=[threshold,v2]"], "transfer=v2 is not used"),
        (["task=select", "transfer=s1"], "transfer=s1 is not used"),
        (["data=hungarian", "data.path=t.csv"], "name two tables"),
        (["data.separator=;"], "data.separator is for reading a file"),
    ],
)
def test_a_setting_that_another_makes_idle_is_refused(settings, message):
    assert_one_message(heartjax(*settings), message)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["task=search,select", "test_size=0.3"], "task=select does not use test_size."),
        (["task=select,search", "assess.folds=2"], "task=search does not use assess.folds."),
        (["task=exhaustive", "iterations=5,10"], "task=exhaustive does not use iterations."),
        (["task=exhaustive", "optimizer=cs,woa"], "task=exhaustive does not use optimizer."),
        (["task=search,select", "iteration=5,10"], "Did you mean 'iterations'"),
        (["task=search,selct"], "Did you mean 'select'"),
    ],
)
def test_a_multirun_is_refused_before_its_first_job(settings, message, tmp_path):
    assert_one_message(heartjax("-m", *settings), message)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("]\npopulation: 7", ["task=exhaustive"], "task=exhaustive does not use population."),
        ("]\ntest_size: 0.3", ["-m", "task=search,select"], "task=select does not use test_size."),
        ("]\ndata: {test_path: a}", [], "task=search does not use data.test_path."),
        (", override model: ridge]", ["task=ay2023"], "task=ay2023 does not use model."),
        ("]\npopulaton: 7", [], "Did you mean 'population'"),
        ("]\ndata: {targt: a}", ["--cfg", "job"], "Did you mean 'data.target'"),
        ("]\ntask: select", [], "override task: select"),
        (", override data: [va, hungarian]]", [], "data: {name: [hungarian, va]}"),
        ("]\nmodel: ridge", [], "override model: NAME"),
    ],
)
def test_a_config_file_of_the_users_gets_the_same_messages(text, settings, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"defaults: [config, _self_{text}\n")
    assert_one_message(heartjax("-cd", ".", "-cn", "mine", *settings), message)
