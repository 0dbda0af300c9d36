"""One job in a peer library. It runs in the peers' own environment, which has no heartjax.

Usage: python peer_runs.py mealpy|niapy FOLDS.npz REPEATS PROCESSES
Prints the mean fitness reached.
"""

import multiprocessing
import sys

import numpy as np
import sklearn
from sklearn.neighbors import KNeighborsClassifier

POPULATION, ITERATIONS = 30, 100


def objective(path):
    """heartjax's fitness on the same folds, with scikit-learn's checks switched off."""
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    with np.load(path) as saved:
        X, y, tests = saved["X"], saved["y"], saved["tests"]
    model = KNeighborsClassifier(3, algorithm="brute")

    def fitness(position):
        mask = position > 0.5
        if not mask.any():
            return 1.0
        columns = X[:, mask]
        errors = [
            np.mean(model.fit(columns[~test], y[~test]).predict(columns[test]) != y[test])
            for test in tests
        ]
        return 0.99 * np.mean(errors) + 0.01 * mask.mean()

    return fitness, X.shape[1]


def mealpy(path, seed):
    from mealpy import WOA, FloatVar

    fitness, width = objective(path)
    bounds = FloatVar(lb=[0.0] * width, ub=[1.0] * width)
    problem = {"obj_func": fitness, "bounds": bounds, "minmax": "min", "log_to": None}
    return WOA.OriginalWOA(ITERATIONS, POPULATION).solve(problem, seed=seed).target.fitness


def niapy(path, seed):
    from niapy.algorithms.basic import FlowerPollinationAlgorithm
    from niapy.problems import Problem
    from niapy.task import Task

    fitness, width = objective(path)

    class Selection(Problem):
        def _evaluate(self, position):
            return fitness(position)

    task = Task(Selection(width, 0, 1), max_evals=POPULATION * (ITERATIONS + 1))
    return FlowerPollinationAlgorithm(POPULATION, seed=seed).run(task)[1]


if __name__ == "__main__":
    run = {"mealpy": mealpy, "niapy": niapy}[sys.argv[1]]
    jobs, processes = [(sys.argv[2], seed) for seed in range(int(sys.argv[3]))], int(sys.argv[4])
    with multiprocessing.Pool(processes) as pool:
        print(np.mean(pool.starmap(run, jobs, chunksize=1)))
