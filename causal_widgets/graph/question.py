"""What must be adjusted for to learn the effect of one node on another."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from ..errors import GraphError
from .graph import Graph, Name
from .paths import Path, open_path, open_paths
from .separators import Separators


class Question:
    """The complete adjustment criterion (Shpitser, VanderWeele and Robins 2010)."""

    def __init__(self, graph: Graph, treatment: object, outcome: object) -> None:
        self.graph = graph
        self.treatment, self.outcome = graph.node(treatment), graph.node(outcome)
        if self.treatment == self.outcome:
            raise GraphError(
                f"{treatment!r} is given as both treatment and outcome. Pick another.",
                argument="outcome",
            )
        for role, node in (("treatment", self.treatment), ("outcome", self.outcome)):
            if node in graph.hidden:
                raise GraphError(
                    f"The {role}, {node!r}, is marked hidden in the graph. Remove the mark.",
                    argument="dag",
                )
        self.affected = graph.descendants([self.treatment])
        # The nodes that carry the effect: mediators and the outcome, or none if there is no route.
        self.causal = (self.affected & graph.ancestors([self.outcome])) - {self.treatment}
        self.forbidden = graph.descendants(self.causal) | {self.treatment, self.outcome}

    @cached_property
    def back_doors(self) -> Graph:
        """The graph less the first arrow of each causal path, so that any open path is bias."""
        return self.graph.without((self.treatment, node) for node in self.causal)

    @cached_property
    def _separators(self) -> Separators:
        allowed = set(self.graph.observed) - self.forbidden
        return Separators(self.back_doors, self.treatment, self.outcome, allowed)

    def is_valid(self, covariates: Collection[Name]) -> bool:
        """Whether adjusting for these nodes, hidden or not, gives the effect."""
        return self.forbidden.isdisjoint(covariates) and not open_path(
            self.back_doors, [self.treatment], {self.outcome}, covariates
        )

    def biasing_paths(self, covariates: Collection[Name]) -> list[Path]:
        """Paths that stay open, shortest first, once the forbidden covariates are taken out."""
        given = set(covariates) - self.forbidden
        return sorted(open_paths(self.back_doors, self.treatment, self.outcome, given), key=len)

    def unblockable_path(self) -> Path | None:
        """If no set is valid, a path that stays open with every usable cause adjusted for."""
        causes = self.graph.ancestors([self.treatment, self.outcome])
        given = causes - self.forbidden - self.graph.hidden
        return open_path(self.back_doors, [self.treatment], {self.outcome}, given)

    def minimal_sets(self) -> Iterator[tuple[Name, ...]]:
        return self._separators.minimal()

    def best_set(self) -> tuple[Name, ...] | None:
        """The valid set nearest the outcome, or None if no set is valid.

        With no hidden nodes it is the set of least variance (Henckel, Perković and Maathuis 2022).
        """
        return self._separators.around_target() if self._separators.exist else None
