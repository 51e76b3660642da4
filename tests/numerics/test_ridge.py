import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from causal_widgets.numerics.ridge import cross_fit_ridge, fit_ridge


def test_it_is_scikit_learns_leave_one_out_ridge():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 25))
    y = x @ rng.normal(0, 0.2, 25) + rng.normal(size=60)
    peer = RidgeCV(np.geomspace(1e-4, 1e3, 15) * 60 * x.var(axis=0).mean()).fit(x, y)
    assert fit_ridge(x, y, np.ones(60))(x) == pytest.approx(peer.predict(x))


def test_a_rows_prediction_ignores_its_own_outcome():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    before = cross_fit_ridge(x, y, np.ones(50))[1]
    y[7] += 100
    after = cross_fit_ridge(x, y, np.ones(50))[1]
    assert after[7] == before[7] and after[8] != before[8]
