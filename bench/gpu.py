"""Measure a real GPU: parity with float64 first, then kernels and searches beside the peers.

On a CPU it is a rehearsal: the GPU's programs, with far less work.
"""

import importlib.util
import os
import time
from typing import NamedTuple

import jax
import numpy as np

import heartjax as hj
from bench import baselines, peer_searches
from bench.common import best_seconds, log, markdown, seconds, times
from bench.gpu_cases import CASES, SEARCH, SONAR
from bench.kernels import applies, best_rate
from heartjax import devices

_PEER_BYTES = 2**31  # a peer's distances or Hessians for one batch


class _Scale(NamedTuple):
    divisor: int  # of each case's batch
    rows: int
    generations: int
    peer_batches: tuple[int, ...]


_REAL, _REHEARSAL = _Scale(1, 3000, 100, (32, 256, 2048, 32768)), _Scale(30, 300, 2, (8,))
# Seconds from the start after which a part begins no more work, so that all end within 8 minutes.
_PARITY_ENDS, _KERNELS_END, _SEARCHES_END = 180, 330, 400


def gpu():
    os.environ["HEARTJAX_LAYOUT"] = "gpu"
    scale, start = _REHEARSAL if devices.on_cpu() else _REAL, time.monotonic()

    def rows_until(end, row_of, items):
        rows = [log(row_of(item, scale)) for item in items if time.monotonic() - start < end]
        left = len(items) - len(rows)
        parts.append(markdown(rows) + (f"\n\nTime ran out for {left} more." if left else ""))
        return items[: len(rows)]

    parts, cases = [], [(case, case.problem(scale.rows)) for case in CASES]
    checked = rows_until(_PARITY_ENDS, _parity, cases)
    if "FAILED" in parts[0]:
        raise SystemExit(f"{parts[0]}\n\nSpeed is not measured, since results are wrong.")
    rows_until(_KERNELS_END, _kernel, checked)
    rows_until(_SEARCHES_END, _search, [cases[CASES.index(SONAR)], cases[0]])
    kind = "A rehearsal" if devices.on_cpu() else "Measured"
    return "\n\n".join(
        [*parts, f"{kind} on {devices.device_name()}, in {time.monotonic() - start:.0f} s."]
    )


def _masks(case, problem, scale):
    return case.masks(problem, max(8, case.batch // scale.divisor))


def _parity(item, scale):
    """scikit-learn works in float64. A subset must also score alike wherever it stands."""
    case, problem = item
    masks = _masks(case, problem, scale)
    first = seconds(lambda: problem.fitness(masks))
    fitness, check = problem.fitness(masks), hj.cross_check(problem, masks[:2])
    alike = np.array_equal(problem.fitness(masks[::-1]), fitness[::-1])
    alike &= np.array_equal(problem.fitness(masks[:5]), fitness[:5])
    ties = _tie_rule_holds(problem, masks[0]) if hasattr(problem.estimator, "n_neighbors") else None
    return {
        "Parity": f"{case.name}, batch {len(masks):,}",
        "First call": f"{first:.1f} s",
        "Predictions equal to float64's": _verdict(check.ok, f"{check.predictions - check.tied:,}"),
        "Tie rule": "" if ties is None else _verdict(ties),
        "One score in any batch": _verdict(alike),
    }


def _verdict(holds, words="yes"):
    return words if holds else "FAILED"


def _tie_rule_holds(problem, mask):
    """Keep two of the mask's features, so that ties are common, and sort in float64."""
    sample, k = problem.sample, problem.estimator.n_neighbors
    columns = problem.columns((mask & (mask.cumsum() <= 2))[None])
    [(_, votes)] = problem.evaluator.scorer.outputs(columns)
    (train, test), matrix = sample.folds[0], sample.matrix[:, columns[0]]
    distances = ((matrix[test, None] - matrix[train]) ** 2).sum(axis=2)
    order = distances.argsort(axis=1, kind="stable")[:, :k]
    gaps = np.abs(distances - np.take_along_axis(distances, order[:, -1:], axis=1))
    decided = ~((gaps > 0) & (gaps <= 1e-5)).any(axis=1)
    expected = (sample.targets[train][order] == 1).sum(axis=1)
    return np.array_equal(votes[1, : len(test)][decided], expected[decided])


def _kernel(item, scale):
    """Like the peers, `fitness` takes the host's masks and returns the host's scores."""
    case, problem = item
    masks = _masks(case, problem, scale)
    rate = len(masks) / best_seconds(lambda: problem.fitness(masks))
    fitness, there = problem.jax_fitness, jax.device_put(masks)
    fitness(there).block_until_ready()
    resident = len(masks) / best_seconds(lambda: fitness(there).block_until_ready())
    row = {"Kernel": f"{case.name}, batch {len(masks):,}", "`jax_fitness`/s": f"{resident:,.0f}"}
    row["`fitness`/s"] = f"{rate:,.0f}"
    for name, build in _peers().items():
        batches = [
            each
            for each in sorted({*scale.peer_batches, len(masks)})
            if each * _bytes(problem) <= _PEER_BYTES
        ]
        best = applies(name, problem) and best_rate(build(problem), masks, batches or [4])
        row[f"Over {name}"] = times(rate / best) if best else ""
    return row


def _search(item, scale):
    case, problem = item
    repeats = max(2, SEARCH["repeats"] // scale.divisor)
    options = SEARCH | {"repeats": repeats, "iterations": scale.generations}
    submitted = repeats * SEARCH["population"] * (scale.generations + 1)

    def ours():
        return hj.search(problem, table=False, **options)

    first, before = seconds(ours), problem.fits
    fitness, fits = ours().fitness.mean(), problem.fits - before
    warm = best_seconds(ours)
    row = {"Whole search": f"FPA, {case.name}", "Subsets/s": f"{submitted / warm:,.0f}"}
    row |= {"Compilation": f"{first - warm:.1f} s", "Fitted": f"{fits:,} of {submitted:,}"}
    row["Fitness"] = f"{fitness:.3f}"
    for name, build in _peers().items():
        search = getattr(peer_searches, build.__name__)
        run = search(build(problem), problem, repeats, SEARCH["population"], scale.generations)
        found = run()
        row[f"Over {name} (its fitness)"] = (
            f"{times(best_seconds(run, least=1) / warm)} ({found:.3f})"
        )
    return row


def _peers():
    """PyTorch counts only if it can use the same device."""
    peers = {"plain JAX": baselines.plain_jax}
    if importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available() != devices.on_cpu():
            peers["PyTorch"] = baselines.pytorch
    return peers


def _bytes(problem):
    (train, test), columns = problem.sample.folds[0], problem.sample.matrix.shape[1]
    if hasattr(problem.estimator, "n_neighbors"):
        return 4 * (2 * len(train) * len(test) + (len(train) + len(test)) * columns)
    return 16 * (columns**2 + len(train))
