from cli.command import patients

import heartjax as hj


def test_a_sweep_counts_tables_as_datasets_and_not_their_settings(tmp_path):
    problems = {}
    for name, table in {"a": patients(seed=0), "b": patients(seed=1)}.items():
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        problems[f"{name} whole"] = hj.Problem(X, y, "naive_bayes", cv=2, scale=None)
        problems[f"{name} reversed"] = hj.Problem(X[::-1], y[::-1], "naive_bayes", cv=2, scale=None)
        for seed in (0, 1):
            problems[f"{name} {seed}"] = hj.Holdout(X, y, model="naive_bayes", cv=2, seed=seed)
    results = hj.sweep(problems, ["woa", "random"], 6, 4, 2, folder=tmp_path)
    for each in (results, results.to_frame(), hj.load_sweep(tmp_path)):
        assert "over 2 datasets" in hj.compare(each).method
