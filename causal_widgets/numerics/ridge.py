"""Ridge regression that chooses its penalty by leave-one-out error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .blocks import Floats

_FOLDS = 5
_PENALTIES = np.geomspace(1e-4, 1e3, 15)  # as shares of the columns' mean sum of squares


@dataclass(frozen=True)
class Ridge:
    intercept: float
    slopes: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.intercept + x @ self.slopes


def fit_ridge(x: Floats, y: Floats, weights: Floats) -> Ridge:
    """The columns should be of a like scale."""
    share = weights / weights.sum()
    centre, level, root = share @ x, share @ y, np.sqrt(share)
    scaled = (x - centre) * root[:, None]
    values, vectors = np.linalg.eigh(scaled.T @ scaled)
    turned = scaled @ vectors
    shrunk = 1 / (np.maximum(values, 0)[:, None] + _PENALTIES * max(values.mean(), 1e-12))
    coefficients = (turned.T @ ((y - level) * root))[:, None] * shrunk
    leverage = share[:, None] + turned**2 @ shrunk
    errors = ((y - level)[:, None] - (x - centre) @ (vectors @ coefficients)) / np.maximum(
        1 - leverage, 1e-9
    )
    best = int(np.argmin(share @ errors**2))
    slopes = vectors @ coefficients[:, best]
    return Ridge(float(level - centre @ slopes), slopes)


def cross_fit_ridge(x: Floats, y: Floats, weights: Floats) -> tuple[Ridge, Floats]:
    """The mean of some folds' fits, and each row's prediction by the fit that left it out.

    Leaving out one row at a time would not do as the input of another model: among rows with the
    same columns, the prediction would then give the outcome away.
    """
    if len(y) < _FOLDS:
        level = float(np.average(y, weights=weights))
        return Ridge(level, np.zeros(x.shape[1])), np.full(len(y), level)
    fits, left_out = [], np.empty(len(y))
    for k in range(_FOLDS):
        rows = np.arange(len(y)) % _FOLDS != k
        fits.append(fit_ridge(x[rows], y[rows], weights[rows]))
        left_out[~rows] = fits[-1](x[~rows])
    intercept = float(np.mean([fit.intercept for fit in fits]))
    return Ridge(intercept, np.mean([fit.slopes for fit in fits], axis=0)), left_out
