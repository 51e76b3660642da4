"""A smooth additive model that learns how far to shrink its own coefficients.

Each column enters as a line, a bend and an S-curve. Coefficients share a prior that is a mixture
of normals, whose weights are estimated too (Kim, Wang, Carbonetto and Stephens 2024), so the fit
acts like a ridge when many columns matter a little and like a selection when a few matter a lot.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import expit, logit

from .blocks import Bools, Floats, Ints, slices

MOST_COLUMNS = 150  # beyond this, those least correlated with the target are left out

# The prior's components, as multiples of a coefficient's sampling variance.
_SPREADS = np.array([0.0, 2.0, 8.0, 32.0, 200.0, 3e3, 1e5])
# Pseudo-counts of the components for lines, bends and S-curves: curves need more evidence.
_PRIOR_COUNTS = np.array([[null, *[0.2] * 6] for null in (1.0, 4.0, 8.0)])


@dataclass(frozen=True)
class _Basis:
    columns: Ints
    limits: Floats  # for each column: its lowest and highest value, mean and standard deviation
    curved: Bools

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats, tail: float) -> _Basis:
        limits, curved, strength = _describe(x, y, weights, tail)
        columns = np.sort(np.argsort(-strength, kind="stable")[:MOST_COLUMNS])
        columns = columns[limits[columns, 3] > 0]
        return cls(columns, limits[columns], curved[columns])

    @property
    def orders(self) -> Ints:
        """For each term after the intercept: 0 for a line, 1 for a bend, 2 for an S-curve."""
        return np.array([k for curved in self.curved for k in range(1 + 2 * curved)], np.int64)

    def __call__(self, x: Floats) -> Floats:
        """One row per term, and one column per row of x."""
        return _expand(np.asfortranarray(x), self.columns, self.limits, self.curved)


@dataclass(frozen=True)
class Additive:
    """A fitted model. Beyond the range that it saw, it is flat."""

    basis: _Basis
    coefficients: Floats

    def __call__(self, x: Floats) -> Floats:
        """The prediction, or its logit."""
        parts = [_combine(self.basis(x[rows]), self.coefficients) for rows in slices(len(x))]
        return np.concatenate(parts)


def fit_additive(
    x: Floats, y: Floats, weights: Floats, *, binary: bool, lines: bool = True
) -> Additive:
    """Weights must add up to the effective number of rows. Without `lines`, only the curvature
    of each column is fitted."""
    # A logit that is linear in a long tail would give the rows there probabilities of 0 or 1.
    basis = _Basis.of(np.asfortranarray(x), y, weights, 0.01 if binary else 0.0)
    terms = basis(x)
    if binary:
        return Additive(basis, _logistic(terms, basis.orders, y, weights))
    spread = weights * (y - np.average(y, weights=weights)) ** 2
    inflation = (weights @ spread) / max(spread.sum(), 1e-300)
    return Additive(basis, _shrink(_gram(terms, y, weights), basis.orders, inflation, lines))


def log_loss(y: Floats, index: Floats) -> Floats:
    return np.log1p(np.exp(-np.abs(index))) + np.maximum(index, 0) - y * index


def _logistic(terms: Floats, orders: Ints, y: Floats, weights: Floats) -> Floats:
    """Reweighted least squares. Steps are cut short, as they overshoot when a class is rare."""
    coefficients = np.zeros(len(terms))
    coefficients[0] = logit((weights @ y + 0.5) / (weights.sum() + 1))
    index = np.full(len(y), coefficients[0])
    for _ in range(10):
        p = expit(index)
        slope = np.maximum(p * (1 - p), 1e-6)
        precision = weights * slope
        step = _shrink(_gram(terms, index + (y - p) / slope, precision), orders, 0.0, True)
        step -= coefficients
        move = _combine(terms, step)
        size = np.sqrt(precision @ move**2 / precision.sum())
        length = 1 / max(size, 1.0)
        coefficients += length * step
        index += length * move
        if size < 0.1:
            break
    return coefficients


def _gram(terms: Floats, y: Floats, weights: Floats) -> Floats:
    """The weighted products of the terms and, last, the target."""
    total = np.zeros((len(terms) + 1, len(terms) + 1))
    for rows in slices(len(y)):
        root = np.sqrt(weights[rows]).astype(np.float32)
        scaled = np.empty((len(total), len(root)), np.float32)
        np.multiply(terms[:, rows], root, out=scaled[:-1])
        scaled[-1] = y[rows] * root
        total += scaled @ scaled.T
    return total


@njit(nogil=True, cache=True)
def _describe(x: Floats, y: Floats, weights: Floats, tail: float) -> tuple[Floats, Bools, Floats]:
    """Each column's limits, whether it has values enough to curve, and its pull on the target."""
    rows, columns = x.shape
    limits, curved = np.zeros((columns, 4)), np.zeros(columns, np.bool_)
    strength = np.zeros(columns)
    pull = weights * (y - (weights * y).sum() / weights.sum())
    for j in range(columns):
        column = x[:, j]
        low, high = column[0], column[0]
        for value in column:
            low, high = min(low, value), max(high, value)
        some = column[:: 1 + rows // 512]
        curved[j] = ((some > low) & (some < high)).sum() >= 10
        if curved[j] and tail:
            some = np.sort(some)
            cut = int(tail * len(some))
            low, high = some[cut], some[-1 - cut]
        total = squares = product = 0.0
        for i in range(rows):
            value = min(max(column[i], low), high) - low
            total, squares = total + value, squares + value * value
            product += value * pull[i]
        deviation = np.sqrt(max(squares / rows - (total / rows) ** 2, 0.0))
        limits[j, 0], limits[j, 1] = low, high
        limits[j, 2], limits[j, 3] = low + total / rows, deviation
        strength[j] = abs(product) / deviation if deviation else 0.0
    return limits, curved, strength


@njit(nogil=True, cache=True, error_model="numpy")
def _expand(x: Floats, columns: Ints, limits: Floats, curved: Bools) -> Floats:
    terms = np.empty((1 + len(columns) + 2 * curved.sum(), len(x)), np.float32)
    terms[0] = 1
    k, one = 1, np.float32(1)
    for j in range(len(columns)):
        low, high, center, scale = limits[j, 0], limits[j, 1], limits[j, 2], 1 / limits[j, 3]
        column, line = x[:, columns[j]], terms[k]
        for i in range(len(x)):
            line[i] = (min(max(column[i], low), high) - center) * scale
        if curved[j]:
            bend, curve = terms[k + 1], terms[k + 2]
            for i in range(len(x)):
                root = np.sqrt(one + line[i] * line[i])
                bend[i], curve[i] = root - one, line[i] / root
        k += 3 if curved[j] else 1
    return terms


@njit(nogil=True, cache=True)
def _combine(terms: Floats, coefficients: Floats) -> Floats:
    """The weighted sum of the terms, with the same bits for equal rows wherever they stand."""
    total = np.zeros(terms.shape[1])
    for k in range(len(terms)):
        term, coefficient = terms[k], coefficients[k]
        for i in range(len(total)):
            total[i] += coefficient * term[i]
    return total


@njit(nogil=True, cache=True)
def _orthogonalise(gram: Floats, orders: Ints) -> Floats:
    """Free each term, and the target, of the intercept and of its own column's lower orders.

    Row k of the result gives the new term k as a combination of the old ones.
    """
    size = len(gram)
    recipe = np.eye(size)
    for k in range(1, size):
        before = gram[k, k]
        order = orders[k - 1] if k < size - 1 else 0
        for back in range(order + 1):
            parent = k - back if back else 0
            if gram[parent, parent] > 0:
                share = gram[k, parent] / gram[parent, parent]
                for j in range(size):
                    recipe[k, j] -= share * recipe[parent, j]
                    gram[k, j] -= share * gram[parent, j]
                for j in range(size):
                    gram[j, k] -= share * gram[j, parent]
        if k < size - 1 and gram[k, k] < 1e-4 * before:
            gram[k, k] = 0.0  # nothing is left of it but rounding error
    return recipe


@njit(nogil=True, cache=True, error_model="numpy")
def _shrink(gram: Floats, orders: Ints, inflation: float, lines: bool) -> Floats:
    """Posterior means by coordinate ascent. The noise variance is the mean squared residual
    times `inflation`, or one if that is zero."""
    recipe = _orthogonalise(gram, orders)
    last = len(gram) - 1
    means, pull = np.zeros(last), gram[last].copy()
    counts, chances = _PRIOR_COUNTS.copy(), np.empty(len(_SPREADS))
    kept = _SPREADS / (1 + _SPREADS)
    noise = max(inflation * gram[last, last] / gram[0, 0], 1e-7) if inflation else 1.0
    for sweep in range(60):
        prior = counts * np.sqrt(1 - kept)
        counts = _PRIOR_COUNTS.copy()
        moved = used = 0.0
        for k in range(1, last):
            order, precision = orders[k - 1], gram[k, k]
            # Lines go first, so that a curve does not stand in for a later column's line.
            if precision <= 0 or (order > 0 and sweep < 2) or (order == 0 and not lines):
                continue
            alone = means[k] + pull[k] / precision
            evidence = alone * alone * precision / noise / 2
            total = share = 0.0
            for c in range(len(kept)):
                chances[c] = prior[order, c] * np.exp(evidence * (kept[c] - kept[-1]))
                total += chances[c]
            for c in range(len(kept)):
                counts[order, c] += chances[c] / total
                share += kept[c] * chances[c] / total
            step = share * alone - means[k]
            means[k] += step
            for j in range(1, last):
                pull[j] -= step * gram[k, j]
            moved, used = moved + step * step * precision, used + share
        if inflation:
            squares = gram[last, last] - (means * (gram[last, :last] + pull[:last])).sum()
            noise = max(inflation * squares / max(gram[0, 0] - used - 1, 1.0), 1e-7)
        if sweep > 4 and moved < 0.01 * noise:
            break
    coefficients = np.zeros(last)
    coefficients[0] = -recipe[last, 0]
    for k in range(1, last):
        coefficients += means[k] * recipe[k, :last]
    return coefficients
