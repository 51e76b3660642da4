import numpy as np
import pytest

import causal_widgets as cw

POOLED = cw.methods.Regression(pooled=True)


def study(df, **changes):
    arguments = {"treatment": "t", "outcome": "y", "covariates": ["x1", "x2", "x3"]}
    return cw.Study(df, **arguments | changes)


def test_it_is_least_squares_with_whites_error_and_its_weights_repeat_it():
    df = cw.datasets.simulate(300, seed=1)
    x = np.column_stack([df.t, np.ones(300), df.x1, df.x2, df.x3])
    projection = np.linalg.pinv(x)
    errors = df.y - x @ projection @ df.y
    result = cw.estimate(study(df), POOLED, estimand="att")
    assert result.estimate == pytest.approx(projection[0] @ df.y)
    assert result.std_error == pytest.approx(np.linalg.norm(projection[0] * errors))
    assert result.means()["estimate"][1] == pytest.approx(df.y[df.t == 1].mean())
    assert "same effect for everyone" in repr(result)

    weights = cw.estimate(study(df, outcome=None), POOLED).weights()
    control, treated = (np.average(df.y, weights=weights * (df.t == arm)) for arm in (0, 1))
    assert treated - control == pytest.approx(result.estimate)


def test_too_few_rows_are_refused():
    df = cw.datasets.simulate(5, seed=1).assign(t=[0, 1, 0, 1, 1])
    with pytest.raises(cw.CausalError, match=r"fewer covariates|separation"):
        cw.estimate(study(df), POOLED)
