"""The rivals in mealpy, pymoo and mlxtend. It runs in their environment, which has no heartjax.

Usage: python -m bench.rivals_peers TABLES.npz RESULTS.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from mealpy import EO, SCA, SHADE, SMA, SSO, FloatVar
from mlxtend.feature_selection import SequentialFeatureSelector
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.optimize import minimize
from sklearn.dummy import DummyRegressor

from bench.rivals_tasks import FRONT_GENERATIONS, POPULATION, SEEDS, code_of, tasks, width_of

MEALPY = {
    "ssa": SSO.OriginalSSO,
    "sca": SCA.OriginalSCA,
    "sma": SMA.OriginalSMA,
    "eo": EO.OriginalEO,
    "lshade": SHADE.L_SHADE,
}


def mealpy_fitness(kind, task, seed):
    np.random.seed(seed)  # its L-SHADE draws F from the global generator
    bounds = FloatVar([task.low] * task.dimensions, [task.high] * task.dimensions)
    problem = {"obj_func": task.fitness, "bounds": bounds, "minmax": "min", "log_to": None}
    return kind(task.generations, POPULATION).solve(problem, seed=seed).target.fitness


def pymoo_scored(losses, seed):
    """The codes of all subsets that NSGA-II scores, with the operators of Deb's code."""
    width, scored = width_of(losses), []

    class Subsets(Problem):
        def _evaluate(self, masks, out):
            scored.extend(code_of(masks).tolist())
            out["F"] = np.column_stack([losses[code_of(masks)], masks.sum(axis=1)])
            out["G"] = 1.0 - masks.any(axis=1)

    algorithm = NSGA2(
        POPULATION,
        sampling=BinaryRandomSampling(),
        crossover=TwoPointCrossover(prob=0.9),
        mutation=BitflipMutation(prob=1.0, prob_var=1 / width),
        eliminate_duplicates=False,
    )
    problem = Subsets(n_var=width, n_obj=2, n_ieq_constr=1, xl=0, xu=1, vtype=bool)
    minimize(problem, algorithm, ("n_gen", FRONT_GENERATIONS + 1), seed=seed)
    return scored


def mlxtend_bests(table):
    """The code of the best subset of each size. Each column holds its own feature's code."""
    width = width_of(table)
    selector = SequentialFeatureSelector(
        DummyRegressor(), width, floating=True, cv=0, scoring=lambda _, X, y: -table[X[0].sum()]
    )
    selector.fit(np.tile(1 << np.arange(width), (2, 1)), np.zeros(2))
    bests = (selector.subsets_[size + 1]["feature_idx"] for size in range(width))
    return [sum(1 << int(feature) for feature in best) for best in bests]


def main(source, target):
    with np.load(source) as saved:
        fitness, losses, small = saved["fitness"], saved["losses"], saved["small"]
    results = {
        name: {
            title: [float(mealpy_fitness(kind, task, seed)) for seed in range(SEEDS)]
            for title, task in tasks(fitness).items()
        }
        for name, kind in MEALPY.items()
    }
    results["nsga2"] = [pymoo_scored(losses, seed) for seed in range(SEEDS)]
    results["sffs"] = [mlxtend_bests(table) for table in small]
    Path(target).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
