import pytest
from engine.samples import small_problem


@pytest.fixture(scope="module")
def problem(layout):
    return small_problem()


@pytest.fixture(params=[True, False], ids=["table", "direct"])
def on_table(request):
    return request.param
