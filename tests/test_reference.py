"""Every method against R's answers."""

import pandas as pd
import pytest

import causal_widgets as cw
from causal_widgets.methods.registry import METHODS
from tests import reference

CASES = [case for case in reference.CASES.values() if case["method"] in METHODS]
TABLES = [
    table
    for table in reference.ESTIMATES["balance"]
    if table["case"] is None or reference.CASES[table["case"]]["method"] in METHODS
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_estimate_is_rs(case):
    if case.get("refuse"):
        with pytest.raises(cw.CausalError):
            reference.result(case)
        return
    result = reference.result(case)
    got = result.effects(case["scale"]).iloc[0]
    agreed = [case[name] for name in ("estimate", "estimate_alt") if name in case]
    assert any(
        abs(got["estimate"] - value) <= case["rtol"] * abs(value) + case.get("atol", 0)
        for value in agreed
    ), (got["estimate"], agreed)

    # WeightIt takes entropy balancing's target means as fixed; the alternative does not.
    error = case["std_error_alt" if case["method"] == "entropy_balancing" else "std_error"]
    if error is not None:
        # R takes the within-arm variances from raw outcomes, and we from the residuals.
        slack = 0.15 if case["options"].get("bias_correction") else 0
        assert got["std_error"] == pytest.approx(error, rel=max(case["se_rtol"], slack))

    if "n_pairs" in case:
        assert len(result.matches()) == case["n_pairs"]
    if "total_distance" in case:
        assert result.matches()["distance"].sum() == pytest.approx(case["total_distance"], rel=1e-6)
    if "n_matched_treated" in case:
        arm = reference.frame(case["dataset"])[result.study.treatment][result.weights() > 0]
        assert (arm.sum(), (1 - arm).sum()) == (
            case["n_matched_treated"],
            case["n_matched_control"],
        )


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table["case"] or table["dataset"])
def test_balance_is_cobalts(table):
    if table["case"]:
        result, stage = reference.result(reference.CASES[table["case"]]), "after"
    else:
        result, stage = cw.estimate(reference.study(table["dataset"]), "unadjusted"), "before"
    got = result.balance(ks=True).groupby("sample").get_group(stage)
    expected = pd.DataFrame(table["rows"])
    assert list(zip(got["variable"], got["level"], strict=True)) == [
        (row["variable"], row["level"]) for row in table["rows"]
    ]
    for column in ("mean_treated", "mean_control", "smd", "variance_ratio", "ks"):
        assert got[column].tolist() == pytest.approx(
            expected[column].astype(float).tolist(), rel=1e-5, abs=1e-6, nan_ok=True
        ), column
    weights = result.weights()
    by_arm = weights.groupby(reference.frame(table["dataset"])[result.study.treatment])
    sizes = by_arm.apply(lambda w: w.sum() ** 2 / (w**2).sum())
    assert sizes.tolist() == pytest.approx([table["ess_control"], table["ess_treated"]], rel=1e-5)


def test_the_textbook_model_from_the_example_data():
    squares = [f"I({name}**2)" for name in ("age", "smokeintensity", "smokeyrs", "wt71")]
    about = reference.ESTIMATES["datasets"]["nhefs_main"]
    with pytest.warns(cw.CausalWarning, match="'wt82_71' is missing in 63 of 1,629 rows"):
        study = cw.Study(
            cw.datasets.nhefs(),
            treatment="qsmk",
            outcome="wt82_71",
            covariates=about["covariates"],
            categorical=about["categorical"],
            terms=squares,
        )
    result = cw.estimate(study, "ipw")
    assert (round(result.estimate, 4), round(result.std_error, 3)) == (3.4405, 0.487)
