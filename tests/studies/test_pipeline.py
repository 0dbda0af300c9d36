import numpy as np
import pytest
from numpy.testing import assert_allclose

import heartjax as hj
from heartjax.data.datasets import uci_codes
from heartjax.studies import haseena2022
from heartjax.studies.haseena2022_pipeline import KaiserPCA, pipeline


def test_kaiser_pca_projects_on_the_eigenvectors_above_one():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(50, 3)) @ rng.normal(size=(3, 8)) + rng.normal(size=(50, 8))) * range(
        1, 9
    )
    train, new = X[:40], X[40:]
    values, vectors = np.linalg.eigh(np.corrcoef(train.T))
    expected = (new - train.mean(axis=0)) / train.std(axis=0) @ vectors[:, values > 1][:, ::-1]
    found = KaiserPCA().fit(train).transform(new)
    assert 1 < expected.shape[1] < 8
    assert_allclose(found * np.sign(found[0]), expected * np.sign(expected[0]), atol=1e-9)


def test_kaiser_pca_keeps_a_single_column():
    X = np.arange(6.0)[:, None]
    assert KaiserPCA().fit_transform(X).shape == (6, 1)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_studys_nmf_converges_with_no_warning_to_hide(seed):
    variant = haseena2022._variants({"cleveland": uci_codes(hj.load("cleveland"))}, seed)["NMF"]
    for width in range(3, 14):
        variant.changes["extract"].fit(variant.data.X.iloc[:, :width])


def test_the_pipeline_predicts_new_patients():
    data = hj.load("cleveland")
    model = pipeline(population=6, iterations=4).fit(data.X[:220], data.y[:220])
    assert model.score(data.X[220:], data.y[220:]) > 0.65
    [shares] = model.predict_proba(data.X[-1:].assign(age=np.nan))
    assert_allclose(shares.sum(), 1)
