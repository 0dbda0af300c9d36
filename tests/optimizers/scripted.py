"""Draws that a test can read back, and a hand-built state to step from."""

import jax
import jax.numpy as jnp
import numpy as np

from heartjax.optimizers.base import Population, Space, State
from heartjax.optimizers.draws import Draws

N, D, STEP, STEPS = 61, 7, 2, 10
LOW, HIGH = -2.0, 3.0
SIGMA = 0.6965745025576967


def quickly_compiled(function):
    """`jax.jit` for programs that take longer to optimize than to run."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


class Script(Draws):
    """Hands out NumPy's numbers, then replays them in float64 under the papers' symbols."""

    def __init__(self):
        self._rng = np.random.default_rng(0)
        self.unread = []

    def uniform(self, shape):
        return self._note("uniform", self._rng.random(shape, np.float32))

    def normal(self, shape):
        return self._note("normal", self._rng.standard_normal(shape, np.float32))

    def permutation(self, size):
        return self._note("permutation", self._rng.permutation(size).astype(np.int32))

    def read(self, kind, shape):
        """The earliest unread draw of this kind and shape."""
        kinds = [(name, values.shape) for name, values in self.unread]
        _, values = self.unread.pop(kinds.index((kind, shape)))
        return values if kind == "permutation" else values.astype(np.float64)

    def u(self):
        return self.read("uniform", (N, 1))[:, 0]

    def U(self):
        return self.read("uniform", (N, D))

    def G(self):
        return self.read("normal", (N, D))

    def L(self):
        return SIGMA * self.G() / np.abs(self.G()) ** (1 / 1.5)

    def below(self, high, shape=(N,)):
        return (self.read("uniform", shape) * high).astype(int)

    def _note(self, kind, values):
        self.unread.append((kind, np.asarray(values)))
        return jnp.asarray(values)


def individuals(seed, size=N):
    """Random individuals whose fitness takes four values, so that ties are common."""
    rng = np.random.default_rng(seed)
    positions = rng.uniform(LOW, HIGH, (size, D)).astype(np.float32)
    fitness = rng.integers(1, 5, size).astype(np.float32) / 4
    return Population(positions, rng.random((size, D)) < 0.5, fitness)


def state_with(memory=(), step=STEP, steps=STEPS, flips=False):
    best = Population(*(each[0] for each in individuals(99)))
    return State(individuals(1), best, memory, Space(LOW, HIGH, flips), step, steps)
