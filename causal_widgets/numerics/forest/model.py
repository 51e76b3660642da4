"""A forest of honest trees, grown in little bags (Sexton and Laake 2009)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from ..binning import Bins
from ..blocks import Floats, Ints
from .predict import local_slopes
from .split import BINS
from .tree import grow, halve, node_means

# Runs a task on each item, perhaps on threads, and gives the results in order.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_BLOCK_LEAVES = 2_000_000  # rows times trees that are predicted at once
_NEW_ROWS = np.empty((0, 0), np.uint8)


@dataclass(frozen=True)
class Slopes:
    """Local slopes of the outcome on the treatment."""

    value: Floats
    variance: Floats


@dataclass(frozen=True)
class Forest:
    bins: Bins
    nodes: Ints  # of every tree in turn: see `tree`
    means: Floats
    edges: Ints

    def predict(self, x: Floats, mapper: Mapper = map) -> Slopes:
        return self._slopes(np.ascontiguousarray(self.bins(x).T), None, mapper)

    def _slopes(self, binned: Ints, halves: Ints | None, mapper: Mapper) -> Slopes:
        """`halves` has a row of packed bits for each pair of bags."""
        size = 8 * max(32, _BLOCK_LEAVES // 8 // max(len(self.edges) - 1, 256))

        def block(start: int) -> Floats:
            rows, taken = binned[start : start + size], _NEW_ROWS
            if halves is not None:
                taken = np.unpackbits(halves[:, start // 8 : (start + size) // 8], axis=1)
            out = np.empty((4, len(rows)))
            local_slopes(self.nodes, self.means, self.edges, rows, taken, out)
            return np.array([out[0], _debiased(*out[1:])])

        return Slopes(*np.hstack(list(mapper(block, range(0, len(binned), size)))))


def grow_forest(
    x: Floats,
    y: Floats,
    w: Floats,
    treated: Floats,
    weights: Floats,
    units: Ints,
    *,
    trees: int,
    fewest: int,
    candidates: int,
    rng: np.random.Generator,
    growing: Mapper = map,
    scoring: Mapper = map,
) -> tuple[Forest, Slopes]:
    """The forest, and its out-of-bag slopes.

    `y` and `w` are the centred outcome, on a scale near one, and the centred treatment. Rows with
    the same number in `units` are drawn together. A leaf has `fewest` rows of each arm among
    those that chose the splits. An odd number of trees is rounded up.
    """
    bins = Bins.of(x, BINS)
    binned = np.ascontiguousarray(bins(x).T)
    values = np.stack([y, w, weights, treated], axis=1, dtype=np.float32)
    everyone, units = np.argsort(units, kind="stable").astype(np.uint32), units.astype(np.int64)
    bags = math.ceil(trees / 2)
    streams = rng.spawn(math.ceil(bags / 2))

    def two_bags(k: int) -> tuple[list[tuple[Ints, Floats]], Ints]:
        """They take opposite halves, so every row is out of bag for half of the trees."""
        halves, grown = halve(everyone, units, streams[k]), []
        for half in halves[: bags - 2 * k]:
            for _ in range(2):
                choosing, filling = halve(half, units, streams[k])
                nodes = grow(binned, values, choosing, candidates, fewest, streams[k])
                grown.append((nodes, node_means(nodes, binned, values, filling)))
        taken = np.zeros(len(y), np.uint8)
        taken[halves[0]] = 1
        return grown, np.packbits(taken)

    batches, taken = zip(*growing(two_bags, range(len(streams))), strict=True)
    nodes, means = zip(*(tree for batch in batches for tree in batch), strict=True)
    edges = np.cumsum([0, *map(len, nodes)])
    forest = Forest(bins, np.concatenate(nodes), np.concatenate(means), edges)
    return forest, forest._slopes(binned, np.array(taken), scoring)


def _debiased(between: Floats, noise: Floats, bags: Floats) -> Floats:
    """The variance between bags less its noise, as a posterior mean that cannot be negative."""
    error = np.maximum(between, noise) * np.sqrt(2 / bags)
    ratio = (between - noise) / np.maximum(error, 1e-300)
    hazard = np.exp(-(ratio**2) / 2 - log_ndtr(ratio)) / math.sqrt(2 * math.pi)
    return error * (ratio + hazard)
