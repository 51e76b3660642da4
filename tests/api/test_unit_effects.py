"""New rows are encoded by the study's own rules."""

import numpy as np
import polars as pl
import pytest

import causal_widgets as cw

LINEAR = {"outcome_model": "glm", "propensity_model": "glm"}


@pytest.fixture
def result(df, make):
    df.loc[::9, "x2"] = np.nan
    return cw.estimate(make(df), cw.methods.TLearner(**LINEAR))


def test_new_rows_need_only_the_covariates_in_any_form(df, result):
    expected = result.unit_effects(df.head(20))["effect"].tolist()
    shuffled = df.head(20)[["region", "x3", "x2", "x1"]].assign(
        region=lambda d: d.region.str.upper()
    )
    assert result.unit_effects(shuffled)["effect"].tolist() == expected
    assert result.unit_effects(pl.from_pandas(shuffled))["effect"].tolist() == expected
    assert result.unit_effects(df.iloc[[4]])["effect"].tolist() == pytest.approx(expected[4:5])
    assert result.unit_effects(df.head(0)).empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.drop(columns="x1"), "no column 'x1'"),
        (lambda d: d.assign(region="Moon"), "'region' has levels that the study never saw: 'Moon'"),
        (lambda d: d.assign(x1=np.nan), "'x1' is missing in 600 new rows"),
        (lambda d: d.assign(x1=np.inf), "'x1' is infinite"),
        (lambda d: d.astype({"x1": str}), "'x1' holds numbers stored as text"),
        (lambda d: d.assign(x1="high"), "'x1' held numbers in the study"),
    ],
)
def test_unusable_new_rows_are_named(df, result, change, message):
    with pytest.raises(cw.CausalError, match=message):
        result.unit_effects(change(df))


def test_the_drop_rule_applies_to_new_rows_too(df, result):
    strict = cw.estimate(result.study.replace(missing="drop"), result.method)
    with pytest.warns(cw.CausalWarning, match="67 new rows"):
        assert strict.unit_effects(df).index.equals(df.dropna().index)
