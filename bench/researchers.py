"""What a benchmark of optimizers waits for: splits, continuous functions, and single masks."""

import os
import subprocess
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from threadpoolctl import threadpool_limits

import heartjax as hj
from bench.baselines import fair_loop
from bench.common import (
    ROOT,
    Skipped,
    best_seconds,
    distinct_masks,
    log,
    markdown,
    public_file,
    run_process,
    seconds,
    times,
)
from bench.peers import peer_python
from heartjax import threads

REPEATS, POPULATION, DIMENSIONS, EVALUATIONS, BOUND = 30, 30, 30, 15_000, 100
_SWEEP = """
import sys, time, heartjax as hj
data, resplit = hj.load(sys.argv[1]), sys.argv[2] == "True"
for seed in range(2):
    start = time.perf_counter()
    holdout = hj.Holdout(data.X, data.y, seed=seed, resplit=resplit)
    hj.sweep(holdout, sys.argv[3].split(","), evaluations=3000, repeats=30, seed=seed)
    print(time.perf_counter() - start)
"""
_NINE = "cs,fpa,woa,hho,mfo,ga,pso,gwo,de"


def splits():
    rows = []
    for name, optimizers in (("sonar", "woa,pso,de"), ("sonar", _NINE), ("vehicle", "woa,pso,de")):
        path = public_file(f"bench/{name}.csv")
        fixed, own = (
            np.float64(run_process(["-c", _SWEEP, path, resplit, optimizers])[2])
            for resplit in (False, True)
        )
        row = {"Table": name, "Optimizers": optimizers.replace(",", ", ")}
        row |= {"With compilation": f"{own[0] / fixed[0]:.2f}", "Warm": f"{own[1] / fixed[1]:.2f}"}
        rows.append(log(row))
    return markdown(rows)


def functions():
    rows, sphere = [], hj.Function(_sphere, -BOUND, BOUND, DIMENSIONS)
    for name in ("pso", "de"):

        def ours(name=name):
            return hj.search(sphere, name, POPULATION, repeats=REPEATS, evaluations=EVALUATIONS)

        theirs = _evosax(name)
        cold, their_cold = seconds(ours), seconds(theirs)
        warm, their_warm = best_seconds(ours, 2), best_seconds(theirs, 2)
        mealpy = _mealpy_seconds(name)
        row = {"Optimizer": name, "mealpy, warm": times(mealpy / warm)}
        row["mealpy, with compilation"] = times(mealpy / cold)
        row["evosax, warm"] = times(their_warm / warm)
        rows.append(log(row | {"evosax, with compilation": times(their_cold / cold)}))
    return markdown(rows)


def single_masks():
    rows = []
    for name in ("sonar", "ionosphere", "musk1"):
        data = hj.load(public_file(f"bench/{name}.csv"))
        problem = hj.Problem(data.X, data.y)
        masks, loop = distinct_masks(200, problem.n_features), fair_loop(problem)
        first = seconds(partial(problem.fitness, masks[0]))
        ours = best_seconds(partial(_one_by_one, problem.fitness, masks), 2)
        with threadpool_limits(1):  # on so few rows, more threads only slow scikit-learn down
            theirs = best_seconds(partial(_one_by_one, loop, masks), 2)
        row = {"Table": name, "Over the loop": times(theirs / ours)}
        rows.append(log(row | {"Calls that repay compilation": round(first / theirs * len(masks))}))
    return markdown(rows)


def _one_by_one(score, masks):
    return [score(mask) for mask in masks]


def _sphere(x):
    return (x**2).sum()


def _evosax(name):
    """All repeats in one program: a `scan` of ask and tell, under `vmap`."""
    try:
        from evosax.algorithms import PSO, DifferentialEvolution
    except ImportError as error:
        raise Skipped("It needs evosax.") from error
    algorithm = {"pso": PSO, "de": DifferentialEvolution}[name](POPULATION, jnp.zeros(DIMENSIONS))
    settings, score = algorithm.default_params, jax.vmap(_sphere)

    def generation(state, key):
        asking, telling = jax.random.split(key)
        points, state = algorithm.ask(asking, state, settings)
        points = jnp.clip(points, -BOUND, BOUND)
        state, _ = algorithm.tell(telling, points, score(points), state, settings)
        return state, state.best_fitness

    def run(key):
        keys = jax.random.split(key, EVALUATIONS // POPULATION + 1)
        points = jax.random.uniform(keys[0], (POPULATION, DIMENSIONS), minval=-BOUND, maxval=BOUND)
        state = algorithm.init(keys[1], points, score(points), settings)
        return jax.lax.scan(generation, state, keys[2:])[1]

    program, keys = jax.jit(jax.vmap(run)), jax.random.split(jax.random.key(0), REPEATS)
    return lambda: np.asarray(program(keys))


def _mealpy_seconds(name):
    """Its repeats run in a process per core, and its import is not counted."""
    script = ROOT / "bench" / "peer_functions.py"
    sizes = [REPEATS, POPULATION, DIMENSIONS, EVALUATIONS, BOUND, threads.cores()]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = list(map(str, [peer_python(), script, name, *sizes]))
    return float(subprocess.check_output(command, env=one_thread))
