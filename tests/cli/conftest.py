from unittest import mock

import pytest
from cli.command import offline, patients
from matplotlib.figure import Figure

from heartjax.report.page import Chart


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "cache"
    with offline(folder):
        yield folder


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The setting that names a small table."""
    path = tmp_path_factory.mktemp("data") / "patients.csv"
    patients().to_csv(path, index=False)
    return f"data.path={path}"


@pytest.fixture(scope="module")
def no_figures():
    """Drawing takes most of a small job's time. An exported figure's numbers stand in for it."""

    def save(figure, file, **_):
        lines = [line.get_xydata().tolist() for ax in figure.axes for line in ax.lines]
        file.write(repr(lines).encode())

    with (
        mock.patch.object(Figure, "savefig", save),
        mock.patch.object(Chart, "data_uri", lambda chart: "data:,"),
    ):
        yield
