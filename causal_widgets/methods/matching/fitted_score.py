"""What fitting a logistic score does to the variance of matching (Abadie and Imbens 2016).

The covariance of the arms' means becomes V − c′Σc + b′Σb. Here Σ is the covariance of the score's
coefficients, c is that of the means with its estimating equations, and b is how the target
population's means move with the coefficients: zero for everyone, but not for one arm.

With f = e(1 − e), b is Σ f·x·(μ − m), where μ is the expected outcome given all the covariates.
The arms have the same covariates at a given score, so x·μ averages to x·ȳ + cov(x, y), with the
mean and the covariance taken among neighbours on the score. No model of μ is needed.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.estimands import FOCAL_ARM, Estimand
from ...core.fit import ArmMeans
from ...core.sample import ArraySample
from ...numerics.blocks import Floats
from .sharing import Neighbourhood, Sharing, ratio


def corrected_means(
    sample: ArraySample,
    estimand: Estimand,
    means: ArmMeans,
    sharings: Sequence[Sharing],
    around: Sequence[Neighbourhood],
    scores: Floats,
    bread: Floats,
) -> ArmMeans | None:
    """None if the correction, which is itself estimated, leaves no valid covariance.

    `around` holds the neighbourhood of every point in each arm, control first.
    """
    space, focal = sharings[0].space, FOCAL_ARM.get(estimand)
    e = np.empty(len(space.group))
    e[space.point] = scores
    chance = (1 - e, e)
    matched = sum(sharing.seekers for sharing in sharings)
    rows = matched if focal is None else matched + space.counts[1 - focal]
    rows = rows * (around[0].size > 0) * (around[1].size > 0) / matched.sum()
    by_row = np.zeros((4, sample.n))  # c, then b, for each arm: their products with x
    for arm, near in enumerate(around):
        if focal is None:
            by_row[arm, space.arm_rows[arm]] = (2 * arm - 1) * _covariances(
                near, rows * chance[1 - arm]
            )
            continue
        sign, f = 2 * focal - 1, rows * e * (1 - e)
        level = sign * f * (near.mean - means.values[arm])
        by_row[2 + arm] = ratio(level, space.counts[0] + space.counts[1])[space.point]
        by_row[2 + arm, space.arm_rows[arm]] += sign * _covariances(near, f)
        by_row[arm] = by_row[2 + arm]  # the target arm's own mean does not use the score
        if arm != focal:
            by_row[arm, space.arm_rows[arm]] -= sign * _covariances(near, rows * chance[focal])
    c, b = np.split(by_row @ sample.x, 2)
    covariance = means.covariance - c @ bread @ c.T + b @ bread @ b.T
    if np.linalg.eigvalsh(covariance)[0] < -1e-12 * np.trace(means.covariance):
        return None
    return ArmMeans(means.values, covariance)


def _covariances(near: Neighbourhood, weights: Floats) -> Floats:
    """The v of the arm's rows for which v @ x is the weighted sum, over the points, of the
    covariance of x and y in each neighbourhood."""
    share, points = ratio(weights, near.size - 1), near.space.arm_points[near.arm]
    return near.y * (share @ near.links)[points] - ((share * near.mean) @ near.links)[points]
