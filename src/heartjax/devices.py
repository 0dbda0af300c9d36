"""Compile programs, and spread their work over the local devices."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from heartjax import clock, threads

_AXIS = "devices"
_MOST_GPU_PROGRAMS = 4  # each may fill a workspace, which is an eighth of the memory

# XLA's own CPU threading splits each small operation, at half the speed of giving every core a
# whole tile. These options apply to one program at a time.
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def compiled[T](function: Callable[..., T]) -> Callable[..., T]:
    """`jax.jit` for a function whose first argument is static.

    A call that compiles, or that waits while another thread does, is left out of a search's time.
    """
    compilations = clock.Compilations()

    @functools.wraps(function)
    def traced(static: Hashable, *arguments: Any) -> T:
        compilations.begin(static)
        return function(static, *arguments)

    @functools.cache
    def jitted() -> Callable[..., T]:  # made on first use, since asking starts the back end
        options = _CPU_OPTIONS if on_cpu() else None
        return jax.jit(traced, static_argnums=0, compiler_options=options)

    def call(static: Hashable, *arguments: Any) -> T:
        with compilations.left_out(static):
            return jitted()(static, *arguments)

    return call


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def programs_at_once() -> int:
    """How many searches may run side by side."""
    return threads.cores() if on_cpu() else _MOST_GPU_PROGRAMS


def device_name() -> str:
    """Name the hardware in use, such as `CPU, 2 cores` or `4 x NVIDIA H100`."""
    devices, cores = jax.local_devices(), threads.cores()
    name = f"CPU, {cores} core{'s' * (cores > 1)}" if on_cpu() else devices[0].device_kind
    return name if len(devices) == 1 else f"{len(devices)} x {name}"


def device_kind(name: str) -> str:
    """Take the numbers of cores and devices, which change no result, out of a `device_name`."""
    return re.sub(r"^\d+ x |, \d+ cores?$", "", name)


def idle_gpu_note() -> str | None:
    """Say so if the machine has an NVIDIA GPU that JAX cannot use, unless the user hid it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not on_cpu() or hidden or os.environ.get("JAX_PLATFORMS") == "cpu":
        return None
    if not (program := shutil.which("nvidia-smi")):
        return None
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if listing.returncode or not listing.stdout.strip():
        return None
    return (
        "This machine has an NVIDIA GPU, but JAX sees only the CPU. To use the GPU, install "
        "heartjax's cuda extra, or cuda12 for an older driver."
    )


def replicate[T](tree: T) -> T:
    """Copy arrays to every local device."""
    return jax.device_put(tree, NamedSharding(_mesh(), PartitionSpec()))


def per_device[Shared, Share, T](
    function: Callable[[Shared, Share], T],
) -> Callable[[Shared, Share], T]:
    """Run `function(shared, share)` on each device, for its share of a first axis."""
    split = PartitionSpec(_AXIS)
    return jax.shard_map(
        function, mesh=_mesh(), in_specs=(PartitionSpec(), split), out_specs=split, check_vma=False
    )


def run_rounds[Shared, Share](
    function: Callable[[Shared, Share], jax.Array],
    shared: Shared,
    tile_at: Callable[[int], Share],
    count: int,
) -> Iterator[jax.Array]:
    """Compute `function(shared, tile_at(i))` for each `i` below `count`, a tile per device.

    Yields each round's results, stacked and still on the devices. The last tile is repeated to
    fill the last round. All tiles have one shape and run through one program, so a tile's result
    depends neither on its neighbours nor on the number of devices. `function` must be hashable.
    """
    devices = jax.local_device_count()

    def run_round(start: int) -> jax.Array:
        tiles = [tile_at(min(start + offset, count - 1)) for offset in range(devices)]
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *tiles)
        return _one_tile_per_device(function, shared, stacked).block_until_ready()

    # A GPU runs one tile at a time, and each one that waits for it holds a workspace.
    each = threads.in_lasting_threads if on_cpu() else map
    for results in each(run_round, range(0, count, devices)):
        threads.stop_if_abandoned()
        yield results


def run_tiles[Shared, Share](
    function: Callable[[Shared, Share], jax.Array],
    shared: Shared,
    tile_at: Callable[[int], Share],
    count: int,
) -> Iterator[np.ndarray]:
    """`run_rounds`, with each tile's result brought to the host."""
    for number, results in enumerate(run_rounds(function, shared, tile_at, count)):
        yield from np.asarray(results)[: count - number * len(results)]


@compiled
def _one_tile_per_device(
    function: Callable[[Any, Any], jax.Array], shared: object, tiles: object
) -> jax.Array:
    def run(shared: object, share: object) -> jax.Array:
        return function(shared, jax.tree.map(lambda leaf: leaf[0], share))[None]

    return per_device(run)(shared, tiles)


@functools.cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (_AXIS,))
