"""Columns as people really have them give the clean answer, or a message with the cause."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import causal_widgets as cw


def findings(study, method="aipw", **arguments):
    return " ".join(cw.estimate(study, method, **arguments).checks()["finding"])


@pytest.mark.parametrize(
    ("control", "treated"),
    [
        (False, True),
        (0.0, 1.0),
        ("no", "yes"),
        ("Control", "Treated"),
        ("0", "1"),
        ("N", "Y"),
        ("FALSE", "TRUE"),
    ],
)
def test_usual_treatment_labels_are_recognised_and_shown(df, make, answer, control, treated):
    labelled = df.assign(t=df.t.map({0: control, 1: treated}))
    assert answer(labelled) == answer(df)
    assert cw.estimate(make(labelled)).effects()["treatment_level"][0] == treated


def test_other_labels_are_never_guessed(df, answer):
    labelled = df.assign(t=df.t.map({0: "b", 1: "a"}))
    with pytest.raises(cw.CausalError, match="treated='a' or treated='b'"):
        answer(labelled)
    with pytest.raises(cw.CausalError, match="treated=1 or treated=2"):
        answer(df.assign(t=df.t + 1))
    assert answer(labelled, treated="a") == answer(labelled, control=" B") == answer(df)


def test_a_third_arm_is_left_out_and_counted(df, make, answer):
    three = pd.concat([df, df.head(50).assign(t=2)])
    with pytest.raises(cw.CausalError, match=r"3 values.*2 \(50 rows\).*treated= and control="):
        make(three, treated=1)
    assert answer(three, treated=1, control=0) == answer(df)
    assert make(three, treated=1, control=0).flow().values.tolist()[1] == [
        "Other treatment levels",
        50,
        600,
    ]


def test_one_level_or_an_absent_label_lists_the_levels(df, make):
    with pytest.raises(cw.CausalError, match=r"only 1 \(600 rows\)"):
        make(df.assign(t=1))
    with pytest.raises(
        cw.CausalError, match=r"treated='yes' is not a value of 't'.* 0 \(\d+ rows\)"
    ):
        make(df, treated="yes")


def test_labels_that_differ_by_case_or_spaces_are_merged(df, make, answer):
    messy = df.assign(t=df.t.map({0: "no", 1: "yes"}))
    messy.loc[::4, "region"] = messy.region[::4].str.upper() + " "
    messy.loc[::5, "t"] = " " + messy.t[::5].str.title()
    assert answer(messy) == answer(df)
    assert "'North' = 'NORTH '" in findings(make(messy))


@pytest.mark.parametrize("column", ["t", "y"])
def test_rows_without_treatment_or_outcome_are_dropped_with_a_warning(df, make, answer, column):
    gappy = df.assign(**{column: df[column].mask(df.index < 7)})
    with pytest.warns(cw.CausalWarning, match=f"'{column}' is missing in 7 of 600 rows"):
        assert cw.estimate(make(gappy)).effects()["n"][0] == 593
    assert answer(gappy) == approx(answer(df.iloc[7:]))


def test_empty_rows_are_counted_without_a_warning(df, make, answer, recwarn):
    padded = df.reindex([-1, *df.index, 900, 901])
    assert make(padded).flow().values.tolist()[1:] == [["Wholly empty rows", 3, 600]]
    assert not recwarn.list
    assert answer(padded) == approx(answer(df))


def test_missing_covariates_follow_the_rule(df, make, answer):
    gappy = df.assign(x1=df.x1.mask(df.index % 9 == 0), region=df.region.mask(df.index % 7 == 0))
    by_hand = gappy.assign(
        gap=gappy.x1.isna(), x1=gappy.x1.fillna(0), region=gappy.region.fillna("gap")
    )
    assert answer(gappy) == approx(answer(by_hand, covariates=["x1", "gap", "x2", "x3", "region"]))
    assert answer(gappy, missing="drop") == approx(answer(gappy.dropna()))
    assert make(gappy, missing="drop").flow()["remaining"].iloc[-1] == len(gappy.dropna())
    with pytest.raises(cw.CausalError, match=r"'x1' \(67 rows\) and 'region' \(86 rows\)"):
        make(gappy, missing="error")


@pytest.mark.parametrize("rule", ["indicator", "drop"])
def test_a_dash_among_labels_is_missing_unless_there_is_a_plus(df, make, answer, rule):
    gaps = df.index % 7 == 0
    expected = answer(df.assign(region=df.region.mask(gaps)), missing=rule)
    assert answer(df.assign(region=df.region.mask(gaps, "-")), missing=rule) == expected
    signs = df.assign(region=np.where(gaps, "-", "+"))
    assert make(signs, missing=rule).flow()["remaining"].iloc[-1] == 600


@pytest.mark.parametrize(
    ("spell", "advice"),
    [
        (lambda v: f"{v:.2f}".replace(".", ","), 'decimal=","'),
        (lambda v: f"${abs(v) * 1e4:,.0f}", "pd.to_numeric"),
        (lambda v: f"{v * 1e4:,.2f}", 'thousands=","'),
        (lambda v: f"{v:.0%}", "pd.to_numeric"),
        (lambda v: f"{v:.2f} kg", "Remove the unit"),
        (lambda v: str(round(v)), "pd.to_numeric"),
        (lambda v: "-" if v > 1 else v, r"na_values=\['-'\]"),
        (lambda v: "unknown" if v > -0.5 else f"{v:.3f}", r"na_values=\['unknown'\]"),
    ],
)
@pytest.mark.parametrize("column", ["x1", "y"])
def test_numbers_stored_as_text_are_refused_with_the_fix(df, make, column, spell, advice):
    with pytest.raises(cw.CausalError, match=f"'{column}' holds numbers stored as text.*{advice}"):
        make(df.assign(**{column: df.x1.map(spell)}))


def test_digits_can_be_declared_labels(df, answer):
    coded = df.assign(region=df.region.map({"North": "01", "South": "02", "West": "03"}))
    assert answer(coded, categorical=["region"]) == answer(df)
    assert answer(coded.astype({"region": "category"})) == answer(df)


def test_a_yes_no_outcome_is_binary(df, answer):
    assert answer(df.assign(y=np.where(df.y > 1, "Yes", "No"))) == answer(df.assign(y=df.y > 1))
    with pytest.raises(cw.CausalError, match="must hold numbers or yes and no"):
        answer(df.assign(y=np.where(df.y > 1, "alive", "dead")))


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype(object),
        lambda d: d.astype({"x3": "boolean", "t": "category", "region": "category"}),
        lambda d: d.assign(x1=d.x1.map(lambda v: None if pd.isna(v) else Decimal(v))),
        lambda d: d.assign(region=pd.Categorical(d.region, ["West", "Unused", "South", "North"])),
        lambda d: d.astype({"x2": pd.SparseDtype(float, 0)}),
        pl.from_pandas,
        lambda d: pl.from_pandas(d).with_columns(
            pl.col("region").cast(pl.Categorical), pl.col("x3").cast(pl.Boolean)
        ),
        pa.Table.from_pandas,
    ],
)
def test_every_container_and_type_gives_the_same_answer(df, answer, convert):
    df = df.assign(x1=df.x1.mask(df.index % 9 == 0), x3=df.x3.mask(df.index % 11 == 0))
    df["region"] = df.region.mask(df.index % 7 == 0)
    assert answer(convert(df)) == answer(df)


def test_narrow_integers_do_not_overflow_in_terms(df, answer):
    df["x1"] = (df.x1 * 20 + 60).round().clip(0, 127)
    by_hand = answer(df.assign(square=df.x1**2), covariates=["x1", "square"])
    assert answer(df.astype({"x1": "int8"}), covariates=["x1"], terms=["I(x1**2)"]) == approx(
        by_hand
    )


@pytest.mark.parametrize("column", ["x1", "y"])
def test_infinite_values_are_counted(df, make, column):
    df.loc[[3, 4], column] = [np.inf, -np.inf]
    with pytest.raises(cw.CausalError, match=f"'{column}' is infinite in 2 rows"):
        make(df)


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: pd.to_timedelta(days, unit="D"),
        lambda days: pd.to_datetime(days, unit="D"),
        lambda days: pd.to_datetime(days, unit="D", utc=True).dt.tz_convert("Asia/Tokyo"),
        lambda days: pd.to_datetime(days, unit="D").dt.date,
        lambda days: pd.to_datetime(days, unit="D").dt.to_period("D"),
        lambda days: pd.to_datetime(days, unit="D").astype("timestamp[us][pyarrow]"),
    ],
)
def test_dates_and_durations_count_in_days(df, answer, convert):
    days = (df.x1 * 300 + 18000).round().mask(df.index == 5)
    assert answer(df.assign(x1=convert(days))) == approx(answer(df.assign(x1=days)))


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y %H:%M", "%b %d, %Y"])
def test_dates_stored_as_text_are_refused(df, make, layout):
    dates = pd.to_datetime(df.index % 30 + 18000, unit="D").strftime(layout)
    with pytest.raises(cw.CausalError, match=r"'x1' holds dates stored as text.*pd.to_datetime"):
        make(df.assign(x1=dates))


@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, 1j, b"x"])
def test_values_that_are_no_covariate_are_refused_by_name(df, make, value):
    with pytest.raises(cw.CausalError, match="'x1' holds values that are not"):
        make(df.assign(x1=[value] * len(df)))


def test_free_text_is_refused_before_it_is_encoded(df, make):
    with pytest.raises(cw.CausalError, match=r"'region' has 600 different values.*free text"):
        make(df.assign(region=[f"note number {i}" for i in df.index]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", np.arange(600)),
        ("account", 10**9 + 37 * np.arange(600)),
        ("code", np.random.default_rng(0).integers(10**8, 10**9, 600)),
        ("customer_id", np.random.default_rng(0).integers(0, 5000, 600)),
    ],
)
def test_an_id_among_the_covariates_is_named(df, make, name, values):
    with pytest.warns(cw.CausalWarning, match=f"'{name}' looks like an ID"):
        make(df.assign(**{name: values}), covariates=["x1", name])


def test_a_unique_income_is_no_id(df, make, recwarn):
    income = np.exp(11 + df.x1).round()
    make(df.assign(income=income, paid=income + 1), covariates=["income", "paid"])
    assert income.nunique() > 595 and not recwarn.list


def test_redundant_covariates_are_left_out_with_a_note(df, make, answer):
    extra = df.assign(same=df.x1, one=1, total=df.x1 + 2 * df.x2, zone=df.region, none=np.nan)
    covariates = ["x1", "x2", "x3", "region", "same", "one", "total", "zone", "none"]
    assert answer(extra, covariates=covariates) == approx(answer(df))
    result = cw.estimate(make(extra, covariates=covariates))
    assert "'same', 'one', 'total', 'zone = " in " ".join(result.checks()["finding"])
    assert np.isfinite(result.balance()[["mean_treated", "smd"]]).all(axis=None)


def test_columns_that_are_not_in_use_are_ignored(df, answer):
    junk = df.assign(notes=[[i] for i in df.index], propensity=0.99, weights=np.inf, gap=np.nan)
    assert answer(junk) == answer(df)


@pytest.mark.parametrize("name", ["t", "y"])
def test_treatment_or_outcome_cannot_be_covariates(df, make, name):
    with pytest.raises(cw.CausalError, match=f"'{name}' is the .* cannot be a covariate"):
        make(df, covariates=["x1", name])
    with pytest.raises(cw.CausalError, match="treatment or the outcome"):
        make(df, terms=[f"x1:{name}"])


def test_names_are_checked(df, make):
    with pytest.raises(cw.CausalError, match=r"no column 'regoin'\. Did you mean 'region'"):
        make(df, covariates=["regoin"])
    with pytest.raises(cw.CausalError, match="2 columns named 'x1'"):
        make(pd.concat([df, df.x1], axis=1))
    with pytest.raises(cw.CausalError, match=r"stray spaces.*str.strip"):
        make(df.rename(columns={"x1": "x1 "}))


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("x1**2", r"write 'I\(x1\*\*2\)'"),
        ("I(x9**2)", "'x9', which is not a column"),
        ("np.log(x1)", "undefined in"),
        ("I(x1 +", "cannot be computed"),
        ("y ~ x1", "whole formula"),
    ],
)
def test_bad_terms_say_what_is_wrong(df, make, term, message):
    with pytest.raises(cw.CausalError, match=message):
        make(df, terms=[term])


def test_terms_can_cross_labels_and_use_awkward_names(df, answer):
    crossed = df.assign(
        a=df.x1 * (df.region == "North"), b=df.x1 * (df.region == "South"), c=np.exp(df.x4)
    )
    expected = answer(crossed, covariates=["x1", "region", "a", "b", "c"])
    renamed = df.rename(columns={"x1": "blood pressure"})
    terms = ["`blood pressure`:region", "np.exp(x4)"]
    assert answer(renamed, covariates=["blood pressure", "region"], terms=terms) == approx(expected)


def test_columns_past_the_number_of_rows_are_not_called_redundant(make):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.standard_normal((150, 200)))
    wide["t"] = wide[199] + rng.logistic(size=150) > 0
    wide["y"] = 3 * wide[199] + 0.1 * rng.standard_normal(150)
    result = cw.estimate(make(wide, covariates=range(200)), "t_learner")
    assert abs(result.estimate) < 1 < cw.estimate(result.study, "unadjusted").estimate
