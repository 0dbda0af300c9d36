"""How good the default search is, on public tables."""

import numpy as np
import pandas as pd
from scipy.stats import gmean

import heartjax as hj
from bench.common import log, markdown, public_file
from heartjax.engine.sweep import PAPER_OPTIMIZERS

TUNING = ("sonar", "ionosphere", "spectf", "colon", "madelon")
APART = ("vehicle", "arrhythmia", "ecg200", "heart_sound_bispectral", "musk1", "spambase")
_TALL = 1000  # rows; taller tables get fewer repeats


def fitness():
    rows, ratios = [], {}
    for name in (*TUNING, *APART):
        X, y, groups = _table(name)
        problem, repeats = (
            hj.Problem(X, y, groups=groups, max_rows=1500),
            1 if len(X) > _TALL else 4,
        )
        results = hj.sweep(problem, ["auto", *PAPER_OPTIMIZERS], evaluations=6000, repeats=repeats)
        means = results.summary().set_index("optimizer")["fitness_mean"]
        rival = means[1:].idxmin()
        ratios[name] = means["auto"] / means[rival]
        row = {"Table": _label(name), "`auto`": f"{means['auto']:.4f}"}
        row |= {"Best of five": f"{means[rival]:.4f} ({rival})", "Ratio": f"{ratios[name]:.3f}"}
        rows.append(log(row))
    parts = (
        f"{gmean([ratios[n] for n in names]):.2f} {words}" for words, names in _halves().items()
    )
    rest = gmean([ratio for name, ratio in ratios.items() if name != "colon"])
    return f"{markdown(rows)}\n\nGeometric mean: {', '.join(parts)}, and {rest:.2f} without colon."


def _halves():
    return {"on the tuning tables": TUNING, "on the others": APART, "on all": (*TUNING, *APART)}


def _label(name):
    return name + (" (tuning)" if name in TUNING else "")


def _table(name):
    path = public_file(f"bench/{name}.csv*")
    data, groups = hj.load(path), path.with_name(f"{name}.groups.csv")
    return (
        data.X,
        np.asarray(data.y),
        pd.read_csv(groups)["molecule"].to_numpy() if groups.exists() else None,
    )
