"""How often `heterogeneity` claims variation, and how often per-row intervals hold the truth.

    python -m benchmarks.heterogeneity --methods x_learner causal_forest --studies 200

The designs "linear" and "curved" have a constant effect and strong confounding, so every claim
is a false discovery. In "workload" the effect varies, so the share of claims is the power.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import causal_widgets as cw
from causal_widgets.methods.registry import METHODS

from . import surfaces, workload
from .measure import show
from .surfaces import Floats


def linear(n: int, seed: int) -> tuple[pd.DataFrame, Floats]:
    df = cw.datasets.simulate(n, seed=seed, heterogeneity=0, confounding=2.5)
    return df, df["true_effect"].to_numpy()


def curved(n: int, seed: int) -> tuple[pd.DataFrame, Floats]:
    problem = surfaces.generate("constant", n, seed)
    return problem.train, problem.train_effect


DESIGNS: dict[str, tuple[Callable[[int, int], tuple[pd.DataFrame, Floats]], int]] = {
    "linear": (linear, 1_000),  # each with its number of rows
    "curved": (curved, 700),
    "workload": (workload.frame, 5_000),
}


def one_study(design: str, rows: int, method: str, seed: int) -> tuple[bool, float]:
    df, truth = DESIGNS[design][0](rows, seed)
    covariates = [name for name in df if name.startswith("x")]
    with warnings.catch_warnings(action="ignore"):  # overlap is poor on purpose
        study = cw.Study(df, treatment="t", outcome="y", covariates=covariates)
        result = cw.estimate(study, method, seed=seed)
    own, covered = result.unit_effects(), np.nan
    if "std_error" in own:
        covered = ((own["effect"] - truth).abs() <= 1.96 * own["std_error"]).mean()
    return result.heterogeneity().found, covered


def table(asked: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for design in asked.designs:
        rows = asked.rows or DESIGNS[design][1]
        studies = asked.studies or (20 if design == "workload" else 200)
        for method in asked.methods:
            found = Parallel(asked.jobs)(
                delayed(one_study)(design, rows, method, seed) for seed in range(studies)
            )
            claims, covered = np.mean(found, axis=0)
            yield {
                "design": design,
                "rows": rows,
                "method": method,
                "studies": studies,
                "claims variation": f"{claims:.1%}",
                "per-row coverage": "no intervals" if np.isnan(covered) else f"{covered:.0%}",
            }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    able = [name for name, method in METHODS.items() if method.supports.unit_effects]
    parser.add_argument("--methods", nargs="+", choices=able, default=["causal_forest"])
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--studies", type=int, help="by default 200, or 20 of the workload")
    parser.add_argument("--rows", type=int, help="by default each design's own number")
    parser.add_argument("--jobs", type=int, default=1, help="how many fits run at once")
    show(table(parser.parse_args()))


if __name__ == "__main__":
    main()
