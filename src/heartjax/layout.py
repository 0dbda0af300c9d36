"""Whether programs take the shapes that suit a CPU or a GPU, and how much memory they may use."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp

from heartjax.errors import unknown
from heartjax.workers import share_the_gpu_among_workers

VARIABLE = "HEARTJAX_LAYOUT"
_HOST_BYTES = 2 * 2**30  # what a CPU counts as, so that its tiles are the same on any machine


@dataclass(frozen=True)
class Layout:
    """A CPU wants loops over pieces that fit in its cache. A GPU wants few, large operations.

    Attributes:
        gpu: Whether to use the GPU's shapes. Any device can run either.
        memory: The device's memory, in bytes.
        batch: How many subsets come at a time, if that is known.
    """

    gpu: bool
    memory: int
    batch: int | None = None

    @property
    def name(self) -> str:
        return "gpu" if self.gpu else "cpu"

    @property
    def workspace(self) -> int:
        """The bytes that one program may use for its intermediate results."""
        return self.memory // 8

    @property
    def launch_bytes(self) -> int:
        """About what a GPU reads in the time that it takes to start one operation.

        JAX does not tell a device's bandwidth, but from a T4 to an H100 it grows with the memory.
        """
        return self.memory // 4096

    @property
    def speed(self) -> float:
        """About how many times faster than a CPU the device scores, by the same rule of thumb."""
        return max(1, self.memory / _HOST_BYTES)

    def stored[T](self, compute: Callable[[], T], index: jax.Array) -> T:
        """Return `compute()`, written to memory before its users run. `index` is any traced count.

        On a CPU, XLA fuses a computation into the reshape after it, and the division in the
        indices then stops vectorization. It fuses nothing across a branch, and
        `optimization_barrier` is gone by then.
        """
        if self.gpu:
            return compute()
        shapes = jax.eval_shape(compute)

        def never() -> T:
            return jax.tree.map(lambda each: jnp.zeros(each.shape, each.dtype), shapes)

        return jax.lax.cond(index >= 0, compute, never)


def current_layout() -> Layout:
    """Return the layout that `HEARTJAX_LAYOUT` names, or else the one for JAX's device."""
    name = os.environ.get(VARIABLE, "").strip().lower()
    if name not in ("", "cpu", "gpu"):
        raise unknown(VARIABLE, name, ["cpu", "gpu"])
    share_the_gpu_among_workers()
    device = jax.local_devices()[0]
    memory = (device.memory_stats() or {}).get("bytes_limit") or _HOST_BYTES
    return Layout(name == "gpu" if name else device.platform != "cpu", memory)
