"""Compile programs, and spread their work over the local cores and devices."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from threadpoolctl import threadpool_limits

from heartjax.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_AXIS = "devices"
_THREAD = threading.local()
_HOST_WORKSPACE_BYTES = 256 * 2**20

# XLA's own CPU threading splits each small operation, at half the speed of giving every core a
# whole tile. These options apply to one program at a time, and other back ends ignore them.
_COMPILER_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` for a function whose first argument is static."""
    return jax.jit(function, static_argnums=0, compiler_options=_COMPILER_OPTIONS)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_name() -> str:
    """Name the hardware in use, such as `CPU, 2 cores` or `4 x NVIDIA H100`."""
    devices = jax.local_devices()
    name = f"CPU, {cores()} cores" if on_cpu() else devices[0].device_kind
    return name if len(devices) == 1 else f"{len(devices)} x {name}"


def tile_size(cpu: int, bytes_per_subset: float, accelerator: int = 2048) -> int:
    """Return the preferred subsets per tile, halved until a tile fits in memory."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    workspace = limit // 8 if limit else _HOST_WORKSPACE_BYTES
    size = cpu if on_cpu() else accelerator
    while size > 1 and size * bytes_per_subset > workspace:
        size //= 2
    return size


def stored(compute: Callable[[], T], index: jax.Array) -> T:
    """Return `compute()`, written to memory before its users run. `index` is any traced count.

    On a CPU, XLA fuses a computation into the reshape after it, and the division in the indices
    then stops vectorization. It fuses nothing across a branch, and `optimization_barrier` is gone
    by then.
    """
    if not on_cpu():
        return compute()
    shapes = jax.eval_shape(compute)
    never = functools.partial(jax.tree.map, lambda each: jnp.zeros(each.shape, each.dtype), shapes)
    return jax.lax.cond(index >= 0, compute, never)


def replicate(tree: T) -> T:
    """Copy arrays to every local device."""
    return jax.device_put(tree, NamedSharding(_mesh(), PartitionSpec()))


def per_device(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Run `function(shared, share)` on each device, for its share of a first axis."""
    split = PartitionSpec(_AXIS)
    return jax.shard_map(
        function, mesh=_mesh(), in_specs=(PartitionSpec(), split), out_specs=split, check_vma=False
    )


def run_tiles(
    function: Callable[[Any, Any], jax.Array],
    shared: Any,
    tile_at: Callable[[int], Any],
    count: int,
) -> Iterator[np.ndarray]:
    """Yield `function(shared, tile_at(i))` for each `i` below `count`, in order.

    All tiles have one shape and run through one program, so a tile's result depends neither on
    its neighbours nor on the number of devices. `function` must be hashable.
    """
    devices = jax.local_device_count()

    def run_round(start: int) -> np.ndarray:
        tiles = [tile_at(min(start + offset, count - 1)) for offset in range(devices)]
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *tiles)
        return np.asarray(_one_tile_per_device(function, shared, stacked))[: count - start]

    starts = range(0, count, devices)
    for results in (_tile_pool().map if len(starts) > 1 else map)(run_round, starts):
        stop_if_abandoned()
        yield from results


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Map in order, a thread per core. JAX releases the GIL to compile and to run."""
    if len(items) < 2:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    flags = (*getattr(_THREAD, "flags", ()), abandoned)
    pool = ThreadPoolExecutor(cores(), initializer=setattr, initargs=(_THREAD, "flags", flags))
    try:
        yield from pool.map(function, items)
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    """End a thread of `in_threads` once nobody waits for it, so that Ctrl-C is prompt."""
    if any(flag.is_set() for flag in getattr(_THREAD, "flags", ())):
        raise CancelledError


@compiled
def _one_tile_per_device(function: Callable[[Any, Any], jax.Array], shared: Any, tiles: Any) -> Any:
    def run(shared: Any, share: Any) -> jax.Array:
        return function(shared, jax.tree.map(lambda leaf: leaf[0], share))[None]

    return per_device(run)(shared, tiles)


@functools.cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (_AXIS,))


def cores() -> int:
    return getattr(_THREAD, "limit", None) or joblib.cpu_count()


@contextlib.contextmanager
def limited_cores(n_jobs: int | None) -> Iterator[None]:
    """Use at most `n_jobs` cores inside the block. None keeps the limit; -1 means all."""
    if n_jobs is None:
        yield
        return
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, int) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    before = getattr(_THREAD, "limit", None)
    _THREAD.limit = min(joblib.effective_n_jobs(n_jobs), cores())
    try:
        with threadpool_limits(_THREAD.limit):
            yield
    finally:
        _THREAD.limit = before


@functools.cache
def _tile_pool() -> ThreadPoolExecutor:
    # An accelerator needs two threads: one fills the next tile while the other waits.
    return ThreadPoolExecutor(cores() if on_cpu() else 2, thread_name_prefix="heartjax")
