"""Open paths: the routes along which two nodes are associated (d-connection; Pearl 1988)."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from .graph import Edge, Graph, Name

Path = tuple[Name, ...]
Step = tuple[Name, bool]  # a node, and whether the arrow that we came by points at it


def open_path(
    graph: Graph, sources: Iterable[Name], targets: Collection[Name], given: Collection[Name] = ()
) -> Path | None:
    """A shortest path that `given` leaves open, or None if the two sets are d-separated."""
    return _search(graph, [(source, False) for source in sources], targets, set(given), ())


def open_paths(graph: Graph, source: Name, target: Name, given: Collection[Name]) -> Iterator[Path]:
    """For each arrow at `source`, a shortest open path to `target` that starts along it."""
    for step in _steps(graph, source, up=True, down=True):
        if rest := _search(graph, [step], {target}, set(given), {source}):
            yield (source, *rest)


def trek_into(graph: Graph, source: Name, target: Name, avoid: Collection[Name]) -> Path | None:
    """A shortest path with no collider that ends with an arrow into `target`."""
    parents = set(graph.parents[target]).difference(avoid)
    found = _search(graph, [(source, False)], parents, set(), {target, *avoid})
    return found and (*found, target)


def arrows(graph: Graph, path: Path) -> list[Edge]:
    return [(a, b) if graph.network.has_edge(a, b) else (b, a) for a, b in pairwise(path)]


def colliders(graph: Graph, path: Path) -> list[Name]:
    """The nodes at which two of the path's arrows meet head to head."""
    return [one[1] for one, other in pairwise(arrows(graph, path)) if one[1] == other[1]]


def spell(graph: Graph, path: Path) -> str:
    """Such as 'x <- z -> y'."""
    steps = (f" {'->' if graph.network.has_edge(a, b) else '<-'} {b}" for a, b in pairwise(path))
    return f"{path[0]}{''.join(steps)}"


def _steps(graph: Graph, node: Name, *, up: bool, down: bool) -> Iterator[Step]:
    if up:
        yield from ((parent, False) for parent in graph.parents[node])
    if down:
        yield from ((child, True) for child in graph.children[node])


def _search(
    graph: Graph,
    first: list[Step],
    targets: Collection[Name],
    given: set[Name],
    avoid: Collection[Name],
) -> Path | None:
    """Breadth first. A walk that repeats a node can be cut short, so the result never does."""
    opened = graph.ancestors(given)
    came_from: dict[Step, Step | None] = dict.fromkeys(first)
    waiting = deque(first)
    while waiting:
        node, pointed_at = step = waiting.popleft()
        if node in targets:
            return _traced(step, came_from)
        passes = node not in given
        up = node in opened if pointed_at else passes
        for following in _steps(graph, node, up=up, down=passes):
            if following not in came_from and following[0] not in avoid:
                came_from[following] = step
                waiting.append(following)
    return None


def _traced(step: Step | None, came_from: dict[Step, Step | None]) -> Path:
    nodes = []
    while step is not None:
        nodes.append(step[0])
        step = came_from[step]
    return tuple(reversed(nodes))
