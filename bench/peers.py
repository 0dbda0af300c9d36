"""Whole jobs beside mealpy and niapy, on the same data, folds and budget."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import heartjax as hj
from bench.common import ROOT, log, markdown, public_file, run_process, times
from heartjax import threads

_ENVIRONMENT = ROOT / "build" / "peers"
_JOB = """
import sys, time, heartjax as hj
data = hj.load(sys.argv[1])
for seed in range(int(sys.argv[4])):
    start = time.perf_counter()
    problem = hj.Problem(data.X, data.y)
    result = hj.search(problem, sys.argv[2], 30, 100, int(sys.argv[3]), seed)
    print(time.perf_counter() - start, result.fitness.mean(), problem.fits)
"""


def peers():
    path, python, rows = public_file("bench/sonar.csv"), peer_python(), []
    with tempfile.TemporaryDirectory() as folder:
        folds = _save_folds(path, Path(folder) / "folds.npz")
        for peer, optimizer, repeats in (
            ("mealpy", "woa", 20),
            ("mealpy", "woa", 1),
            ("niapy", "fpa", 20),
        ):
            processes = min(repeats, threads.cores())
            command = [python, ROOT / "bench" / "peer_runs.py", peer, folds, repeats, processes]
            start = time.perf_counter()
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            reached = float(subprocess.check_output(list(map(str, command)), env=one_thread))
            theirs = time.perf_counter() - start

            whole = run_process(["-c", _JOB, path, optimizer, repeats, 1])[0]
            lines = run_process(["-c", _JOB, path, optimizer, repeats, 2])[2]
            (cold, fitness, fits), (warm, _, _) = (map(float, line.split()) for line in lines)
            row = {"Job": f"{optimizer.upper()} x {repeats}", "Peer": f"{peer}, {theirs:.0f} s"}
            row |= {"Peer's processes": processes, "Whole process": times(theirs / whole)}
            row |= {"With compilation": times(theirs / cold), "Warm": times(theirs / warm)}
            row["Fitness: ours, peer's"] = f"{fitness:.3f}, {reached:.3f}"
            rows.append(log(row | {"Our distinct fits": f"{fits:,.0f} of {3030 * repeats:,}"}))
    return markdown(rows)


def _save_folds(path, target):
    data = hj.load(path)
    sample = hj.Problem(data.X, data.y).sample
    tests = [np.isin(np.arange(len(sample.matrix)), test) for _, test in sample.folds]
    np.savez(target, X=sample.matrix, y=sample.targets, tests=tests)
    return target


def peer_python():
    """mealpy pins an old NumPy, so the peers get an environment of their own."""
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    packages = ["mealpy", "niapy", "scikit-learn"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python
