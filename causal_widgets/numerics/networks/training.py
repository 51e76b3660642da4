"""The training loop of every network."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import EstimationError
from ..blocks import Floats
from .model import Architecture, Network, Parameters
from .rows import Rows, dropout_masks

ROUND = 50  # steps in one compiled call; between rounds, the held-out rows are scored
WARM_UP = 6  # rounds over which the prior grows, so that no input is dropped before it is tried
PATIENCE = 8  # rounds without a gain before stopping, or two passes over the rows if that is more

# Rows from each arm in a step. XLA shares the sums of much larger batches among its threads, and
# the result then depends on the number of cores.
BATCH = 32

_BLOWN_UP = 10  # times the error of each arm's mean
_LEAST_NOISE = 1e-4


@dataclass(frozen=True, kw_only=True)
class Variant:
    """What sets a method apart from TARNet."""

    distance: str | None = None  # CFR: a key of `distances.DISTANCES`
    distance_weight: float = 0.0
    treatment_weight: float = 0.0  # Dragonnet
    targeted_weight: float = 0.0
    alternate: bool = False  # DCN: the arms take turns


@dataclass(frozen=True, kw_only=True)
class Recipe:
    width: int
    layers: int
    shrinkage: float
    learning_rate: float
    max_steps: int
    variant: Variant


@dataclass(frozen=True, kw_only=True)
class Trained:
    network: Network
    curve: Floats  # training and held-out error after each round, from 0; each arm's mean gives 1
    kept: int  # the round that the network is from
    unfinished: bool  # whether it ran out of steps while it was still gaining


def train(
    rows: Rows, held_out: Rows, recipe: Recipe, rng: np.random.Generator, check: Callable[[], None]
) -> Trained:
    """Train until the held-out error stops falling. `check` may raise to cancel.

    What is scored and kept is a running average of the parameters, which is steadier than the
    latest ones.
    """
    learner = _Learner(rows, recipe, rng)
    average = best = learner.start
    curve = [(rows.error(rows.means), held_out.error(rows.means))]
    kept, last_gain = 0, WARM_UP
    least_gain = 0.5 / len(held_out.y)  # a quarter of a unit of log-likelihood
    patience = max(PATIENCE, math.ceil(len(rows.y) / (ROUND * BATCH)))
    for done in range(1, math.ceil(recipe.max_steps / ROUND) + 1):
        check()
        latest, error = learner.advance(done, noise=min(held for _, held in curve))
        average = _blend(average, latest, 4 / (done + 3))
        held = held_out.error(Network(learner.architecture, average).outcomes(held_out.x))
        curve.append((error, held))
        if done >= WARM_UP and held < curve[kept][1]:
            if held < (1 - least_gain) * curve[last_gain][1]:
                last_gain = done
            best, kept = average, done
        if done - last_gain >= patience:
            break
    return Trained(
        network=Network(learner.architecture, best),
        curve=np.array(curve) / np.maximum(curve[0], _LEAST_NOISE),
        kept=kept,
        unfinished=done - last_gain < patience and curve[kept][1] < 0.98 * curve[-PATIENCE][1],
    )


class _Learner:
    """Draws each round's batches, and has the optimiser step through them."""

    def __init__(self, rows: Rows, recipe: Recipe, rng: np.random.Generator) -> None:
        from .objective import Terms
        from .steps import Optimiser

        self.rows, self.recipe, self.rng = rows, recipe, rng
        self.architecture = Architecture(
            inputs=rows.x.shape[1], width=recipe.width, layers=recipe.layers, binary=rows.binary
        )
        self.start = self.architecture.start(rng, rows.means, rows.shares[1])
        variant = recipe.variant
        terms = Terms(
            architecture=self.architecture,
            distance=variant.distance,
            dragon=variant.treatment_weight > 0,
        )
        self._optimiser = Optimiser(self.start, terms, alternate=variant.alternate)
        self._plain_errors = rows.errors(rows.means)
        self._plain_error = rows.error(rows.means)
        self._plain_variance = float(rows.shares @ (rows.means * (1 - rows.means)))

    def advance(self, number: int, noise: float) -> tuple[Parameters, float]:
        """One round. The prior counts for less as `noise`, the held-out error, falls."""
        from .objective import Batch, Strengths

        rows, recipe, variant = self.rows, self.recipe, self.recipe.variant
        drawn, masks = rows.draw(self.rng, ROUND, BATCH), None
        if rows.dropout is not None:
            masks = dropout_masks(rows.dropout[drawn], recipe.layers + 1, recipe.width, self.rng)
        strengths = Strengths(
            shares=rows.shares,
            noise=max(self._plain_variance if rows.binary else noise, _LEAST_NOISE),
            prior=recipe.shrinkage * min(number / WARM_UP, 1) ** 2 / rows.effective_size,
            distance=variant.distance_weight,
            treatment=variant.treatment_weight,
            targeted=variant.targeted_weight,
        )
        parameters, error = self._optimiser.advance(
            Batch(rows.x[drawn], rows.y[drawn], masks), strengths, recipe.learning_rate
        )
        # An outlier that was drawn often makes the error of any model large.
        plain = max(self._plain_error, self._plain_errors[drawn].mean(axis=(0, 2)) @ rows.shares)
        if not (error < _BLOWN_UP * max(plain, 0.01) and np.isfinite(np.hstack(parameters)).all()):
            raise EstimationError(
                f"Training diverged: the network's error blew up within {number * ROUND:,} steps. "
                f"Lower learning_rate, which is {recipe.learning_rate:g}.",
                argument="learning_rate",
            )
        return parameters, error


def _blend(old: Parameters, new: Parameters, share: float) -> Parameters:
    shared, control, treated = (a + share * (b - a) for a, b in zip(old, new, strict=True))
    return shared, control, treated
