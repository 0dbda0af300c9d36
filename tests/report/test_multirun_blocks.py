from unittest import mock

from cli.command import SMALL, heartjax, offline, patients

from heartjax.report.page import Chart


def test_a_multirun_counts_files_as_datasets_and_not_seeds_or_copies(tmp_path):
    for name, seed in {"a": 0, "b": 1, "copy": 0}.items():
        patients(seed=seed).to_csv(tmp_path / f"{name}.csv", index=False)
    paths = ",".join(str(tmp_path / f"{name}.csv") for name in ("a", "b", "copy"))
    grid = ("optimizer=[woa,random]", f"data.path={paths}", "seed=0,1")
    with (
        offline(tmp_path / "cache"),
        mock.patch.object(Chart, "data_uri", return_value=""),
    ):  # figures are slow
        page = heartjax("-m", *SMALL, *grid, folder=tmp_path / "out").page()
    assert "over 2 datasets" in page and "6 problems count as 2 datasets" in page
