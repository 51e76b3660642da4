import numpy as np
import pytest
from sklearn.linear_model import Lasso

from causal_widgets.numerics.lasso import minimise_l1


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_coordinate_descents_solution_with_exact_zeros(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((100, 30)) + rng.standard_normal((100, 1))
    y = x[:, :4] @ [1, -1, 0.5, 0.1] + rng.standard_normal(100)

    def smooth(beta):
        error = x @ beta - y
        return error @ error / 200, error @ x / 100

    found = minimise_l1(smooth, rng.standard_normal(30), np.full(30, 0.1))
    expected = Lasso(0.1, fit_intercept=False, tol=1e-12, max_iter=10_000).fit(x, y).coef_
    assert found == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(found == 0, expected == 0)
