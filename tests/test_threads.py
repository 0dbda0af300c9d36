import threading
import warnings

from heartjax import threads


def test_threads_that_swap_warning_filters_leave_none_behind(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with warnings.catch_warnings(action="ignore"):
            first_in.set()
            second_in.wait(60)
        first_out.set()

    def second():  # saves the first one's filters, and puts them back last
        first_in.wait(60)
        with warnings.catch_warnings():
            second_in.set()
            first_out.wait(60)

    before = list(warnings.filters)
    list(threads.in_threads(lambda work: work(), [first, second]))
    assert warnings.filters == before
