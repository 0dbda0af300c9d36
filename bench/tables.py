"""The public tables on which selectors are compared. The defaults were tuned on `TUNING` alone."""

import numpy as np
import pandas as pd
from scipy.io import loadmat
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import heartjax as hj
from bench.common import public_file

TUNING = {
    "Cleveland": None,
    "Z-Alizadeh": "wild/Z-Alizadeh*.xlsx",
    "sonar": "bench/sonar.csv",
    "spectf": "bench/spectf.csv",
    "vehicle": "bench/vehicle.csv",
    "colon": "bench/colon.csv",
    "madelon": "bench/madelon.csv.gz",
    "colic": "bench/colic.arff",
    "kr-vs-kp": "bench/kr.vs.kp.arff",
}
APART = {
    "heart failure": "uci/heart_failure*.csv",
    "Framingham": "wild/framingham.csv",
    "ionosphere": "bench/ionosphere.csv",
    "ecg200": "bench/ecg200.csv",
    "Prostate-GE": "bench/Prostate-GE.mat",
    "spambase": "bench/spambase.csv.gz",
    "credit": "bench/credit.a.arff",
    "waveform": "bench/waveform5000.arff.gz",
    "breast cancer": None,
}
CLINICAL = ("Cleveland", "Z-Alizadeh", "spectf", "heart failure", "Framingham", "breast cancer")
MOST_ROWS = 700


def table(name, most_rows=MOST_ROWS):
    """Return `X` and `y` without repeated rows, cut to a stratified sample."""
    X, y = _read(name)
    distinct = ~X.assign(_label=y).duplicated().to_numpy()
    X, y = X[distinct].reset_index(drop=True), y[distinct]
    if most_rows is not None and len(X) > most_rows:
        X, _, y, _ = train_test_split(X, y, train_size=most_rows, stratify=y, random_state=0)
    return X.reset_index(drop=True), y


def _read(name):
    if name == "breast cancer":
        X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        return X, y.to_numpy()
    source = "cleveland" if name == "Cleveland" else public_file((TUNING | APART)[name])
    if str(source).endswith(".mat"):
        arrays = loadmat(source)
        return pd.DataFrame(arrays["X"]).add_prefix("x"), arrays["Y"].ravel()
    data = hj.load(source)
    return data.X, np.asarray(data.y)
