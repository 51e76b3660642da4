"""Gradient-boosted trees on binned columns (Friedman 2002), for squared and logistic loss.

A tree is stored as a heap: node k has the children 2k and 2k + 1, and the root is 1. A node that
does not split sends every row to its left child, so prediction needs no branches.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from .blocks import Floats, Ints

DEPTH = 5
_NEVER = 255  # no bin lies above this cut

_SAMPLED_ROWS = 30_000  # a tree grows on half the rows, but on no more than about this many
_SAMPLED_COLUMNS = 0.6
# Below the root, a split must gain this many noise variances, which the best of many useless
# splits seldom does. So trees are deep only where the data show interactions.
_WORTHWHILE = 7.0


class Trees(NamedTuple):
    column: Ints
    cut: Ints
    value: Floats
    depth: Ints

    @classmethod
    def blank(cls, count: int) -> Trees:
        return cls(
            np.zeros((count, 2**DEPTH), np.uint16),
            np.full((count, 2**DEPTH), _NEVER, np.uint8),
            np.zeros((count, 2 ** (DEPTH + 1))),
            np.zeros(count, np.int64),
        )

    def first(self, count: int) -> Trees:
        return Trees(*(part[:count].copy() for part in self))


def bin_edges(x: Floats, bins: int) -> Floats:
    """For each column, cuts between its values near their quantiles, padded with infinity.

    `bins` is a power of two, at most 128.
    """
    return _edges(np.sort(np.ascontiguousarray(x[:: 1 + len(x) // 4096].T)), x, bins)


@njit(nogil=True, cache=True)
def _edges(ordered: Floats, x: Floats, bins: int) -> Floats:
    edges = np.full((len(ordered), bins), np.inf)
    for j in range(len(ordered)):
        values = ordered[j]
        steps = np.flatnonzero(values[1:] > values[:-1])
        count, passed = 0, -1
        for k in range(len(steps)):
            i = int(steps[k])
            left = bins - 1 - count
            if left and (
                len(steps) - k <= left or (i - passed) * (left + 1) >= len(values) - passed
            ):
                edges[j, count] = (values[i] + values[i + 1]) / 2
                count, passed = count + 1, i
        if not count:  # a rare level may be missing from the sorted rows
            low, high = x[:, j].min(), x[:, j].max()
            edges[j, 0] = (low + high) / 2 if high > low else np.inf
    return edges


@njit(nogil=True, cache=True)
def to_bins(x: Floats, edges: Floats, codes: Ints, offset: int) -> None:
    """Write each value's bin into `codes`, from its column `offset` on."""
    found = np.empty(256, np.uint64)
    for start in range(0, len(x), len(found)):
        count = min(len(found), len(x) - start)
        for j in range(x.shape[1]):
            cuts, values = edges[j], x[start : start + count, j]
            found[:] = 0
            step = np.uint64(edges.shape[1] // 2 if cuts[1] < np.inf else 1)
            while step:  # a binary search, for many rows in step
                for i in range(count):
                    found[i] += step * np.uint64(values[i] > cuts[found[i] + step - np.uint64(1)])
                step >>= np.uint64(1)
            for i in range(count):
                codes[start + i, offset + j] = found[i]


@njit(nogil=True, cache=True)
def add_trees(codes: Ints, trees: Trees, start: int, stop: int, score: Floats) -> None:
    """Add the predictions of some trees to `score`."""
    nodes = np.empty(512, np.uint64)
    for first in range(0, len(codes), len(nodes)):
        block, part = codes[first : first + len(nodes)], score[first : first + len(nodes)]
        for t in range(start, stop):
            column, cut, value = trees.column[t], trees.cut[t], trees.value[t]
            nodes[:] = 1
            for _ in range(trees.depth[t]):
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = node + node + np.uint64(block[i, column[node]] > cut[node])
            for i in range(len(block)):
                part[i] += value[nodes[i]]


class Problem(NamedTuple):
    """Rows to boost on. The first `train` of them grow the trees, and the rest judge them."""

    codes: Ints
    bins: Ints  # of each column
    y: Floats
    weights: Floats
    score: Floats  # the prediction so far, or its logit
    train: int
    binary: bool


@njit(nogil=True, cache=True, error_model="numpy")
def boost(
    problem: Problem, trees: Trees, start: int, stop: int, rate: float, random: Ints
) -> Floats:
    """Grow some more trees, and give the held-out loss after each. `random` is one uint64."""
    codes, y, weights, score = problem.codes, problem.y, problem.weights, problem.score
    rows, pairs = np.empty(problem.train + 1, np.uint32), np.empty((problem.train, 2))
    losses = np.zeros(stop - start)
    for t in range(start, stop):
        count = _draw(problem.train, min(0.5, _SAMPLED_ROWS / problem.train), random, rows)
        squares = curvature = 0.0
        for i in rows[:count]:
            p = 1 / (1 + np.exp(-score[i])) if problem.binary else score[i]
            pairs[i, 0] = weights[i] * (y[i] - p)
            pairs[i, 1] = weights[i] * p * (1 - p) if problem.binary else weights[i]
            squares, curvature = squares + pairs[i, 0] ** 2, curvature + pairs[i, 1]
        columns = np.empty(codes.shape[1] + 1, np.uint32)
        share = max(_SAMPLED_COLUMNS, 4 / codes.shape[1])
        columns = columns[: _draw(codes.shape[1], share, random, columns)]
        if curvature > 0 and len(columns):
            _grow(problem, rows[:count], columns, pairs, squares / curvature, trees, t, rate)
        add_trees(codes, trees, t, t + 1, score)
        for i in range(problem.train, len(y)):
            if problem.binary:
                loss = np.log(1 + np.exp(-abs(score[i]))) + max(score[i], 0) - y[i] * score[i]
            else:
                loss = (y[i] - score[i]) ** 2
            losses[t - start] += weights[i] * loss
    return losses


@njit(nogil=True, cache=True)
def _draw(size: int, share: float, random: Ints, chosen: Ints) -> int:
    """Choose each position with this chance, by a linear congruential generator."""
    state, limit, count = random[0], np.uint64(share * 2.0**32), 0
    for i in range(size):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        chosen[count] = i
        count += (state >> np.uint64(32)) < limit
    random[0] = state
    return count


@njit(nogil=True, cache=True, error_model="numpy")
def _grow(
    problem: Problem,
    rows: Ints,
    columns: Ints,
    pairs: Floats,
    noise: float,
    trees: Trees,
    t: int,
    rate: float,
) -> None:
    """Grow tree t on the rows' gradients and curvatures, which are the `pairs`."""
    codes, value = problem.codes, trees.value[t]
    lightest, ridge = (1.0, 3.0) if problem.binary else (3.0, 3.0)
    offsets = np.zeros(len(columns) + 1, np.uint32)
    for k in range(len(columns)):
        offsets[k + 1] = offsets[k] + 2 * problem.bins[columns[k]]
    histograms = np.empty((2**DEPTH, offsets[-1]))
    spans, spare = np.zeros((2 ** (DEPTH + 1), 2), np.int64), np.empty_like(rows)
    spans[1, 1] = len(rows)
    _count(codes, rows, columns, offsets, pairs, histograms[1])
    for node in range(1, 2**DEPTH):
        left, right, low, high = 2 * node, 2 * node + 1, spans[node, 0], spans[node, 1]
        value[left] = value[node]
        if low == high:
            continue
        gain, k, cut, below, above = _best_split(histograms[node], offsets, lightest, ridge)
        if gain <= (_WORTHWHILE * noise if node > 1 else 0.0):
            continue
        trees.column[t, node], trees.cut[t, node] = columns[k], cut
        trees.depth[t] = int(np.log2(node + 0.5)) + 1
        value[left], value[right] = rate * below, rate * above
        if left < 2**DEPTH:
            middle = low + _partition(codes[:, columns[k]], cut, rows[low:high], spare)
            spans[left, 0], spans[left, 1] = low, middle
            spans[right, 0], spans[right, 1] = middle, high
            small, large = (left, right) if middle - low < high - middle else (right, left)
            part = rows[spans[small, 0] : spans[small, 1]]
            _count(codes, part, columns, offsets, pairs, histograms[small])
            for b in range(offsets[-1]):
                histograms[large, b] = histograms[node, b] - histograms[small, b]


@njit(nogil=True, cache=True)
def _count(
    codes: Ints, rows: Ints, columns: Ints, offsets: Ints, pairs: Floats, histogram: Floats
) -> None:
    histogram[:] = 0.0
    for i in rows:
        gradient, curvature = pairs[i, 0], pairs[i, 1]
        for k in range(len(columns)):
            at = offsets[k] + np.uint64(2) * codes[i, columns[k]]
            histogram[at] += gradient
            histogram[at + np.uint64(1)] += curvature


@njit(nogil=True, cache=True, error_model="numpy")
def _best_split(
    histogram: Floats, offsets: Ints, lightest: float, ridge: float
) -> tuple[float, int, int, float, float]:
    """The gain, the column's place among those drawn, the cut, and the two sides' steps."""
    gradient, curvature = histogram[: offsets[1] : 2].sum(), histogram[1 : offsets[1] : 2].sum()
    unsplit = gradient * gradient / (curvature + ridge)
    best, place, cut, below, above = unsplit, 0, 0, 0.0, 0.0
    for k in range(len(offsets) - 1):
        bins, g, h = histogram[offsets[k] : offsets[k + 1]], 0.0, 0.0
        for b in range(len(bins) // 2 - 1):
            g, h = g + bins[2 * b], h + bins[2 * b + 1]
            left, right, rest = h + ridge, curvature - h + ridge, gradient - g
            fit = g * g * right + rest * rest * left
            if fit > best * left * right and lightest <= h <= curvature - lightest:
                best, place, cut, below, above = fit / (left * right), k, b, g / left, rest / right
    return best - unsplit, place, cut, below, above


@njit(nogil=True, cache=True)
def _partition(codes: Ints, cut: int, rows: Ints, spare: Ints) -> int:
    """Move the rows at or below the cut to the front, keeping their order, and count them."""
    below = above = 0
    for k in range(len(rows)):
        i = rows[k]
        rows[below] = spare[above] = i
        low = codes[i] <= cut
        below, above = below + low, above + 1 - low
    for k in range(above):
        rows[below + k] = spare[k]
    return below
