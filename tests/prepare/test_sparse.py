import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

import heartjax as hj
from heartjax.fitness.predictor import Predictor
from heartjax.prepare import sparse as limits
from heartjax.prepare.preparation import as_frame

Y = np.arange(40) % 2
DENSE = np.random.default_rng(0).normal(size=(40, 5)).clip(0)


def sparse_frame(array):
    return pd.DataFrame(array).astype(pd.SparseDtype(float, 0.0))


def partly_sparse_frame(array):
    return pd.DataFrame(array).astype({2: pd.SparseDtype(float, 0.0)})


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.coo_array, sparse.dok_array, sparse_frame, partly_sparse_frame],
)
def test_a_sparse_table_gives_what_the_dense_one_does(convert):
    X = convert(DENSE)
    assert hj.Holdout(X, Y).digest == hj.Holdout(DENSE, Y).digest
    risks = (Predictor(GaussianNB()).fit(each, Y).predict_proba(each) for each in (X, DENSE))
    np.testing.assert_array_equal(*risks)


def test_a_table_too_large_to_make_dense_is_refused(monkeypatch):
    with pytest.raises(hj.InputError, match="1,000,000 rows and 1,000,000 columns"):
        as_frame(sparse.coo_array((10**6, 10**6)))
    monkeypatch.setattr(limits, "MOST_SPARSE_CELLS", 199)
    with pytest.raises(hj.InputError, match="up to 199 cells"):
        as_frame(sparse_frame(DENSE))
