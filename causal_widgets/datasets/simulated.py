"""Simulated studies, in which the true effect on every row is known."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import SpecificationError


def simulate(
    n: int,
    *,
    seed: int = 0,
    effect: float = 2.0,
    heterogeneity: float = 1.0,
    confounding: float = 1.0,
    binary: bool = False,
) -> pd.DataFrame:
    """A study of `n` rows: covariates `x1` to `x5`, treatment `t`, outcome `y` and `true_effect`.

    `x1` and `x2` drive both the treatment and the outcome, `x3` (0 or 1) and `x4` the outcome
    alone, and `x5` nothing. The effect grows with `x1`, and is larger where `x3` is 1. Linear
    and logistic models of the covariates are correct.

    Args:
        n: The number of rows.
        seed: Decides the random numbers.
        effect: The average effect in the population. If `binary`, the log-odds move by half of it.
        heterogeneity: How much the effect varies between rows; 0 makes it constant.
        confounding: How strongly the covariates drive the treatment; 0 is a randomised trial.
        binary: Make the outcome 0 or 1. `true_effect` is then each row's change in risk.
    """
    if not isinstance(n, int | np.integer) or n < 1:
        raise SpecificationError(f"n must be a whole number from 1, not {n!r}.", argument="n")
    rng = np.random.default_rng(seed)
    x1, x2, x4, x5 = rng.standard_normal((4, n))
    x3 = rng.integers(0, 2, n)
    t = rng.binomial(1, _expit(-0.3 + confounding * (0.6 * x1 + 0.4 * x2)))
    baseline = 1.5 * x1 + x2 + 0.5 * x3 + 0.5 * x4
    change = effect + heterogeneity * (x1 + x3 - 0.5)
    if binary:
        control, treated = _expit(baseline / 2 - 1), _expit((baseline + change) / 2 - 1)
        y, change = rng.binomial(1, np.where(t == 1, treated, control)), treated - control
    else:
        y = baseline + t * change + rng.standard_normal(n)
    columns = {"x1": x1, "x2": x2, "x3": x3, "x4": x4, "x5": x5}
    return pd.DataFrame({**columns, "t": t, "y": y, "true_effect": change})


def _expit(index: np.ndarray) -> np.ndarray:
    return 0.5 * (1 + np.tanh(index / 2))
