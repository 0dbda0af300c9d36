import os
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from heartjax.report.page import Chart

BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
PUBLIC_DATA = Path(os.environ.get("HEARTJAX_PUBLIC_DATA", BESIDE_CHECKOUT))

# These test how programs round, or run large jobs, so they compile as a user's process does.
FULLY_COMPILED = (
    *("fitness/", "studies/", "test_docs", "test_released", "test_bench", "test_cross_check"),
    *("test_row_order", "test_planted", "test_assess.py"),
    *("test_together", "test_fresh_process", "test_resplit", "test_time_limit"),
)


def pytest_configure(config):
    """Workers fill the cores already, and idle BLAS threads would spin in their way."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="module")
def compile_quickly(request):
    """Optimising tiny programs is half of most tests' time. Child processes follow the variable."""
    quick = not any(part in request.node.nodeid for part in FULLY_COMPILED)
    if quick != jax.config.values["jax_disable_most_optimizations"]:
        jax.config.update("jax_disable_most_optimizations", quick)
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = str(int(quick))
        jax.clear_caches()


@pytest.fixture(autouse=True, scope="session")
def small_baseline_forests():
    """Every outer fold grows one, which would be most of many tests' time."""
    with mock.patch("heartjax.evaluation.baselines.TREES", 10):
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files, which are not part of this repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("HEARTJAX_PUBLIC_DATA names no folder of public data files")
    return PUBLIC_DATA


@pytest.fixture
def patients():
    """A small clean table with whole numbers, decimals, large numbers, words and a label."""
    rng = np.random.default_rng(0)
    rows = 40
    return pd.DataFrame(
        {
            "age": rng.integers(30, 80, rows),
            "oldpeak": rng.integers(-20, 60, rows) / 10,
            "platelets": rng.integers(100, 400, rows) * 1000,
            "pain": rng.choice(["typical angina", "légère", "none"], rows),
            "outcome": rng.integers(2, size=rows),
        }
    )


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def layout(request):
    """Runs a module's tests with each layout's programs, on whatever device there is."""
    with mock.patch.dict(os.environ, HEARTJAX_LAYOUT=request.param):
        yield request.param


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
