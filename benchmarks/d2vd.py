"""D2VD's error, coverage and recovery of roles, beside weighting on every column.

Of 50 independent normal columns, five are confounders and five predict the outcome alone.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import causal_widgets as cw
from benchmarks.measure import show

EFFECT = 2.0
ROLES = np.repeat(["confounder", "adjustment", "irrelevant"], [5, 5, 40])


def study(seed: int, rows: int = 1000) -> cw.Study:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, len(ROLES)))
    confounding, adjustment = x[:, :5].sum(axis=1), x[:, 5:10].sum(axis=1)
    t = rng.binomial(1, expit(0.5 * confounding))
    y = EFFECT * t + 0.5 * confounding + 3 * adjustment + rng.standard_normal(rows)
    frame = pd.DataFrame(x).add_prefix("x")
    return cw.Study(frame.assign(t=t, y=y), treatment="t", outcome="y", covariates=frame.columns)


def score(method: Any, runs: int, rows: int = 1000) -> dict[str, Any]:
    """Bias, RMSE, coverage, and the share of each true role's columns that were given it."""
    errors, covered, right = [], [], []
    for seed in range(runs):
        result = cw.estimate(study(seed, rows), method)
        errors.append(result.estimate - EFFECT)
        covered.append(result.conf_int[0] <= EFFECT <= result.conf_int[1])
        if method.name == "d2vd":
            right.append(result.details("roles")["role"].to_numpy() == ROLES)
    recovery = {
        str(role): float(np.mean(right, axis=0)[role == ROLES].mean()) if right else ""
        for role in dict.fromkeys(ROLES)
    }
    return {
        "bias": float(np.mean(errors)),
        "rmse": float(np.sqrt(np.mean(np.square(errors)))),
        "coverage": float(np.mean(covered)),
        **recovery,
    }


def table(runs: int, rows: int) -> Iterator[dict[str, Any]]:
    methods = {
        "d2vd": cw.methods.D2VD(),
        "d2vd, joint": cw.methods.D2VD(joint=True),
        "ipw": cw.methods.IPW(),
        "unadjusted": cw.methods.Unadjusted(),
    }
    for label, method in methods.items():
        yield {"method": label, **score(method, runs, rows)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1000)
    show(table(**vars(parser.parse_args())))
