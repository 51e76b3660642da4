"""Entropy balancing and CBPS balance exactly, or refuse."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import causal_widgets as cw
from tests import reference

both = pytest.mark.parametrize("name", ["entropy_balancing", "cbps"])


def study(df, covariates=("x1", "x2", "x3"), **changes):
    return cw.Study(df, treatment="t", outcome="y", covariates=covariates, **changes)


def largest_gap(result):
    return result.balance().query("sample == 'after'")["smd"].abs().max()


@pytest.fixture
def df():
    return cw.datasets.simulate(500, seed=1)


def test_entropy_weights_give_each_arm_the_weighted_samples_means(df):
    df["s"] = 1 + (df.x1 > 0) * 3.0
    design = study(df, terms=["I(x1**2)"], sampling_weights="s")
    weights = cw.estimate(design, "entropy_balancing").weights()
    columns = np.column_stack([df.x1, df.x2, df.x3, df.x1**2])
    for arm in (df.t == 0, df.t == 1):
        found = np.average(columns[arm], axis=0, weights=weights[arm])
        assert found == pytest.approx(np.average(columns, axis=0, weights=df.s), abs=1e-8)


@pytest.mark.parametrize("estimand", ["ate", "att", "atc", "ato"])
def test_cbps_weights_are_those_of_its_scores_and_balance(df, estimand):
    result = cw.estimate(study(df), "cbps", estimand=estimand)
    e = result.propensity()
    tilt = {"ate": 1, "att": e, "atc": 1 - e, "ato": e * (1 - e)}[estimand]
    assert result.weights().tolist() == pytest.approx((tilt / e.where(df.t == 1, 1 - e)).tolist())
    assert largest_gap(result) < 1e-7


@both
@pytest.mark.parametrize("rows", [3, 200], ids=["rare", "commonest"])
def test_a_level_that_only_controls_have_gets_no_weight(df, name, rows):
    df["region"] = np.where(df.index % 3, "north", "south")
    df.loc[df.index[df.t == 0][:rows], "region"] = "island"
    covariates = ["x1", "x2", "region"]
    result = cw.estimate(study(df, covariates), name, estimand="att")
    without = cw.estimate(study(df[df.region != "island"], covariates), name, estimand="att")
    assert result.weights()[df.region == "island"].max() < 1e-8
    assert result.estimate == pytest.approx(without.estimate, rel=1e-7)
    assert result.std_error == pytest.approx(without.std_error, rel=1e-5)


@both
@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_a_level_that_only_the_target_has_is_named(df, name, estimand):
    df["region"] = np.where(df.index % 3, "north", "south")
    df.loc[df.index[df.t == 1][:4], "region"] = "island"
    with pytest.raises(cw.CausalError, match="still miss on 'region = island'"):
        cw.estimate(study(df, ["x1", "x2", "region"]), name, estimand=estimand)


def test_an_unreachable_target_names_covariates_and_the_estimand_that_works():
    with pytest.raises(cw.CausalError, match=r"arm treat = 1 .*'re75' \(by .*estimand='att'"):
        cw.estimate(reference.study("nsw_cps"), "entropy_balancing", estimand="ate")


@both
def test_it_refuses_exactly_when_a_linear_programme_finds_no_weights(name):
    outcomes = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        t = np.repeat([0, 1], [25, 60])
        x = rng.standard_normal((85, 3)) + rng.uniform(0.3, 1.1) * t[:, None]
        df = pd.DataFrame(x, columns=["x1", "x2", "x3"]).assign(t=t, y=rng.standard_normal(85))
        design = np.column_stack([np.ones(85), x])
        feasible = linprog(np.zeros(25), A_eq=design[:25].T, b_eq=design[25:].mean(axis=0)).success
        outcomes.append(feasible)
        if feasible:
            assert largest_gap(cw.estimate(study(df), name, estimand="att")) < 1e-7
        else:
            with pytest.raises(cw.CausalError):
                cw.estimate(study(df), name, estimand="att")
    assert 8 < sum(outcomes) < 32


@both
def test_a_wild_value_and_a_rare_treatment_still_balance(name):
    df = cw.datasets.simulate(20_000, seed=2)
    df = df[(df.t == 0) | (df.index % 200 == 0)].assign(x2=lambda d: np.exp(2 * d.x2))
    for estimand in ("att", "ate"):
        df.loc[df.index[df.t == 1][0], "x2"] = df.x2.max()
        assert largest_gap(cw.estimate(study(df), name, estimand=estimand)) < 1e-6


@both
def test_no_covariates_give_the_plain_difference(df, name):
    difference = df.y[df.t == 1].mean() - df.y[df.t == 0].mean()
    assert cw.estimate(study(df, []), name).estimate == pytest.approx(difference)


@both
def test_a_subgroup_whose_design_lacks_full_rank_is_fitted_alone(df, name):
    table = cw.estimate(study(df), name).subgroups("x3")
    alone = [cw.estimate(study(df[df.x3 == v], ["x1", "x2"]), name) for v in (0, 1)]
    assert table["estimate"].tolist() == pytest.approx([r.estimate for r in alone])
    assert table["std_error"].tolist() == pytest.approx([r.std_error for r in alone])
