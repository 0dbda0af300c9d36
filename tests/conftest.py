import os
from pathlib import Path

import pytest

BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
PUBLIC_DATA = Path(os.environ.get("HEARTJAX_PUBLIC_DATA", BESIDE_CHECKOUT))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files, which are not part of this repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("HEARTJAX_PUBLIC_DATA names no folder of public data files")
    return PUBLIC_DATA
