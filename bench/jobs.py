"""Time and peak memory of whole commands, and of each interface as its input grows."""

import re
import tempfile

from bench.common import (
    log,
    markdown,
    public_file,
    run_process,
)
from heartjax.optimizers.registry import OPTIMIZERS

_CALL = """
import sys, time, numpy as np, heartjax as hj
from bench.common import distinct_masks, synthetic
rows, features, repeats = map(int, sys.argv[2:])
for seed in range(2):
    X, y = synthetic(rows, features, seed=seed)
    masks = distinct_masks(100 * repeats, features)
    start = time.perf_counter()
    eval(sys.argv[1])
    print(time.perf_counter() - start)
"""
_INTERFACES = {
    "`fitness`, 100 masks a repeat": "hj.Problem(X, y).fitness(masks)",
    "`search`, WOA": "hj.search(hj.Problem(X, y), 'woa', iterations=30, repeats=repeats)",
    "`sweep`, CS and MFO": "hj.sweep(hj.Problem(X, y), ['cs', 'mfo'], [10], 30, repeats)",
    "`exhaustive`, up to 2 features": "hj.exhaustive(hj.Problem(X, y, max_features=2))",
    "`FeatureSelector`": "hj.FeatureSelector('knn', iterations=30, repeats=repeats).fit(X, y)",
    "`assess`, 3 folds": (
        "hj.assess(hj.FeatureSelector('knn', iterations=10, repeats=repeats), X, y, folds=3, "
        "repeats=1)"
    ),
}
_SIZES = {
    "200 x 30, 4 repeats": (200, 30, 4),
    "10x rows": (2000, 30, 4),
    "10x features": (200, 300, 4),
    "10x repeats": (200, 30, 40),
}


def commands():
    public_file("uci/heart_failure*")
    rows = []

    def measure(name, *arguments, warm=True):
        with tempfile.TemporaryDirectory() as cache:
            cold, peak, lines = run_process(["-m", "heartjax", *arguments], cache)
            again = run_process(["-m", "heartjax", *arguments], cache)[0] if warm else None
        row = {"Command": f"`heartjax {name}`".replace(" `", "`"), "Cold": f"{cold:.1f} s"}
        rows.append(
            log(row | {"Warm": f"{again:.1f} s" if warm else "", "Peak": f"{peak:,.0f} MB"})
        )
        return lines

    for arguments in ([], ["task=exhaustive"]):
        measure(" ".join(arguments), *arguments)
    measure("task=haseena2022", "task=haseena2022", warm=False)
    lines = measure("task=ay2023", "task=ay2023")
    counts = re.search(r"submitted ([\d,]+) .* among ([\d,]+) .* made ([\d,]+)", " ".join(lines))
    return "\n\n".join(
        [
            markdown(rows),
            f"The grid of `task=ay2023` submits {counts[1]} subsets, of which {counts[2]} are "
            f"distinct fits ({counts[3]} in the whole study).",
            _further_jobs(),
            _start_up(),
        ]
    )


def interfaces():
    rows = []
    for name, code in _INTERFACES.items():
        cells = {size: _timed_call(code, *shape) for size, shape in _SIZES.items()}
        rows.append(log({"Interface": name, **cells}))
    each = []
    for name in OPTIMIZERS:
        code = f"hj.search(hj.Problem(X, y), {name!r}, evaluations=3000, repeats=repeats)"
        cells = {"Direct, 200 x 30": _timed_call(code, 200, 30, 20)}
        cells["On the table, 200 x 14"] = _timed_call(code, 200, 14, 20)
        each.append(log({"Optimizer": name, **cells}))
    return f"{markdown(rows)}\n\n{markdown(each)}"


def _timed_call(code, *shape):
    _, peak, (cold, warm) = run_process(["-c", _CALL, code, *shape])
    return f"{float(cold):.1f} / {float(warm):.2f} s, {peak:,.0f} MB"


def _further_jobs():
    """Jobs that differ in one numeric setting, with almost no searching to do."""
    with tempfile.TemporaryDirectory() as cache:
        elapsed = []
        for jobs in (2, 2, 22):
            sweep = f"optimizer.woa.b={','.join(str(1 + n / 100) for n in range(jobs))}"
            arguments = [
                "-m",
                "heartjax",
                "-m",
                "optimizer=woa",
                "repeats=2",
                "iterations=5",
                sweep,
            ]
            elapsed.append(run_process(arguments, cache)[0])
    return f"In a multirun, each further job adds {(elapsed[2] - elapsed[1]) / 20:.2f} s."


def _start_up():
    def quickest(*arguments):
        return min(run_process(arguments)[0] for _ in range(4))

    base = quickest("-c", "import jax, pandas, sklearn")
    names = quickest("-c", "import heartjax as hj; hj.Problem, hj.search, hj.FeatureSelector")
    return (
        f"Against importing jax, pandas and scikit-learn ({base:.2f} s), `import heartjax` takes "
        f"{quickest('-c', 'import heartjax') / base:.2f} times as long, or {names / base:.2f} "
        "once its main names are used, and `heartjax --help` "
        f"{quickest('-m', 'heartjax', '--help') / base:.2f}."
    )
