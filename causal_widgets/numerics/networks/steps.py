"""A run of optimiser steps, compiled once for all folds, fits and numbers of rows."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from .model import Array, Parameters
from .objective import Batch, Strengths, Terms, objective

# In single precision like all else here, whatever the user has set JAX's own to.
_ADAM = optax.scale_by_adam(b1=np.float32(0.9), b2=np.float32(0.99))


class Optimiser:
    """Adam, with a state for each part of the network, so that a head can sit a step out.

    It stays on the CPU, where networks this small are quickest and results repeat exactly.
    """

    def __init__(self, parameters: Parameters, terms: Terms, *, alternate: bool) -> None:
        self._terms = terms
        self._turns = ((0,), (1,)) if alternate else ((0, 1),)
        shapes = jax.eval_shape(lambda parts: tuple(map(_ADAM.init, parts)), parameters)
        moments = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self._state = jax.device_put((parameters, moments), jax.devices("cpu")[0])

    def advance(
        self, batches: Batch, strengths: Strengths, learning_rate: float
    ) -> tuple[Parameters, float]:
        """Take a step for each batch. Gives the steps' mean parameters and mean error."""
        given = jax.tree.map(lambda a: np.asarray(a, np.float32), (batches, strengths))
        self._state, mean, error = _advance(
            self._state, *given, learning_rate, terms=self._terms, turns=self._turns
        )
        return jax.device_get(mean), float(error)


@partial(jax.jit, static_argnames=("terms", "turns"))
def _advance(
    state: Any,
    batches: Batch,
    strengths: Strengths,
    learning_rate: Array,
    terms: Terms,
    turns: tuple[tuple[int, ...], ...],
) -> tuple[Any, Parameters, Array]:
    gradient = jax.grad(objective, has_aux=True)

    def step(carried: Any, batch: Batch) -> tuple[Any, Array]:
        (parameters, moments), total = carried
        parameters, moments, errors = list(parameters), list(moments), []
        for arms in turns:
            slopes, error = gradient(tuple(parameters), batch, strengths, terms, arms)
            errors.append(error)
            for part in (0, *(1 + arm for arm in arms)):
                direction, moments[part] = _ADAM.update(slopes[part], moments[part])
                parameters[part] -= learning_rate * direction
        total = optax.tree_utils.tree_add(total, tuple(parameters))
        return ((tuple(parameters), tuple(moments)), total), sum(errors)

    zeros = optax.tree_utils.tree_zeros_like(state[0])
    (state, total), errors = jax.lax.scan(step, (state, zeros), batches)
    return state, jax.tree.map(lambda part: part / len(errors), total), errors.mean()
