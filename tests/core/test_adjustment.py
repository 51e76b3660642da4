import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causal_widgets as cw

GRAPH = "age -> {t y}; i -> t -> m -> y; p -> y; {t y} -> c -> d; m -> trace; t -> side"


@pytest.fixture(scope="module")
def df():
    """The effect is 2."""
    rng = np.random.default_rng(0)
    age, i, p, *noise = rng.standard_normal((9, 2000))
    t = rng.binomial(1, expit(age + i))
    m = t + noise[0]
    y = 2 * m + 2 * age + p + noise[1]
    c = t + y + noise[2]
    later = {"c": c, "d": c + noise[3], "trace": m + noise[4], "side": t + noise[5]}
    return pd.DataFrame({"p": p, "age": age, "i": i, "t": t, "m": m, "y": y, **later})


def study(df, dag=GRAPH, **changes):
    return cw.Study(df, **{"treatment": "t", "outcome": "y", "dag": dag} | changes)


@pytest.mark.parametrize("dag", [GRAPH, cw.DAG(GRAPH)], ids=["text", "DAG"])
def test_chooses_the_confounder_and_the_outcomes_cause_but_no_instrument(df, dag):
    with warnings.catch_warnings(action="error"):
        result = cw.estimate(study(df, dag))
    assert result.study.covariates == ("p", "age")
    assert result.estimate == pytest.approx(2, abs=3 * result.std_error)
    assert result.checks().set_index("check")["status"]["graph"] == "ok"
    scope = {"df": df}
    exec(result.code(), scope)
    assert scope["result"].study.dag == dag and scope["result"].estimate == result.estimate


@pytest.mark.parametrize(
    "covariates, words",
    [
        (["age", "m"], "'m' is a mediator"),
        (["age", "c"], "'c' is a collider: adjusting for it opens the path t -> c <- y"),
        (["age", "d"], "'d' is an effect of the collider 'c'"),
        (["age", "trace"], "'trace' is an effect .* of the mediator 'm'"),
        (["p"], "path t <- age -> y is left open.* 'age' and 'p' would do"),
    ],
)
def test_names_what_is_wrong_with_the_covariates_given(df, covariates, words):
    with pytest.warns(cw.CausalWarning, match=words):
        asked = study(df, covariates=covariates)
    with pytest.warns(cw.CausalWarning, match=words):
        result = cw.estimate(asked)
    assert asked.covariates == tuple(covariates)
    assert abs(result.estimate - 2) > 3 * result.std_error


def test_names_a_collider_that_comes_before_the_treatment(df):
    with pytest.warns(cw.CausalWarning, match="'age' is a collider.* t <- a -> age <- b -> y"):
        study(df, "{a b} [hidden] -> age; a -> t -> y <- b", covariates=["age"])


def test_a_harmless_effect_of_the_treatment_is_only_noted(df):
    with warnings.catch_warnings(action="error"):
        checks = cw.estimate(study(df, covariates=["age", "side"])).checks()
    assert checks.query("check == 'graph'")["status"].tolist() == ["ok", "warn"]


def test_says_when_no_set_works(df):
    dag = "u [hidden] -> {t -> y}"
    with pytest.raises(cw.CausalError, match=r"No set .* t <- u -> y\. Measure 'u'"):
        study(df, dag)
    with pytest.warns(cw.CausalWarning, match="No set"):
        study(df, dag, covariates=["age"])


def test_points_to_the_front_door(df):
    words = r"No set .* front door .*mediators=\['m'\]"
    with pytest.warns(cw.CausalWarning, match=words):
        asked = study(df, "t <-> y; t -> m -> y; age -> {t m y}")
    assert asked.covariates == ("age",)
    with pytest.warns(cw.CausalWarning, match=words):
        cw.estimate(asked, "aipw")


@pytest.mark.parametrize(
    "dag, words",
    [("t -> y", "lacks 'age'"), ("age [hidden] -> {t -> y}", "'age', which the graph marks")],
)
def test_warns_of_a_covariate_that_the_graph_does_not_have_as_a_column(df, dag, words):
    with pytest.warns(cw.CausalWarning, match=words):
        study(df, dag, covariates=["age"])


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"dag": "agee -> {t -> y}"}, r"Did you mean 'age'\?.* agee \[hidden\]"),
        ({"dag": "age -> y"}, "no node 't'"),
        ({"dag": [("t", "y")]}, r"cw\.DAG\(pairs\)"),
        ({"outcome": None}, "without an outcome"),
    ],
)
def test_refuses_a_graph_that_does_not_fit(df, changes, words):
    with pytest.raises(cw.CausalError, match=words):
        study(df, **changes)


def test_without_an_outcome_the_covariates_are_reported_as_unchecked(df):
    checks = cw.estimate(study(df, outcome=None, covariates=["age"])).checks()
    assert "not checked" in checks.set_index("check")["finding"]["graph"]


@pytest.mark.parametrize("names", [[0, 1, 2], ["0", "1", "2"]])
@pytest.mark.parametrize("dag", ["0 -> {1 -> 2}", '"0" -> {"1" -> "2"}'])
def test_numbers_name_columns_of_either_type(df, names, dag):
    frame = df[["age", "t", "y"]].set_axis(names, axis=1)
    assert study(frame, dag, treatment=names[1], outcome=names[2]).covariates == (names[0],)
