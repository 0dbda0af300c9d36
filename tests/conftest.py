from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data files, which are not part of this repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data files are not beside this checkout")
    return PUBLIC_DATA
