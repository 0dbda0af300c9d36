"""The selectors that an analyst would otherwise use, each predicting with its own model.

Each takes a standardized matrix with no constant column, and class numbers. It returns its columns
and its `predict_proba`.
"""

import numpy as np
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from bench.common import Skipped


def lasso(X, y):
    settings = LogisticRegressionCV().get_params()
    l1 = {"penalty": "l1"} if settings.get("penalty") == "l2" else {"l1_ratios": [1]}
    solver = "liblinear" if y.max() == 1 else "saga"
    model = LogisticRegressionCV(
        Cs=np.geomspace(0.01, 10, 10), scoring="neg_log_loss", solver=solver, random_state=0, **l1
    ).fit(X, y)
    return model.coef_.any(axis=0), model.predict_proba


def abess(X, y):
    try:
        from abess import linear
    except ImportError as error:
        raise Skipped("It needs abess and boruta, from pip.") from error
    if y.max() == 1:
        model = linear.LogisticRegression().fit(X, y)
        return model.coef_ != 0, lambda new: _both(expit(new @ model.coef_ + model.intercept_))
    model = linear.MultinomialRegression().fit(X, y)
    return model.coef_.any(axis=1), lambda new: softmax(new @ model.coef_ + model.intercept_, 1)


def rfecv(X, y):
    step = 1 if X.shape[1] <= 100 else 0.02
    model = RFECV(LogisticRegression(max_iter=1000), step=step, scoring="roc_auc_ovr").fit(X, y)
    return model.support_, model.predict_proba


def boruta(X, y):
    try:
        from boruta import BorutaPy
    except ImportError as error:
        raise Skipped("It needs abess and boruta, from pip.") from error
    search = BorutaPy(RandomForestClassifier(max_depth=5), 100, max_iter=25, random_state=0)
    search.fit(X, y)
    columns = search.ranking_ <= max(2, search.ranking_.min())  # confirmed or tentative
    forest = RandomForestClassifier(200, random_state=0).fit(X[:, columns], y)
    return columns, lambda new: forest.predict_proba(new[:, columns])


def _both(second):
    return np.column_stack([1 - second, second])


PEERS = {"lasso": lasso, "abess": abess, "RFECV": rfecv, "Boruta": boruta}
