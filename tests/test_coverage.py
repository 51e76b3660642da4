"""A short run of benchmarks/coverage.py. It catches a biased estimate or an error that is off by a
quarter; the benchmark's 1,000 studies see finer faults."""

import pytest
from scipy.stats import binom

from benchmarks.coverage import CASES, measure

STUDIES = 100
FEWEST = binom.ppf(0.01, STUDIES, 0.92) / STUDIES  # that a true coverage of 92% plausibly gives


@pytest.mark.parametrize("design", dict.fromkeys(case.design for case in CASES))
def test_intervals_cover_unless_the_case_is_a_control(design):
    cases = [case for case in CASES if case.design == design]
    for case, row in zip(cases, measure(cases, STUDIES), strict=True):
        if case.control:
            assert row["coverage"] < 0.7, row
            continue
        assert row["coverage"] >= FEWEST, row
        if case.method != "stratification":  # five blocks leave bias, in a conservative interval
            assert abs(row["bias"]) < 3.5 * row["sd"] / STUDIES**0.5, row
            assert row["mean std_error"] == pytest.approx(row["sd"], rel=0.25), row
