"""Small studies for the tests of matching, and matching done the slow, plain way."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

import causal_widgets as cw

COVARIATES = ["a", "b"]


def frame(seed, n=120, *, discrete=False):
    """With `discrete`, many rows coincide and many more are equally far apart."""
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-2, 3, (2, n)) / 2 if discrete else rng.uniform(-1, 1, (2, n))
    t = rng.binomial(1, expit(-0.7 + a + 0.5 * b))
    y = 5 + 3 * a - 3 * b + t * (2 + 2 * a) + rng.standard_normal(n)
    site = rng.choice(["north", "south", "east", None], n, p=[0.5, 0.3, 0.15, 0.05])
    return pd.DataFrame({"a": a, "b": b, "site": site, "t": t, "y": y})


def study(df, **changes):
    return cw.Study(df, **{"treatment": "t", "outcome": "y", "covariates": COVARIATES} | changes)


def distances(df, distance, caliper=None, exact=(), *, within_arms=False):
    """Between every two rows, infinite across exact groups; and whether the caliper allows it."""
    score = cw.estimate(study(df), "ipw").propensity().to_numpy()
    score = logit(score) if distance == "logit" else score
    gaps = np.abs(score[:, None] - score)
    allowed = gaps <= (np.inf if caliper is None else caliper * score.std(ddof=1))
    if distance == "mahalanobis":
        x = df[COVARIATES]
        spread = x - x.groupby(df.t).transform("mean") if within_arms else x - x.mean()
        covariance = spread.T @ spread / (len(df) - 1 - within_arms)
        gaps = cdist(x, x, "mahalanobis", VI=np.linalg.inv(covariance))
    for name in exact:
        labels = df[name].fillna("(gap)").to_numpy()
        gaps = np.where(labels[:, None] == labels, gaps, np.inf)
    return gaps, allowed


def nearest(gaps, count):
    """Marks each row's `count` smallest finite entries, and their ties."""
    return np.isfinite(gaps) & (gaps <= np.sort(gaps, axis=1)[:, [count - 1]] + 1e-10)


def normalised(affinity):
    totals = affinity.sum(axis=1, keepdims=True)
    return affinity / np.where(totals > 0, totals, 1)


def seeks(df, estimand):
    """Whether row i is in the target population and row j is of the other arm."""
    t = df.t.to_numpy()
    target = {"ate": t >= 0, "att": t == 1, "atc": t == 0}[estimand]
    return target[:, None] & (t[:, None] != t)


def abadie_imbens(df, shares, gaps, trends=None):
    """The estimate, its standard error and the weights, from the full matrix of shares.

    `trends` are each arm's predictions for every row, in a bias correction.
    """
    t, y, rows = df.t.to_numpy(), df.y.to_numpy(), np.arange(len(df))
    trends = np.zeros((2, len(df))) if trends is None else trends
    residual, focal = y - trends[t, rows], shares.any(axis=1)
    effects = ((2 * t - 1) * (y - shares @ residual - trends[1 - t, rows]))[focal]
    peers = nearest(np.where((t[:, None] == t) & (rows[:, None] != rows), gaps, np.inf), 1)
    count = peers.sum(axis=1)
    assert count.all()
    variance = count / (count + 1) * (residual - normalised(peers) @ residual) ** 2
    use = shares.sum(axis=0)
    repeats = use**2 + 2 * focal * use - (shares**2).sum(axis=0)
    total = ((effects - effects.mean()) ** 2).sum() + repeats @ variance
    return effects.mean(), np.sqrt(total) / focal.sum(), focal + use
