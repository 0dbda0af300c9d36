import numpy as np

import heartjax as hj
from heartjax.evaluation import nested
from heartjax.evaluation.outer_splits import OuterSplits

ROWS, PROBES = 100, 10


def test_the_outer_rows_change_neither_the_family_nor_the_size_nor_the_calibration(monkeypatch):
    """The first fold tests on the first half. Its probes stay, and its other rows are rewritten."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 4))
    y = (X[:, 0] + 0.5 * rng.normal(size=ROWS) > 0).astype(int)
    first, second = np.split(np.arange(ROWS), 2)
    other_X, other_y, rewritten = X.copy(), y.copy(), first[PROBES:]
    other_X[rewritten] = 50 * rng.normal(size=(len(rewritten), 4))
    other_y[rewritten] = other_X[rewritten, 1] * other_X[rewritten, 2] > 0

    folds = [(second, first), (first, second)]
    fixed = OuterSplits(folds, 2, np.arange(ROWS), np.ones(2, bool), [])
    monkeypatch.setattr(nested, "outer_splits", lambda *_: fixed)
    before, after = (
        hj.assess(hj.FeatureSelector("auto", cv=2), *table, classifiers=False)
        for table in ((X, y), (other_X, other_y))
    )

    assert after.families[0] == before.families[0]
    assert after.masks[0].tolist() == before.masks[0].tolist()
    assert after.search_scores[0] == before.search_scores[0]
    np.testing.assert_array_equal(
        after.untouched.probabilities[:PROBES], before.untouched.probabilities[:PROBES]
    )
    # The second fold trains on the rewritten rows, which shows that they could change a choice.
    assert after.masks[1].tolist() != before.masks[1].tolist()
