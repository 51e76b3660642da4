import pytest

import causal_widgets as cw


def test_nhefs_keeps_the_rows_that_lack_an_outcome():
    df = cw.datasets.nhefs()
    assert (len(df), df.wt82_71.isna().sum(), df.qsmk.sum()) == (1629, 63, 428)
    assert sorted(df.education.unique()) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("controls", "rows", "gap"), [("experimental", 445, 1794.34), ("cps", 16177, -8497.52)]
)
def test_lalonde_has_the_published_differences(controls, rows, gap):
    df = cw.datasets.lalonde(controls)
    assert len(df) == rows and df.index.is_unique
    assert df.groupby("treat").re78.mean().diff()[1] == pytest.approx(gap, abs=0.01)


@pytest.mark.parametrize("binary", [False, True])
def test_a_randomised_simulation_shows_its_true_effect(binary):
    df = cw.datasets.simulate(200_000, confounding=0, binary=binary)
    assert df.groupby("t").y.mean().diff()[1] == pytest.approx(df.true_effect.mean(), rel=0.03)
