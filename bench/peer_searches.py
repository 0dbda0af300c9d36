"""Flower pollination as one would write it without heartjax, with all repeats in one batch.

Each returns a function that runs the search and gives its mean best fitness.
"""

import jax
import jax.numpy as jnp

_GLOBAL, _STEP, _BETA, _SIGMA = 0.2, 0.01, 1.5, 0.6966


def plain_jax(peer, problem, repeats, population, generations):
    """The whole search is one `scan` under `jit`."""
    shape = (repeats, population, problem.n_features)

    @jax.jit
    def search(key, folds):
        def score(x):
            return _fitness(peer, problem, (x > 0.5).astype(jnp.float32), folds)

        def generation(state, key):
            keys = jax.random.split(key, 3)
            normal = jax.random.normal(keys[0], (2, *shape))
            uniform = jax.random.uniform(keys[1], (2, repeats, population, 1))
            others = jax.random.randint(keys[2], (2, repeats, population), 0, population)
            return _generation(jnp, score, *state, normal, uniform, others, rows), None

        rows, x = jnp.arange(repeats)[:, None], jax.random.uniform(key, shape)
        keys = jax.random.split(key, generations)
        return jax.lax.scan(generation, (x, score(x)), keys)[0][1].min(1).mean()

    return lambda: float(search(jax.random.key(0), peer.folds))


def pytorch(peer, problem, repeats, population, generations):
    """A Python loop whose tensors stay on the device."""
    import torch

    shape, there = (repeats, population, problem.n_features), {"device": peer.folds[0][0].device}
    rows = torch.arange(repeats, **there)[:, None]

    def score(x):
        return _fitness(peer, problem, (x > 0.5).float(), peer.folds)

    def search():
        torch.manual_seed(0)
        x = torch.rand(shape, **there)
        state = x, score(x)
        for _ in range(generations):
            normal = torch.randn((2, *shape), **there)
            uniform = torch.rand((2, repeats, population, 1), **there)
            others = torch.randint(population, (2, repeats, population), **there)
            state = _generation(torch, score, *state, normal, uniform, others, rows)
        return float(state[1].amin(1).mean())

    return search


def _fitness(peer, problem, masks, folds):
    accuracy = peer.on_device(masks.reshape(-1, masks.shape[2]), folds).reshape(masks.shape[:2])
    return (1 - problem.size_penalty) * (1 - accuracy) + problem.size_penalty * masks.mean(2)


def _generation(xp, score, x, fitness, normal, uniform, others, rows):
    best = x[rows, fitness.argmin(1)[:, None]]
    flight = _STEP * _SIGMA * normal[0] / abs(normal[1]) ** (1 / _BETA) * (best - x)
    walk = uniform[0] * (x[rows, others[0]] - x[rows, others[1]])
    moved = xp.clip(x + xp.where(uniform[1] < _GLOBAL, flight, walk), 0, 1)
    tried = score(moved)
    return xp.where((tried <= fitness)[..., None], moved, x), xp.minimum(tried, fitness)
