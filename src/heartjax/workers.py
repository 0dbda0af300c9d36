"""Worker processes, for scikit-learn's fits that hold the GIL, and their share of a GPU."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator

import joblib

from heartjax import threads

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_MEMORY_CHOICES = (_PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")


def in_processes[R](function: Callable[..., R], jobs: Iterable[tuple[object, ...]]) -> Iterator[R]:
    """Yield `function(*job)` for each job, in order, from a process per core."""
    calls = (joblib.delayed(_in_worker)(function, job) for job in jobs)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        return joblib.Parallel(threads.cores(), return_as="generator")(calls)


def take_gpu_memory_as_needed() -> None:
    """JAX would take 75% of a GPU's memory as it starts, and leave none for a second process."""
    if not any(name in os.environ for name in _MEMORY_CHOICES):
        os.environ[_PREALLOCATE] = "false"


def share_the_gpu_among_workers() -> None:
    """Do so in a worker, be it ours or `GridSearchCV`'s. The user's own process is left alone."""
    if multiprocessing.parent_process():
        take_gpu_memory_as_needed()


def _in_worker[R](function: Callable[..., R], job: tuple[object, ...]) -> R:
    share_the_gpu_among_workers()
    return function(*job)
