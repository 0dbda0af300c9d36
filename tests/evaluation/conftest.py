from unittest import mock

import pytest

from heartjax.evaluation import baselines


@pytest.fixture(autouse=True, scope="module")
def small_baseline_forests():
    """Every outer fold grows one, which would be most of these tests' time."""
    with mock.patch.object(baselines, "TREES", 10):
        yield
