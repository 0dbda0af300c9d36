"""How good the default search and the default selector are, on public tables."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier

import heartjax as hj
from bench.common import log, markdown, public_file
from heartjax.engine.sweep import PAPER_OPTIMIZERS
from heartjax.evaluation.statistics import corrected_mean
from heartjax.prepare.splits import make_folds

TUNING = ("sonar", "ionosphere", "spectf", "colon", "madelon")
APART = ("vehicle", "arrhythmia", "ecg200", "heart_sound_bispectral", "musk1", "spambase")
_TALL = 1000  # rows; taller tables get fewer repeats and folds
_SIDE_BY_SIDE = ("sonar", "ionosphere", "spectf", "vehicle", "ecg200")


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


def accuracy():
    rows, gains, shares = [], {}, {}
    for name in (*TUNING, *APART):
        X, y, groups = _table(name)
        splits = _splits(X, y, groups)
        ours = _judge(splits, _heartjax)
        every = _judge(splits, lambda holdout, *_: np.ones(holdout.problem.n_features, bool))
        gain = corrected_mean(100 * (ours["accuracy"] - every["accuracy"]), 1 / 4)
        gains[name], shares[name] = gain.mean, ours["size"].mean() / X.shape[1]
        row = {"Table": _label(name), "Folds": len(splits)}
        row |= {"All features": f"{100 * every['accuracy'].mean():.1f}"}
        row |= {"Selected": f"{100 * ours['accuracy'].mean():.1f}", "Gain": f"{gain:+.1f}"}
        row["Features"] = f"{ours['size'].mean():.0f} of {X.shape[1]:,}"
        rows.append(log(row | {"`fit`": f"{ours['seconds'].mean():.1f} s"}))
    parts = (
        f"{words}, {np.mean([gains[n] for n in names]):+.1f} points on average "
        f"(median {np.median([gains[n] for n in names]):+.1f}), with "
        f"{np.mean([shares[n] for n in names]):.0%} of the features"
        for words, names in _halves().items()
    )
    return f"{markdown(rows)}\n\nThe gain is: {'; '.join(parts)}."


def selectors():
    knn, rows = KNeighborsClassifier(3), []
    l1 = (
        {"penalty": "l1"}
        if "penalty" in LogisticRegressionCV().get_params()
        else {"l1_ratios": [1]}
    )
    peers = {
        "`SequentialFeatureSelector`": SequentialFeatureSelector(knn, tol=1e-9, n_jobs=-1),
        "`RFECV`": RFECV(LogisticRegression(max_iter=1000), step=0.05, n_jobs=-1),
        "L1 logistic": SelectFromModel(
            LogisticRegressionCV(Cs=np.geomspace(0.1, 10, 5), solver="saga", tol=1e-2, **l1),
            threshold=1e-5,
        ),
    }
    choosers = {"heartjax": _heartjax} | {name: _fitted(peer) for name, peer in peers.items()}
    for name in _SIDE_BY_SIDE:
        splits, row = _splits(*_table(name))[:5], {"Table": name}
        for method, choose in choosers.items():
            found = _judge(splits, choose).mean()
            row[method] = (
                f"{100 * found['accuracy']:.1f} / {found['size']:.0f} / {found['seconds']:.1f} s"
            )
        rows.append(log(row))
    return markdown(rows)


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


def _splits(X, y, groups):
    """Other seeds than those that the defaults were chosen on."""
    folds = [
        fold
        for seed in (100, 101)
        for fold in make_folds(5, X, y, groups, seed=seed, stratify=True)
    ]
    return [
        (hj.Holdout(X, y, fold, groups=groups, metric="accuracy"), X, y, groups)
        for fold in (folds[:3] if len(X) > _TALL else folds)
    ]


def _heartjax(holdout, X, y, groups):
    train = holdout.train
    selector = hj.FeatureSelector().fit(
        X.iloc[train], y[train], None if groups is None else groups[train]
    )
    return selector.support_


def _fitted(peer):
    def choose(holdout, *_):
        with warnings.catch_warnings(action="ignore"):
            return peer.fit(holdout.problem.matrix, holdout.train_targets).get_support()

    return choose


def _judge(splits, choose):
    rows = []
    for holdout, *table in splits:
        start = time.perf_counter()
        mask = choose(holdout, *table)
        elapsed = time.perf_counter() - start
        rows.append(
            {"accuracy": float(holdout.score(mask)), "size": mask.sum(), "seconds": elapsed}
        )
    return pd.DataFrame(rows)
