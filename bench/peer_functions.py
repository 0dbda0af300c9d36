"""Time mealpy on a sphere. It runs in the peers' own environment, which has no heartjax.

Usage: python peer_functions.py pso|de REPEATS POPULATION DIMENSIONS EVALUATIONS BOUND PROCESSES
"""

import multiprocessing
import sys
import time

from mealpy import DE, PSO, FloatVar

REPEATS, POPULATION, DIMENSIONS, EVALUATIONS, BOUND, PROCESSES = map(int, sys.argv[2:])


def run(seed):
    bounds = FloatVar(lb=[-BOUND] * DIMENSIONS, ub=[BOUND] * DIMENSIONS)
    problem = {"obj_func": lambda x: x @ x, "bounds": bounds, "minmax": "min", "log_to": None}
    kind = {"pso": PSO.OriginalPSO, "de": DE.OriginalDE}[sys.argv[1]]
    return kind(EVALUATIONS // POPULATION - 1, POPULATION).solve(problem, seed=seed).target.fitness


if __name__ == "__main__":
    with multiprocessing.Pool(PROCESSES) as pool:
        start = time.perf_counter()
        pool.map(run, range(REPEATS), chunksize=1)
        print(time.perf_counter() - start)
