"""What holds for the pairs and the unmatched rows of every matching method."""

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import causal_widgets as cw
from causal_widgets.errors import EstimationError, LimitError, SpecificationError
from causal_widgets.methods import KernelMatching, NearestMatching, PairMatching
from tests.methods.matching import plain
from tests.methods.matching.plain import frame, study

ON_A_DISTANCE = ["nearest_matching", "pair_matching", "kernel_matching"]
NAMES = [*ON_A_DISTANCE, "exact_matching", "coarsened_matching"]


def random_method(rng):
    shared = {"caliper": rng.choice([0.05, 0.2, 1.0]), "exact": ["site"] * rng.integers(2)}
    distance = rng.choice(["propensity", "logit", "mahalanobis"])
    return [
        NearestMatching(distance=distance, neighbors=rng.integers(1, 5), **shared),
        PairMatching(distance=distance, algorithm="greedy", **shared),
        PairMatching(distance=distance, algorithm="optimal", **shared),
        KernelMatching(distance=rng.choice(["propensity", "logit"]), **shared),
    ][rng.integers(4)]


@pytest.mark.parametrize("seed", range(80))
def test_every_pair_meets_every_constraint_and_every_other_row_is_counted(seed):
    rng = np.random.default_rng(seed)
    df, method = frame(seed, rng.integers(60, 250), discrete=seed % 2), random_method(rng)
    estimand = rng.choice(method.supports.estimands)
    result = cw.estimate(study(df), method, estimand=estimand, seed=seed)
    one_to_one, pairs = isinstance(method, PairMatching), result.matches()
    gaps, allowed = plain.distances(
        df, method.distance, method.caliper, method.exact, within_arms=one_to_one
    )
    treated, control = pairs.treated_row.to_numpy(), pairs.control_row.to_numpy()
    assert (df.t[treated] == 1).all() and (df.t[control] == 0).all()
    assert allowed[treated, control].all()
    assert pairs["distance"].to_numpy() == pytest.approx(gaps[treated, control], abs=1e-10)
    assert not pairs.duplicated(["treated_row", "control_row"]).any()

    unmatched = (result.weights() == 0).to_numpy()
    assert set(df.index[~unmatched]) == {*treated, *control}
    possible = plain.seeks(df, estimand) & allowed & np.isfinite(gaps)
    assert not possible[unmatched][:, unmatched if one_to_one else slice(None)].any()
    assert not one_to_one or result.weights().sum() == 2 * len(pairs)
    removed = result.details("flow").set_index("step")["removed"]
    assert removed.get("Unmatched treated rows", 0) == (unmatched & (df.t == 1)).sum()
    assert removed.get("Unmatched control rows", 0) == (unmatched & (df.t == 0)).sum()
    lost = plain.seeks(df, estimand)[unmatched].any()
    assert result.effects()["population"][0] == ("matched" if lost else "all")
    finding = result.checks().set_index("check").loc["matching", "finding"]
    assert f"caliper of {method.caliper:g} standard deviations" in finding


@pytest.mark.parametrize("name", NAMES)
def test_the_pairs_add_up_to_the_weights_and_the_means(name):
    df = frame(0, 200, discrete=True)
    df.index = [f"row {i // 2}" for i in range(200)]
    for estimand in cw.methods.get(name).supports.estimands:
        result = cloudpickle.loads(
            cloudpickle.dumps(cw.estimate(study(df), name, estimand=estimand))
        )
        pairs = result.matches()
        assert pairs["treated"].tolist() == df.index[pairs.treated_row].tolist()
        sides = pairs.control_row, pairs.treated_row
        totals = sum(np.bincount(rows, pairs.weight, 200) for rows in sides)
        assert totals == pytest.approx(result.weights().to_numpy())
        means = [np.average(df.y.iloc[rows], weights=pairs.weight) for rows in sides]
        assert means == pytest.approx(result.means()["estimate"].tolist())


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"pair_matching"}))
def test_huge_ties_give_an_estimate_but_no_list(name):
    result = cw.estimate(study(frame(1, 100_000, discrete=True)), name)
    assert result.estimate == pytest.approx(2, abs=0.1)
    with pytest.raises(LimitError, match=r"lists up to 10,000,000. Use weights"):
        result.matches()


def test_wide_windows_give_an_estimate_but_no_list():
    result = cw.estimate(study(frame(1, 100_000)), "kernel_matching")
    with pytest.raises(LimitError, match="lists up to"):
        result.matches()


@pytest.mark.parametrize("name", ON_A_DISTANCE)
def test_no_matches_is_an_error_with_the_counts(name):
    df, kind = frame(2).assign(arm=lambda d: d.t), cw.methods.get(name)
    counts = f"0 of {df.t.sum()} treated rows and 0 of {120 - df.t.sum()} controls"
    with pytest.raises(EstimationError, match=f"{counts}.*wider caliper"):
        cw.estimate(study(df), kind(caliper=0))
    with pytest.raises(EstimationError, match=f"{counts}.*same 'arm'.*fewer exact columns"):
        cw.estimate(study(df), kind(exact=["arm"]))
    for column in ("t", "y"):
        with pytest.raises(SpecificationError, match=f"exact names '{column}'"):
            cw.estimate(study(df), kind(exact=[column]))


def test_losing_most_of_the_target_rows_warns_aloud():
    with pytest.warns(cw.CausalWarning, match=r"No match was found for \d+ treated rows"):
        cw.estimate(study(frame(3, 300)), PairMatching(caliper=0.003))


@pytest.mark.parametrize(
    "method",
    [*sorted(set(NAMES) - {"pair_matching"}), NearestMatching(distance="mahalanobis")],
)
def test_with_no_covariates_it_is_the_plain_difference(method):
    bare = study(frame(4, 400), covariates=[])
    result, expected = cw.estimate(bare, method), cw.estimate(bare, "unadjusted")
    assert result.estimate == pytest.approx(expected.estimate)
    assert result.std_error == pytest.approx(expected.std_error, rel=0.01)


@pytest.mark.parametrize("kind", [NearestMatching, PairMatching])
def test_mahalanobis_ignores_terms_and_columns_that_a_subgroup_makes_redundant(kind):
    df = frame(5, 400).assign(north=lambda d: d.site == "north")
    method = kind(distance="mahalanobis")
    whole = study(df, covariates=["a", "b", "north"], terms=["I(a**2)"])
    groups = cw.estimate(whole, method).subgroups("north")
    alone = [cw.estimate(study(part), method).estimate for _, part in df.groupby("north")]
    pd.testing.assert_series_equal(groups["estimate"], pd.Series(alone), check_names=False)


@pytest.mark.parametrize("kind", [NearestMatching, PairMatching])
@pytest.mark.parametrize("twins", [False, True])
def test_mahalanobis_warns_of_bias_unless_the_matches_are_exact(kind, twins):
    df = frame(6)
    df = pd.concat([df, df.assign(t=1 - df.t)]) if twins else df
    checks = cw.estimate(study(df), kind(distance="mahalanobis")).checks()
    assert ("matching bias" in checks["check"].tolist()) != twins
