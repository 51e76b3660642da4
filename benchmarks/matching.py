"""Matching against a plain NumPy script and scikit-learn's neighbour search, and how it scales.

Our times run from the frame to the interval for the effect on the treated, checks included.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

import causal_widgets as cw
from benchmarks import workload
from benchmarks.measure import peak_megabytes, show, timed
from causal_widgets.methods import (
    CoarsenedMatching,
    ExactMatching,
    KernelMatching,
    NearestMatching,
    PairMatching,
)

ALL, FEW, DISCRETE = workload.COVARIATES, workload.COVARIATES[:3], workload.COVARIATES[14:]
ON_SCORE = {"nearest_matching": NearestMatching(), "pair_matching": PairMatching()}
MAHALANOBIS = {
    "nearest_matching, Mahalanobis": NearestMatching(distance="mahalanobis"),
    "pair_matching, Mahalanobis": PairMatching(distance="mahalanobis"),
}
SCALING = {
    **{name: (method, ALL) for name, method in ON_SCORE.items()},
    "kernel_matching": (KernelMatching(), ALL),
    "nearest_matching, 64 distinct rows": (NearestMatching(), DISCRETE),
    "exact_matching, 64 distinct rows": (ExactMatching(), DISCRETE),
    "coarsened_matching, 3 covariates": (CoarsenedMatching(), FEW),
    **{f"{name}, 3 covariates": (method, FEW) for name, method in MAHALANOBIS.items()},
}


def ours(df: pd.DataFrame, method: Any, covariates: list[str] = ALL) -> float:
    study = cw.Study(df, treatment="t", outcome="y", covariates=covariates)
    return float(np.mean(cw.estimate(study, method, estimand="att").conf_int))


def numpy_script(df: pd.DataFrame) -> float:
    """A logistic fit, a sort and a bisection. It gives no interval, and checks nothing."""
    x = np.column_stack([np.ones(len(df)), df[ALL].to_numpy()])
    treated, y, beta = df["t"].to_numpy() == 1, df["y"].to_numpy(), np.zeros(x.shape[1])
    for _ in range(25):
        e = 1 / (1 + np.exp(-x @ beta))
        step = np.linalg.solve((x.T * (e * (1 - e))) @ x, x.T @ (treated - e))
        beta += step
        if np.abs(step).max() < 1e-8:
            break
    order = np.argsort(e[~treated])
    donors, seekers = e[~treated][order], e[treated]
    above = np.searchsorted(donors, seekers).clip(1, len(donors) - 1)
    nearest = above - (seekers - donors[above - 1] < donors[above] - seekers)
    return float(np.mean(y[treated] - y[~treated][order][nearest]))


def against_peers(rows: int, mahalanobis_rows: int, repeats: int) -> Iterator[dict[str, Any]]:
    df, _ = workload.frame(rows, seed=0)
    yield from _compare(df, ON_SCORE, "NumPy script", timed(partial(numpy_script, df), repeats))

    df, _ = workload.frame(mahalanobis_rows, seed=0)
    x, treated, y = df[ALL].to_numpy(), df["t"].to_numpy() == 1, df["y"].to_numpy()
    x = x @ np.linalg.cholesky(np.linalg.inv(np.cov(x.T)))
    seconds, (_, nearest) = timed(
        lambda: NearestNeighbors(n_neighbors=1).fit(x[~treated]).kneighbors(x[treated])
    )
    estimate = float(np.mean(y[treated] - y[~treated][nearest[:, 0]]))
    yield from _compare(df, MAHALANOBIS, "scikit-learn's search", (seconds, estimate))


def _compare(
    df: pd.DataFrame, methods: dict[str, Any], peer: str, theirs: tuple[float, float]
) -> Iterator[dict[str, Any]]:
    for name, method in methods.items():
        seconds, estimate = timed(partial(ours, df, method), repeats=2)
        yield {
            "method": name,
            "rows": len(df),
            "seconds": seconds,
            "peer": peer,
            "peer's seconds": theirs[0],
            "ratio": seconds / theirs[0],
            "estimate": estimate,
            "peer's estimate": theirs[1],
        }


def scaling(rows: int) -> Iterator[dict[str, Any]]:
    """Four times the rows should take little more than four times the time and the memory."""
    small, large = (workload.frame(n, seed=0)[0] for n in (rows // 4, rows))
    for name, (method, covariates) in SCALING.items():
        runs = [partial(ours, df, method, covariates) for df in (small, large)]
        seconds = [timed(run)[0] for run in runs]
        megabytes = [peak_megabytes(run) for run in runs]
        yield {
            "method": name,
            "rows": rows,
            "seconds": seconds[1],
            "times a quarter's": seconds[1] / seconds[0],
            "peak MB": megabytes[1],
            "times a quarter's MB": megabytes[1] / megabytes[0],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--mahalanobis-rows", type=int, default=100_000)
    parser.add_argument("--no-scaling", action="store_true")
    given = parser.parse_args()
    warm, _ = workload.frame(2000, seed=1)
    for method, covariates in SCALING.values():  # so that loading compiled code is not timed
        ours(warm, method, covariates)
    show(against_peers(given.rows, given.mahalanobis_rows, repeats=2))
    if not given.no_scaling:
        print()
        show(scaling(given.rows))


if __name__ == "__main__":
    main()
