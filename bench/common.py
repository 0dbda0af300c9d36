"""Data, clocks and tables for the benchmarks."""

import importlib.metadata
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification, make_regression
from tabulate import tabulate

import heartjax as hj
from heartjax import devices
from heartjax.data.datasets import paper_features

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("HEARTJAX_PUBLIC_DATA", ROOT.parent / "shared" / "data"))


class Skipped(Exception):
    """A section cannot run here."""


def machine():
    names = ("jax", "numpy", "scikit-learn")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    host = models[0] if models else platform.machine()
    return f"{devices.device_name()} ({host}); Python {platform.python_version()}, {versions}."


def public_file(pattern):
    for path in sorted(DATA.glob(pattern)):
        if ".groups" not in path.name:
            return path
    raise Skipped(f"It needs {pattern}. Set HEARTJAX_PUBLIC_DATA to the folder of public data.")


def cleveland(model="knn", **options):
    """The 20-feature Cleveland, on one 80/20 holdout unless `cv` is given."""
    data = paper_features(hj.load("cleveland"))
    return hj.Problem(
        data.X, data.y, model, one_hot=["cp", "slope", "thal"], **{"cv": 0.2} | options
    )


def synthetic(rows, features, classes=2, seed=0):
    """A table with up to eight informative features; `classes=0` gives a regression."""
    options = {"n_informative": min(8, features - 2), "random_state": seed}
    if not classes:
        return make_regression(rows, features, noise=20, **options)
    return make_classification(rows, features, n_classes=classes, **options)


def distinct_masks(count, features, size=None):
    """Different non-empty masks: each bit even odds, or exactly `size` bits."""
    draws = np.random.default_rng(0).random((2 * count, features))
    masks = draws < 0.5 if size is None else draws.argsort(axis=1) < size
    first = np.sort(np.unique(masks, axis=0, return_index=True)[1])
    return masks[first][masks[first].any(axis=1)][:count]


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(call, budget=0.5, least=3):
    """The quickest of several runs, since other programs can only slow one down."""
    times = [seconds(call)]
    while sum(times) < budget or (len(times) < least and sum(times) < 6 * budget):
        times.append(seconds(call))
    return min(times)


def run_process(arguments, cache=None):
    """Run Python in a new folder; return its seconds, its peak memory in MB and its output."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        environment = os.environ | {"PYTHONPATH": str(ROOT), "HEARTJAX_DATA": str(DATA / "uci")}
        environment |= {"JAX_COMPILATION_CACHE_DIR": str(cache)} if cache else {}
        # Through a small parent, since a child's peak memory starts from its parent's.
        command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
        subprocess.run(command, cwd=folder, env=environment, stdout=output, check=True)
        output.seek(0)
        *lines, last = output.read().splitlines()
    elapsed, peak = map(float, last.split())
    return elapsed, peak / (2**20 if sys.platform == "darwin" else 2**10), lines


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def markdown(rows):
    return tabulate(rows, "keys", "github", disable_numparse=True)


def log(row):
    print("  ", *row.values(), sep=" | ", file=sys.stderr, flush=True)
    return row
