"""One method's fit of one study, with the evidence about it. `Result` is its public face."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Event

import pandas as pd

from ..checks import balance, overlap, population
from ..checks.balance import Moments
from ..checks.weights import WeightSummary, effective_size_check, weights_check
from ..core import nuisance
from ..core.check import Check
from ..core.data.roles import check_against_graph
from ..core.estimands import Estimand
from ..core.fit import ArmMeans, Fit
from ..core.method import Method
from ..core.nuisance import SeparationError
from ..core.run import Progress, Run
from ..core.sample import PerRow, Sample
from ..core.study import Study
from ..errors import SpecificationError
from ..phrases import counted

FEW_CLUSTERS = 30


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    study: Study
    method: Method
    estimand: Estimand
    fit: Fit
    run: Run  # holds the seed and the shared fits
    frame_name: str = "df"  # what exported code calls the frame
    ledger: Callable[[], pd.DataFrame] | None = None  # of the panel that made it, for the report

    @property
    def sample(self) -> Sample:
        """All the study's usable rows; `fit.sample` lacks those that were trimmed."""
        return self.study._prepared.sample

    @property
    def means(self) -> ArmMeans:
        if self.fit.means is None:
            raise SpecificationError(
                "This study has no outcome, so there is no effect. Add one with "
                "study.replace(outcome=...).",
                argument="outcome",
            )
        return self.fit.means

    def later(self, progress: Progress | None = None) -> Run:
        """A run for work that the finished fit is asked for, with its seed and shared fits."""
        return replace(self.run, progress=progress, cancel=Event())

    @cached_property
    def before(self) -> Moments:
        sample = self.sample
        return self.run.shared(("moments", sample), lambda: Moments.of(sample, lambda b: b.s))

    @cached_property
    def balance(self) -> pd.DataFrame:
        return balance.balance_table(self.sample, self.before, self.fit, self.estimand)

    @cached_property
    def population(self) -> pd.DataFrame:
        return population.population_table(self.sample, self.balance, self.estimand)

    @cached_property
    def weight_summary(self) -> WeightSummary:
        return WeightSummary.of(self.fit)

    @cached_property
    def scores(self) -> PerRow:
        """The fit's propensity scores, or logistic ones if its method uses none."""
        return self.fit.propensity or nuisance.propensity(self.fit.sample, self.later()).values

    @cached_property
    def used(self) -> tuple[int, int]:
        """The numbers of control and treated rows that the answer rests on."""
        fit = self.fit
        if self.sample.n - sum(count for _, count in fit.left_out) == fit.sample.n:
            return fit.sample.sizes
        control, treated = self.weight_summary.rows
        return int(control), int(treated)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """Those that the fit adds to the study's own."""
        return tuple(self._checks())

    @property
    def all_checks(self) -> tuple[Check, ...]:
        return (*self.checks, *self.study._prepared.checks)

    @cached_property
    def graph_checks(self) -> tuple[Check, ...]:
        """What the graph says of the adjustment that this method really makes."""
        study, identification = self.study, self.method.supports.identification
        if identification == "randomisation":
            return check_against_graph(study._source, study._roles, ())
        return () if identification == "front door" else study._graph_checks

    def _checks(self) -> Iterator[Check]:
        fit, identification = self.fit, self.method.supports.identification
        if identification != "front door":  # which does not need the arms to be alike
            adjusted = identification != "randomisation"
            yield balance.balance_check(
                self.sample, self.balance, adjusted=adjusted, note=fit.weights_note
            )
        try:
            yield overlap.overlap_check(fit, self.scores, self.estimand)
        except SeparationError as error:
            yield Check("overlap", "fail", str(error))
        yield weights_check(fit, self.weight_summary)
        yield effective_size_check(self.weight_summary)
        if identification != "randomisation":
            yield from overlap.one_arm_levels(fit, self.balance, self.estimand)
        yield from fit.checks
        yield from self.graph_checks
        if fit.means is not None:
            yield from self._interval_checks(fit.means)

    def _interval_checks(self, means: ArmMeans) -> Iterator[Check]:
        sample = self.fit.sample
        if self.fit.caveat:
            yield Check("interval", "ok", self.fit.caveat)
        if sample.clustered:
            groups = int(means.df) + 1
            few = groups < FEW_CLUSTERS or min(sample.clusters_by_arm) < FEW_CLUSTERS / 3
            control, treated = sample.clusters_by_arm
            yield Check(
                "clusters",
                "warn" if few else "ok",
                f"The interval allows for {counted(groups, 'cluster')} of {self.study.clusters!r}: "
                f"{treated:,} have treated rows and {control:,} have controls.",
                "With so few clusters it is likely too narrow." if few else "",
                loud=few,
            )
        if sample.binary_outcome and not all(-1e-9 <= risk <= 1 + 1e-9 for risk in means.values):
            control, treated = means.values
            yield Check(
                "outcome range",
                "fail" if abs(treated - control) > 1 else "warn",
                f"The estimated risks, {treated:.3g} if treated and {control:.3g} if not, should "
                f"lie between 0 and 1; the risk difference is {treated - control:.3g}.",
                "Heavy weights cause this. Use normalised ipw or tmle, which stay in range.",
            )
