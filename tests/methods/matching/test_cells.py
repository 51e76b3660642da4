import numpy as np
import pandas as pd
import pytest

import causal_widgets as cw
from causal_widgets.errors import EstimationError
from causal_widgets.methods import CoarsenedMatching
from tests.methods.matching.plain import frame, study


def by_hand(df, keys):
    cells = df.groupby([*keys, "t"], dropna=False, observed=True).y.agg(["mean", "size"])
    cells = cells.unstack().dropna()
    return np.average(cells["mean"][1] - cells["mean"][0], weights=cells["size"][1])


def test_exact_matching_is_a_group_by_in_which_a_gap_is_a_value():
    df = frame(0, 500, discrete=True)
    df.loc[::9, "a"] = np.nan
    result = cw.estimate(study(df, covariates=["a", "site"]), "exact_matching", estimand="att")
    assert result.estimate == pytest.approx(by_hand(df, ["a", "site"]))
    assert result.balance().query("sample == 'after'")["smd"].abs().max() < 1e-12


def test_coarsening_cuts_equal_bins_and_spares_labels_and_exact_columns():
    df = frame(1, 2000).assign(b=lambda d: (d.b * 4).round())
    df.loc[::9, "a"] = np.nan
    method = CoarsenedMatching(bins=3, exact=["b"])
    result = cw.estimate(study(df, covariates=["a", "b", "site"]), method, estimand="att")
    assert result.estimate == pytest.approx(by_hand(df, [pd.cut(df.a, 3), "b", "site"]))
    assert result.details("bins")["variable"].tolist() == ["a"]


def test_a_value_on_an_edge_joins_the_bin_above_in_any_units():
    df = frame(2, 400, discrete=True)
    expected = by_hand(df, [df.a.clip(upper=0.5)])
    for scale in (1, 0.1, 0.7, 1e9):
        scaled = study(df.assign(a=(df.a + 3) * scale), covariates=["a"])
        result = cw.estimate(scaled, CoarsenedMatching(bins=4), estimand="att")
        assert result.estimate == pytest.approx(expected)


def test_the_default_bins_follow_sturges():
    result = cw.estimate(study(frame(3, 1000)), "coarsened_matching")
    assert result.details("bins")["bins"].tolist() == [11, 11]


@pytest.mark.parametrize("name", ["exact_matching", "coarsened_matching"])
def test_many_continuous_covariates_fail_with_the_counts(name):
    df = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 40))).assign(t=[0, 1] * 150)
    with pytest.raises(EstimationError, match=r"0 treated rows and 0 controls .* 300 cells"):
        cw.estimate(study(df, covariates=range(1, 40), outcome=0), name)
