"""Boosted, cross-fitted aipw, beside DoubleML's DoubleMLIRM if it is installed.

OMP_NUM_THREADS=1 python -m benchmarks.boosted_aipw --rows 100000
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import pandas as pd

import causal_widgets as cw

from . import workload
from .measure import show, timed


def ours(df: pd.DataFrame, folds: int) -> tuple[float, float]:
    study = cw.Study(df, treatment="t", outcome="y", covariates=workload.COVARIATES)
    method = cw.methods.AIPW(propensity_model="boosting", outcome_model="boosting", folds=folds)
    result = cw.estimate(study, method)
    return result.estimate, result.std_error


def peer(df: pd.DataFrame, folds: int) -> tuple[float, float]:
    from doubleml import DoubleMLData, DoubleMLIRM
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    model = DoubleMLIRM(
        DoubleMLData(df, y_col="y", d_cols="t", x_cols=workload.COVARIATES),
        ml_g=HistGradientBoostingRegressor(random_state=0),
        ml_m=HistGradientBoostingClassifier(random_state=0),
        n_folds=folds,
    ).fit()
    return float(model.coef[0]), float(model.se[0])


def table(rows: int, folds: int) -> Iterator[dict[str, Any]]:
    df, _ = workload.frame(rows, 0)
    contenders = {"aipw": ours} | ({"DoubleMLIRM": peer} if find_spec("doubleml") else {})
    first = None
    for name, fit in contenders.items():
        fit(df.head(300), 2)  # imports and compiles
        seconds, (estimate, error) = timed(partial(fit, df, folds))
        first = first or (seconds, error)
        yield {
            "method": name,
            "rows": rows,
            "seconds": seconds,
            "time / ours": seconds / first[0],
            "error of the estimate": estimate - workload.TRUE_ATE,
            "standard error": error,
            "standard error / ours": error / first[1],
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--folds", type=int, default=5)
    asked = parser.parse_args()
    show(table(asked.rows, asked.folds))


if __name__ == "__main__":
    main()
