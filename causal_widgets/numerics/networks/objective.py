"""What training minimises: the negative log-posterior per row, plus the method's own terms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from .distances import DISTANCES, standardised
from .model import (
    Architecture,
    Array,
    Layer,
    Parameters,
    Shared,
    clever_covariate,
    head_output,
    hidden,
    linear,
)

# The prior. Each input pays for the length of its weights, and for the logarithm of that length,
# which switches idle inputs off and hardly shrinks the others.
_INPUT_LOGARITHM = 5.0
_INPUT_FLOOR = 0.05
_HEADS_TIE = 30.0  # the precision of the heads' differences; that of any other weight is 1


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The parts of the objective that are compiled in."""

    architecture: Architecture
    distance: str | None
    dragon: bool


class Strengths(NamedTuple):
    """The numbers in the objective, which can change without compiling again."""

    shares: Array  # of the control and the treated arm in the sample
    noise: Array  # the variance of the outcome about the network's predictions
    prior: Array  # shrinkage over the number of rows
    distance: Array
    treatment: Array
    targeted: Array


class Batch(NamedTuple):
    """As many control rows as treated ones: the first axis of each array is the arm."""

    x: Array
    y: Array
    masks: Array  # for dropout, by arm, hidden layer, row and unit; or None


def objective(
    parameters: Parameters, batch: Batch, strengths: Strengths, terms: Terms, arms: tuple[int, ...]
) -> tuple[Array, Array]:
    """The loss on the batch's rows from these arms, and their error: squared, or log loss."""
    shape = terms.architecture
    shared = shape.shared(jnp, parameters[0])
    phi = _represent(shared, batch, arms)
    difference = (parameters[2] - parameters[1])[:-1]  # the last entry is the arm's level
    prior = _shared_prior(shared) * len(arms) / 2 + _HEADS_TIE * jnp.sum(difference**2) / 2
    loss = error = jnp.zeros((), jnp.float32)
    for arm in arms:
        head = shape.head(jnp, parameters[1 + arm])
        masks = None if batch.masks is None else batch.masks[arm, shape.layers :]
        output, y = head_output(jnp, head, phi[arm], masks), batch.y[arm]
        errors = _log_loss(output, y) if shape.binary else (y - output) ** 2
        misfit = errors if shape.binary else errors / (2 * strengths.noise)
        if terms.dragon:
            residual = y - (jax.nn.sigmoid(output) if shape.binary else output)
            misfit = _dragon_loss(misfit, residual, shared, phi[arm], arm, strengths)
        loss += strengths.shares[arm] * misfit.mean()
        error += strengths.shares[arm] * errors.mean()
        prior += _ridge(head)
    if terms.distance:
        loss += strengths.distance * DISTANCES[terms.distance](*standardised(phi[0], phi[1]))
    return loss + strengths.prior * prior, error


def _represent(shared: Shared, batch: Batch, arms: tuple[int, ...]) -> dict[int, Array]:
    """Each arm's Φ, from one pass over all their rows."""
    x = jnp.concatenate([batch.x[arm] for arm in arms])
    masks = None if batch.masks is None else jnp.concatenate([batch.masks[a] for a in arms], axis=1)
    return dict(zip(arms, jnp.split(hidden(jnp, shared.layers, x, masks), len(arms)), strict=True))


def _shared_prior(shared: Shared) -> Array:
    (first, _), *others = shared.layers
    lengths = jnp.sqrt(jnp.sum(first**2, axis=1) + 1e-6)
    inputs = jnp.sum(lengths + _INPUT_LOGARITHM * jnp.log(lengths + _INPUT_FLOOR))
    return inputs + _ridge([*others, shared.treatment])


def _ridge(layers: list[Layer]) -> Array:
    return sum(jnp.sum(weights**2) for weights, _ in layers) / 2


def _dragon_loss(
    misfit: Array, residual: Array, shared: Shared, phi: Array, arm: int, strengths: Strengths
) -> Array:
    """Add the error that the targeted correction leaves, and the log loss of the treatment."""
    logit = linear(shared.treatment, phi)
    left = residual - shared.epsilon * clever_covariate(arm, jax.nn.sigmoid(logit))
    targeted = left**2 / (2 * strengths.noise)
    # An average, as a sum would count each outcome twice against the prior.
    outcome = (misfit + strengths.targeted * targeted) / (1 + strengths.targeted)
    return outcome + strengths.treatment * _log_loss(logit, arm)


def _log_loss(logit: Array, y: Array) -> Array:
    return jax.nn.softplus(logit) - y * logit
