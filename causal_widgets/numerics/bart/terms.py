"""What trees and linear terms share: a role, and normal values that can be integrated out."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ..blocks import Floats, Ints
from . import passes

# What a term's value is multiplied by for a control row and for a treated one, by role. The first
# role is the prognostic one, the next three carry the effect, and the last switches a term off.
CODES = np.array([[1.0, 1.0], [-0.5, 0.5], [0.0, 1.0], [-1.0, 0.0], [0.0, 0.0]])
OFF = 4


class Rows(NamedTuple):
    """The training rows, controls first."""

    edges: Ints  # arm a has the rows from edges[a] to edges[a + 1]
    weight: Floats
    residual: Floats  # times the weight
    precision: Floats  # of each arm's noise


class Roles(NamedTuple):
    """The prior of a term's role, and of its values in that role."""

    concentration: Floats  # the Dirichlet prior of the chances
    typical: float  # the scale of the variances' prior
    log_chance: Floats
    variance: Floats


class Lines(NamedTuple):
    """Two linear terms for each column, so that it can have a slope of its own in each arm."""

    design: Floats  # a row for each column
    squares: Floats  # each column's weighted sum of squares in each arm
    role: Ints
    value: Floats


@njit(nogil=True, cache=True)
def pooled(precision: Floats, role: int, cell: Floats) -> tuple[float, float]:
    """The information and the score of a term's value.

    A `cell` holds the weight in each arm, and then the sum of the residuals in each.
    """
    control, treated = CODES[role, 0] * precision[0], CODES[role, 1] * precision[1]
    information = control * CODES[role, 0] * cell[0] + treated * CODES[role, 1] * cell[1]
    return information, control * cell[2] + treated * cell[3]


@njit(nogil=True, cache=True)
def evidence(information: float, score: float, variance: float) -> float:
    """The log likelihood with a value integrated out, less that with a value of zero."""
    spread = 1 + information * variance
    return 0.5 * (variance * score * score / spread - math.log(spread))


@njit(nogil=True, cache=True)
def draw_value(information: float, score: float, variance: float, normal: float) -> float:
    posterior = 1 / (information + 1 / variance)
    return posterior * score + math.sqrt(posterior) * normal


@njit(nogil=True, cache=True)
def draw_role(log_odds: Floats, uniform: float) -> int:
    """A position, with chances in proportion to exp(log_odds), which is overwritten."""
    highest, total = log_odds[0], 0.0
    for value in log_odds:
        highest = max(highest, value)
    for role in range(len(log_odds)):
        total += math.exp(log_odds[role] - highest)
        log_odds[role] = total
    role = 0
    while log_odds[role] < uniform * total:
        role += 1
    return role


@njit(nogil=True, cache=True)
def update_lines(rows: Rows, lines: Lines, roles: Roles, rng: np.random.Generator) -> None:
    """Redraw each linear term's role and slope, given everything else."""
    cell, moved, log_odds = np.empty(4), np.empty(2), np.empty(len(CODES))
    for j in range(len(lines.design)):
        column = lines.design[j]
        for arm in range(2):
            cell[arm], moved[arm] = lines.squares[j, arm], 0.0
            cell[2 + arm] = passes.dot(rows.residual, column, rows.edges[arm], rows.edges[arm + 1])
        for k in range(2 * j, 2 * j + 2):
            _put_back(cell, moved, lines.role[k], lines.value[k])
            for role in range(len(CODES)):
                information, score = pooled(rows.precision, role, cell)
                gain = evidence(information, score, roles.variance[role])
                log_odds[role] = roles.log_chance[role] + gain
            lines.role[k] = role = draw_role(log_odds, rng.random())
            information, score = pooled(rows.precision, role, cell)
            normal = rng.standard_normal()
            lines.value[k] = draw_value(information, score, roles.variance[role], normal)
            _put_back(cell, moved, role, -lines.value[k])
        for arm in range(2):
            if moved[arm]:
                start, stop = rows.edges[arm], rows.edges[arm + 1]
                passes.shift_along(rows.residual, rows.weight, column, start, stop, moved[arm])


@njit(nogil=True, cache=True)
def _put_back(cell: Floats, moved: Floats, role: int, value: float) -> None:
    for arm in range(2):
        moved[arm] += CODES[role, arm] * value
        cell[2 + arm] += CODES[role, arm] * value * cell[arm]
