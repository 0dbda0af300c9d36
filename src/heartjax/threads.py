"""Spread work over the CPU's cores, within the user's `n_jobs`."""

import contextlib
import contextvars
import functools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from numbers import Integral

import joblib
from threadpoolctl import threadpool_limits

from heartjax.errors import InputError


class _ThreadState(threading.local):
    limit: int | None = None  # this thread's share of `n_jobs`
    abandoned: tuple[threading.Event, ...] = ()  # one for each `in_threads` that it works for


_THREAD = _ThreadState()
_all_cores = functools.cache(joblib.cpu_count)


def cores() -> int:
    """How many cores this thread may keep busy."""
    return _THREAD.limit or _all_cores()


@contextlib.contextmanager
def limited_cores(n_jobs: int | None) -> Iterator[None]:
    """Use at most `n_jobs` cores inside the block. As in joblib, -2 means all but one."""
    if n_jobs is None:
        yield
        return
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    before, wanted = _THREAD.limit, n_jobs if n_jobs > 0 else _all_cores() + 1 + n_jobs
    _THREAD.limit = max(1, min(int(wanted), cores()))
    try:
        with threadpool_limits(_THREAD.limit):
            yield
    finally:
        _THREAD.limit = before


def in_threads[T, R](
    function: Callable[[T], R], items: Sequence[T], most: int | None = None, in_step: bool = False
) -> Iterator[R]:
    """Map in order, a thread per core. JAX releases the GIL to compile and to run.

    Items that run `in_step` wait for each other, so each gets a thread, and all of the cores.
    """
    workers = len(items) if in_step else min(cores(), len(items), most or len(items))
    if workers < 2:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    limit = _THREAD.limit and _THREAD.limit // (1 if in_step else workers)
    flags = (*_THREAD.abandoned, abandoned)

    def inherit() -> None:
        _THREAD.limit, _THREAD.abandoned = limit, flags

    # scikit-learn swaps the process's warning filters in and out, and threads that do so at once
    # put back each other's. The outermost caller's are the true ones.
    filters, outermost = warnings.filters, not _THREAD.abandoned

    def work(item: T) -> R:
        try:
            return function(item)
        finally:
            if outermost and abandoned.is_set():  # this thread outlived the block below
                warnings.filters = filters

    pool = ThreadPoolExecutor(workers, initializer=inherit)
    with warnings.catch_warnings():
        try:
            yield from pool.map(_in_this_context(work), items)
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)


def in_lasting_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`in_threads` for work too short to start threads for. `function` may not use threads."""
    if min(cores(), len(items)) < 2:
        return map(function, items)
    # Threads that have a share each must not queue for one pool.
    return _pool(cores(), _THREAD.limit and threading.get_ident()).map(
        _in_this_context(function), items
    )


def stop_if_abandoned() -> None:
    """End a thread of `in_threads` once nobody waits for it, so that Ctrl-C is prompt."""
    if any(flag.is_set() for flag in _THREAD.abandoned):
        raise CancelledError


def _in_this_context[T, R](function: Callable[[T], R]) -> Callable[[T], R]:
    context = contextvars.copy_context()
    return lambda item: context.copy().run(function, item)


@functools.lru_cache(maxsize=32)
def _pool(workers: int, owner: int | None) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="heartjax")
