"""Sets that d-separate two nodes, found as vertex cuts of the moral graph of their ancestors.

van der Zander, Liśkiewicz and Textor (2019). Sets of nodes are the bits of an integer.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import combinations

from .graph import Graph, Name


def _members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Separators:
    """The subsets of `allowed` that d-separate `source` from `target`."""

    def __init__(self, graph: Graph, source: Name, target: Name, allowed: Iterable[Name]) -> None:
        self._graph = graph
        self._source, self._target = self._bits([source]), self._bits([target])
        self._neighbours = [0] * len(graph.nodes)
        ancestors = graph.ancestors([source, target])
        for node in ancestors:
            self._join(self._bits([node, *graph.parents[node]]))
        self._bypass(self._bits(ancestors.difference(allowed, [source, target])))

    @property
    def exist(self) -> bool:
        return not self._border(self._source) & self._target

    def around_target(self) -> tuple[Name, ...]:
        """The separator that says most about the target. It need not be minimal."""
        return self._names(self._border(self._target))

    def minimal(self) -> Iterator[tuple[Name, ...]]:
        """Each minimal separator once, with polynomial delay (Kloks and Kratsch 1998)."""
        if not self.exist:
            return
        first = self._nearest(self._source)
        seen, waiting = {first}, deque([first])
        yield self._names(first)
        while waiting:
            cut = waiting.popleft()
            side = self._component(self._source, ~cut)
            for member in _members(cut & ~self._border(self._target)):
                if (moved := self._nearest(side | 1 << member)) not in seen:
                    seen.add(moved)
                    waiting.append(moved)
                    yield self._names(moved)

    def _nearest(self, side: int) -> int:
        """The minimal separator that lies next to a connected set around the source."""
        return self._border(self._component(self._target, ~(side | self._border(side))))

    def _join(self, clique: int) -> None:
        for member in _members(clique):
            self._neighbours[member] |= clique

    def _bypass(self, unusable: int) -> None:
        """Take out nodes that cannot be in a separator, joining up what they linked."""
        left = unusable
        while left:
            part = self._component(left & -left, unusable)
            self._join(self._border(part))
            left &= ~part
        self._neighbours = [bits & ~unusable for bits in self._neighbours]

    def _border(self, inside: int) -> int:
        around = 0
        for member in _members(inside):
            around |= self._neighbours[member]
        return around & ~inside

    def _component(self, start: int, within: int) -> int:
        found = frontier = start
        while frontier:
            frontier = self._border(frontier) & within & ~found
            found |= frontier
        return found

    def _bits(self, nodes: Iterable[Name]) -> int:
        return sum(1 << self._graph.position[node] for node in nodes)

    def _names(self, bits: int) -> tuple[Name, ...]:
        return tuple(self._graph.nodes[member] for member in _members(bits))


def implied_independences(graph: Graph) -> Iterator[tuple[Name, Name, tuple[Name, ...]]]:
    """Each pair of observed nodes that other observed nodes separate, with one minimal set."""
    observed = graph.observed
    for a, b in combinations(observed, 2):
        if not graph.network.has_edge(a, b) and not graph.network.has_edge(b, a):
            given = next(Separators(graph, a, b, observed).minimal(), None)
            if given is not None:
                yield a, b, given
