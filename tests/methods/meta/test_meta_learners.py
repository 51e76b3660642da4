"""The meta-learners against their definitions, and against effects that are known."""

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import causal_widgets as cw
from causal_widgets.methods import DRLearner, RLearner, SLearner, TLearner, XLearner

X = ["x1", "x2", "x3", "x4", "x5"]
GLMS = {"outcome_model": "glm", "propensity_model": "glm"}
every_learner = pytest.mark.parametrize("kind", [SLearner, TLearner, XLearner, RLearner, DRLearner])


def fit(df, method, **changes):
    study = cw.Study(df, **{"treatment": "t", "outcome": "y", "covariates": X} | changes)
    return cw.estimate(study, method)


def linear(kind):
    return kind(**GLMS, **({} if kind in (SLearner, TLearner) else {"effect_model": "glm"}))


@every_learner
def test_finds_the_effects_of_own_and_new_rows(kind):
    df, new = cw.datasets.simulate(1500), cw.datasets.simulate(500, seed=1)
    result = cloudpickle.loads(cloudpickle.dumps(fit(df, kind())))
    for rows, found in ((df, result.unit_effects()), (new, result.unit_effects(new[X]))):
        assert np.sqrt(np.mean((found["effect"] - rows.true_effect) ** 2)) < 0.3


@every_learner
def test_an_outcome_never_reaches_its_own_rows_effect(kind):
    df = cw.datasets.simulate(200)
    moved = df.assign(y=df.y + 50 * (df.index == 7))
    change = fit(moved, linear(kind)).unit_effects() - fit(df, linear(kind)).unit_effects()
    assert change["effect"][7] == 0
    assert (change["effect"] != 0).mean() == pytest.approx(0.8)  # all the other folds


@pytest.mark.parametrize("kind", [TLearner, XLearner])
def test_linear_models_give_the_difference_of_two_weighted_regressions(kind):
    df = cw.datasets.simulate(300).assign(s=lambda d: np.exp(d.x4))
    df["y"] += df.t * df.x4**2
    control, treated = (
        LinearRegression().fit(arm[X], arm.y, arm.s).predict(df[X]) for _, arm in df.groupby("t")
    )
    found = fit(df, linear(kind), sampling_weights="s").unit_effects(df)
    assert found["effect"].to_numpy() == pytest.approx(treated - control)


def test_a_linear_s_learner_gives_the_treatments_coefficient():
    df = cw.datasets.simulate(300)
    coefficient = LinearRegression().fit(df[["t", *X]], df.y).coef_[0]
    found = fit(df, linear(SLearner)).unit_effects(df)
    assert found["effect"].to_numpy() == pytest.approx(coefficient)


@pytest.mark.parametrize("kind", [RLearner, DRLearner])
def test_a_right_propensity_makes_up_for_a_wrong_outcome_model(kind):
    df = cw.datasets.simulate(40_000, confounding=0.7)
    df["y"] += df.x1**2

    def error(method):
        return np.sqrt(np.mean((fit(df, method).unit_effects()["effect"] - df.true_effect) ** 2))

    models = {"propensity_model": LogisticRegression(), "effect_model": LinearRegression()}
    assert error(kind(outcome_model="glm", **models)) < 0.15 < error(linear(TLearner))


def test_changes_in_risk_stay_in_range():
    df = cw.datasets.simulate(400, binary=True)
    far = df.assign(x1=100 * df.x1)
    assert fit(df, linear(DRLearner)).unit_effects(far)["effect"].abs().max() == 1


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (RLearner(effect_model=KNeighborsRegressor(), **GLMS), "effect_model=KN.* sample_weight"),
        (XLearner(effect_model=LogisticRegression(), **GLMS), "effect_model=Log.* a classifier"),
        (TLearner(propensity_model=LinearSVC()), "propensity_model=LinearSVC has no predict_proba"),
    ],
)
def test_names_what_a_model_lacks(method, message):
    with pytest.raises(cw.CausalError, match=message):
        fit(cw.datasets.simulate(200), method)


@every_learner
def test_ten_rows_in_an_arm_are_enough_and_nine_are_not(kind):
    df = cw.datasets.simulate(200, confounding=0)
    few = pd.concat([df[df.t == 0], df[df.t == 1].head(10)])
    assert np.isfinite(fit(few, kind()).unit_effects()["effect"]).all()
    with pytest.raises(cw.CausalError, match="t = 1 has 9 rows, too few to split"):
        fit(few.iloc[:-1], kind())


def test_new_rows_need_every_column_and_known_levels():
    df = cw.datasets.simulate(200).assign(x3=lambda d: d.x3.map({0: "north", 1: "south"}))
    result = fit(df, linear(XLearner))
    with pytest.raises(cw.CausalError, match="x2"):
        result.unit_effects(df.drop(columns="x2"))
    with pytest.raises(cw.CausalError, match="west"):
        result.unit_effects(df.assign(x3="west"))
