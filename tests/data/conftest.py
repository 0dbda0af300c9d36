import numpy as np
import pandas as pd
import pytest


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


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
