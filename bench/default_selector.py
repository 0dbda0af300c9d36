"""The default selector: beside its peers, on hard cases, and against the clock."""

import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import heartjax as hj
from bench.common import log, markdown, public_file, run_process, seconds, synthetic
from bench.peer_selectors import PEERS
from bench.tables import APART, CLINICAL, TUNING, table

_OURS = "heartjax"
_WIDE_SEEDS, _NOISE_SEEDS = 10, 5


def quality():
    found = pd.DataFrame([row for name in TUNING | APART for row in compared(name)])
    found = found.set_index(["table", "method"])
    rows = [_table_row(name, found.loc[name]) for name in TUNING | APART]
    halves = {"tuning": [*TUNING], "others": [*APART], "all": [*TUNING, *APART]}
    for label, names in halves.items():
        by_method = found.loc[names].groupby("method", sort=False)
        means = by_method.agg({"auc": "mean", "features": "median"})
        rows.append({"Table": f"**Mean, {label}**", **_cells(means)})
    times = found.groupby("method", sort=False)["seconds"].median()
    rows.append({"Table": "Median CPU seconds a fit", **times.map("{:.1f}".format)})
    return markdown(rows)


def compared(name, methods=(_OURS, *PEERS), seed=1):
    """Yield each method's means over the same five folds."""
    X, y = table(name)
    y = np.unique(y, return_inverse=True)[1]
    # Training rows come shuffled, since the peers' inner folds keep their order.
    shuffle = np.random.default_rng(seed).permutation
    splitter = StratifiedKFold(5, shuffle=True, random_state=seed)
    folds = [(shuffle(train), test) for train, test in splitter.split(X, y)]
    for method in methods:
        risks, measured = np.zeros((len(y), y.max() + 1)), []
        for train, test in folds:
            start = time.process_time()
            features, predict = _fitted(method, X.iloc[train], y[train])
            elapsed = time.process_time() - start
            risks[test] = predict(X.iloc[test])
            measured.append((100 * _auc(y[test], risks[test]), features, elapsed))
        means = dict(
            zip(("auc", "features", "seconds"), np.mean(measured, 0).round(2), strict=True)
        )
        yield log({"table": name, "method": method, **means, "slope": _slope(y, risks)})


def hard_cases():
    cases = {
        "madelon, all 2,600 rows, in five folds": _madelon,
        f"100 x 20,000, one feature shifted by 2 deviations, {_WIDE_SEEDS} seeds": _wide,
        f"Pure noise, 200 x 30, through `assess`, {_NOISE_SEEDS} seeds": _noise,
    }
    return markdown([log({"Case": name, "Result": case()}) for name, case in cases.items()])


def selector_speed():
    rows = []
    shapes = {"500 x 60": [synthetic(500, 60, seed=seed) for seed in (0, 1)]}
    shapes["spambase"] = [table("spambase", None)] * 2
    for name, both in shapes.items():
        cold, warm = (seconds(lambda data=data: hj.FeatureSelector().fit(*data)) for data in both)
        rows.append(
            log({"Work": f"`fit`, {name}", "Cold": f"{cold:.1f} s", "Warm": f"{warm:.1f} s"})
        )
    for pattern in (None, "Z-Alizadeh*", "framingham.csv", "cardio_train*"):
        path = pattern and public_file(f"wild/{pattern}")
        arguments = ["-m", "heartjax", "task=select", *([f"data.path='{path}'"] if path else [])]
        with tempfile.TemporaryDirectory() as cache:
            cold, peak, _ = run_process(arguments, cache)
        name = f"`task=select`, {path.name if path else 'Cleveland'}"
        rows.append(log({"Work": name, "Cold": f"{cold:.1f} s", "Peak": f"{peak:,.0f} MB"}))
    return markdown(rows)


def _fitted(method, X, y):
    """Return the number of features that a method keeps, and its `predict_proba`."""
    if method == _OURS:
        selector = hj.FeatureSelector().fit(X, y)
        return len(selector.selected_), selector.predict_proba
    preparation = hj.Preparation("standard")
    matrix = preparation.fit_transform(X)
    varies = np.ptp(matrix, axis=0) > 0
    with warnings.catch_warnings(action="ignore"):
        columns, predict = PEERS[method](matrix[:, varies], y)
    features = np.unique(preparation.column_features_[varies][columns])
    return len(features), lambda new: predict(preparation.transform(new)[:, varies])


def _auc(y, risks):
    return roc_auc_score(y, risks[:, 1] if risks.shape[1] == 2 else risks, multi_class="ovr")


def _slope(y, risks):
    odds = logit(risks[:, -1:].clip(1e-6, 1 - 1e-6))
    return round(LogisticRegression(C=1e6).fit(odds, y == y.max()).coef_.item(), 2)


def _cells(by_method):
    return {name: f"{row.auc:.1f} / {row.features:,.0f}" for name, row in by_method.iterrows()}


def _table_row(name, own):
    lead = own.auc[_OURS] - own.auc.drop(_OURS).max()
    return {
        "Table": name + " (tuning)" * (name in TUNING),
        **_cells(own),
        "Lead": f"{lead:+z.1f}",
        "Slope": f"{own.slope[_OURS]:.2f}" if name in CLINICAL else "",
    }


def _madelon():
    X, y = table("madelon", None)
    accuracies, sizes = [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=1).split(X, y):
        selector = hj.FeatureSelector().fit(X.iloc[train], y[train])
        accuracies.append(selector.score(X.iloc[test], y[test]))
        sizes.append(len(selector.selected_))
    return f"Accuracy {np.mean(accuracies):.1%}, with {min(sizes)} to {max(sizes)} features"


def _wide():
    chosen = []
    for seed in range(_WIDE_SEEDS):
        X, y = np.random.default_rng(seed).normal(size=(100, 20_000)), np.arange(100) % 2
        X[:, 777] += 2 * y
        chosen.append(hj.FeatureSelector().fit(X, y).selected_)
    found, alone = sum("x777" in each for each in chosen), chosen.count(["x777"])
    return f"Found for {found}, alone for {alone}, among {max(map(len, chosen))} at most"


def _noise():
    found = []
    for seed in range(_NOISE_SEEDS):
        X, y = np.random.default_rng(seed).normal(size=(200, 30)), np.arange(200) % 2
        found.append(hj.assess(hj.FeatureSelector(), X, y, repeats=1, classifiers=False))
    estimates, said = [each.estimate for each in found], sum(not e.beats_chance for e in found)
    return (
        f"AUC {np.mean(estimates):.2f} ({min(estimates):.2f} to {max(estimates):.2f}); called no "
        f"better than chance for {said}"
    )
