"""Generated studies with known unit effects, on response surfaces of several shapes.

Each seed draws a new surface of its kind, as well as new rows. The treatment depends on the
outcome under control, so every study is confounded.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Surface = Callable[[Floats, Generator], tuple[Floats, Floats]]  # the baseline, and the effect

SIZES = {"small": 700, "mid": 3_000}
TEST_ROWS = 1_000


@dataclass(frozen=True)
class Problem:
    """Rows to fit on, with the covariates, `t` and `y`, and other rows to score."""

    train: pd.DataFrame
    test: pd.DataFrame  # covariates only
    train_effect: Floats
    test_effect: Floats

    @property
    def covariates(self) -> list[str]:
        return list(self.test.columns)


def generate(kind: str, n: int, seed: int) -> Problem:
    """A study of `n` rows, on a surface of one of the `KINDS`. The noise has an SD of one."""
    rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
    surface, columns = KINDS[kind]
    x = _covariates(n + TEST_ROWS, columns, rng)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    baseline, effect = surface(z, rng)
    drivers = 0.6 * _scaled(baseline, 1).clip(-2, 2) + 0.6 * _scaled(_index(z, rng, 4), 1)
    t = rng.random(len(x)) < 1 / (1 + np.exp(rng.uniform(0, 1.4) - drivers))
    y = baseline + t * effect + rng.standard_normal(len(x))
    frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(columns)])
    train = frame.assign(t=t.astype(np.int64), y=y).iloc[:n]
    return Problem(train, frame.iloc[n:], effect[:n], effect[n:])


def _covariates(n: int, columns: int, rng: Generator) -> Floats:
    """Correlated columns: in every six, two bell-shaped, a skewed one, a count and two flags."""
    shared = rng.standard_normal((n, 3)) @ rng.normal(0, 0.35, (3, columns))
    x = shared + rng.standard_normal((n, columns))
    x /= x.std(axis=0)
    x[:, 2::6] = np.exp(0.5 * x[:, 2::6])
    x[:, 3::6] = np.round(2 + 1.2 * x[:, 3::6]).clip(0)
    x[:, 4::6] = x[:, 4::6] > 0
    x[:, 5::6] = x[:, 5::6] > 0.8
    return x


def _scaled(values: Floats, sd: float) -> Floats:
    return (values - values.mean()) * sd / (values.std() or 1)


def _index(z: Floats, rng: Generator, columns: int) -> Floats:
    """A random weighted sum of some of the columns."""
    chosen = rng.choice(z.shape[1], columns, replace=False)
    return z[:, chosen] @ (rng.choice([-1, 1], columns) * rng.uniform(0.3, 1, columns))


def _step(column: Floats, rng: Generator) -> Floats:
    cut = min(np.quantile(column, rng.uniform(0.25, 0.75)), column.max() - 1e-9)
    return ((column > cut) == (rng.random() < 0.5)).astype(np.float64)


def _curve(column: Floats, rng: Generator) -> Floats:
    """A line, a polynomial, a hinge or a step."""
    x, shape = column.clip(-3, 3), rng.integers(5)
    if shape == 4:
        return _step(column, rng)
    return (x, x + 0.5 * x**2, x - 0.15 * x**3, np.maximum(x - rng.uniform(-1, 0), 0))[shape]


def _terms(
    z: Floats, rng: Generator, shape: Callable[[Floats, Generator], Floats], orders: list[int]
) -> Floats:
    """A sum of products of shapes, each product of as many columns as its order."""
    total = np.zeros(len(z))
    for order in orders:
        chosen = rng.choice(z.shape[1], order, replace=False)
        product = np.prod([shape(z[:, j], rng) for j in chosen], axis=0)
        total += _scaled(product, rng.uniform(0.4, 1)) * rng.choice([-1, 1])
    return total


def _smooth(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Gentle curves of indices that each mix many columns."""
    first, second = (_scaled(_index(z, rng, 8), 1) for _ in range(2))
    baseline = np.logaddexp(0, 1.5 * first) + 0.4 * second
    effect = np.tanh(0.7 * second) + 0.2 * first**2 - 0.4 * first
    return _scaled(baseline, rng.uniform(2, 5)), 2 + _scaled(effect, rng.uniform(1, 3))


def _wavy(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Waves and bumps in a few continuous columns."""
    a, b, c, d = z[:, rng.permutation([0, 1, 6, 7])].T
    baseline = np.sin(rng.uniform(1, 2) * a) + 0.5 * b * c + 0.3 * d**2 + 0.3 * _index(z, rng, 3)
    effect = np.cos(rng.uniform(0.8, 1.5) * b) + 2 * np.exp(-(a**2 + d**2) / 2) + 0.3 * c
    return _scaled(baseline, rng.uniform(1.5, 3)), 1 + _scaled(effect, rng.uniform(0.8, 2))


def _linear(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    baseline, effect = _index(z, rng, 10), _index(z, rng, 4)
    return _scaled(baseline, rng.uniform(1, 4)), 1 + _scaled(effect, rng.uniform(0.5, 1.5))


def _stepped(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Jumps, some of which need two or three conditions at once."""
    baseline = _terms(z[:, :10], rng, _step, [1, 1, 1, 2, 2, 3])
    effect = _terms(z[:, :10], rng, _step, [1, 2, 2])
    return _scaled(baseline, rng.uniform(1.5, 4)), 1 + _scaled(effect, rng.uniform(1, 2.5))


def _sparse(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Curves, jumps and their products, in a few of many columns."""
    used = z[:, rng.choice(z.shape[1], 12, replace=False)]
    baseline = _terms(used, rng, _curve, [1, 1, 1, 1, 1, 1, 2, 2, 3])
    effect = _terms(used, rng, _curve, [1, 1, 1, 2])
    return _scaled(baseline, rng.uniform(2, 5)), 3 + _scaled(effect, rng.uniform(1.5, 3.5))


def _constant(z: Floats, rng: Generator) -> tuple[Floats, Floats]:
    baseline = _terms(z, rng, _curve, [1, 1, 1, 1, 2, 2])
    return _scaled(baseline, rng.uniform(1.5, 4)), np.full(len(z), 2.0)


KINDS: dict[str, tuple[Surface, int]] = {  # each with its number of columns
    "smooth": (_smooth, 18),
    "wavy": (_wavy, 10),
    "linear": (_linear, 18),
    "stepped": (_stepped, 15),
    "sparse": (_sparse, 48),
    "constant": (_constant, 18),
}
