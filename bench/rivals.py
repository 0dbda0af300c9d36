"""Seven optimizers beside independent implementations, by the distributions of their results."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import heartjax as hj
from bench import rivals_plain
from bench.common import ROOT, Skipped, log, markdown
from bench.rivals_tasks import FRONT_GENERATIONS, POPULATION, SEEDS, code_of, tasks
from heartjax.engine.pareto import ParetoFronts

_WIDTH, _SMALL_WIDTH = 18, 12
_SOLVED = 1e-8  # smaller values tie, as in the CEC competitions: ours are float32


def rivals():
    python = _peer_python()
    problem = _regression(_WIDTH, seed=0)
    small = [_regression(_SMALL_WIDTH, seed) for seed in range(SEEDS)]
    tables = {
        "fitness": _table(problem),
        "losses": _table(_regression(_WIDTH, seed=0, size_penalty=0)),
        "small": [_table(each) for each in small],
    }
    peers = _peer_results(python, tables)
    rows = [
        log(_row(name, title, task, problem, peers[name][title]))
        for name in ("ssa", "sca", "sma", "eo", "lshade")
        for title, task in tasks(tables["fitness"]).items()
    ]
    rows.append(log(_nsga2_row(problem, tables["losses"], peers["nsga2"])))
    rows.append(log(_sffs_row(small, tables["small"], peers["sffs"])))
    return markdown(rows)


def _peer_python():
    python = os.environ.get("HEARTJAX_PEER_PYTHON", sys.executable)
    try:
        check = [python, "-c", "import mealpy, mlxtend, pymoo"]
        subprocess.run(check, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Skipped(
            f"It needs mealpy, mlxtend and pymoo, which {python} cannot import. mealpy pins an old "
            "NumPy: install them in a new environment, and set HEARTJAX_PEER_PYTHON to its Python."
        ) from error
    return python


def _peer_results(python, tables):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "tables.npz"), Path(folder, "results.json")
        np.savez(source, **tables)
        subprocess.run([python, "-m", "bench.rivals_peers", source, target], cwd=ROOT, check=True)
        return json.loads(target.read_text())


def _regression(width, seed, **options):
    """Features that are correlated, so that the best subsets are not nested."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 4)) @ rng.normal(size=(4, width)) + rng.normal(0, 0.5, (100, width))
    y = X @ rng.normal(size=width) + rng.normal(0, 2, 100)
    return hj.Problem(X, y, "ridge", cv=3, **options)


def _masks(codes, width):
    return np.asarray(codes)[:, None] >> np.arange(width) & 1 == 1


def _table(problem):
    width = len(problem.feature_names)
    return problem.fitness(_masks(range(2**width), width)).astype(float)


def _row(name, title, task, problem, peer):
    if title != "subsets":
        problem = hj.Function(task.fitness, task.low, task.high, task.dimensions)
    ours = hj.search(problem, name, POPULATION, task.generations, SEEDS).fitness
    plain, departing = (
        [rivals_plain.least_fitness(name, task, seed, as_peer) for seed in range(SEEDS)]
        for as_peer in (False, True)
    )
    cells = [_median(ours), _beside(plain, ours), _beside(peer, ours), _beside(departing, peer)]
    return _named(name, title, cells)


def _nsga2_row(problem, losses, scored):
    ours = hj.search(problem, "nsga2", POPULATION, FRONT_GENERATIONS, SEEDS).hypervolumes
    repeats, codes = np.indices(np.shape(scored))[0].ravel(), np.ravel(scored)
    peer = ParetoFronts.among(repeats, _masks(codes, _WIDTH), losses[codes]).hypervolumes(SEEDS)
    return _named("nsga2", "subsets: hypervolume", [_median(ours), "", _beside(peer, ours), ""])


def _sffs_row(problems, tables, peer):
    plain, budgets = zip(*(rivals_plain.sffs(table, False) for table in tables), strict=True)
    departing = [rivals_plain.sffs(table, True)[0] for table in tables]
    fronts = (
        hj.search(problem, "sffs", 5, evaluations=budget + 1, repeats=1).front  # 1: the empty set
        for problem, budget in zip(problems, budgets, strict=True)
    )
    ours = [code_of(front.masks).tolist() for front in fronts]
    cells = ["", _agreeing(plain, ours), _agreeing(peer, ours), _agreeing(departing, peer)]
    return _named("sffs", "best subset of each size", cells)


def _named(name, objective, cells):
    columns = ["Ours", "Plain (p: ours)", "Peer (p: ours)", "Plain as the peer (p: peer)"]
    return {"Name": f"`{name}`", "Objective": objective, **dict(zip(columns, cells, strict=True))}


def _median(values):
    return f"{np.median(np.maximum(values, _SOLVED)):.4g}"


def _beside(values, others):
    p = mannwhitneyu(*(np.float32(np.maximum(each, _SOLVED)) for each in (values, others))).pvalue
    return f"{_median(values)} ({'**<0.001**' if p < 0.001 else f'{p:.2g}'})"


def _agreeing(subsets, others):
    same = sum(first == second for first, second in zip(subsets, others, strict=True))
    return f"same on {same} of {len(subsets)} tables"
