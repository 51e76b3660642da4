"""The answer to one question."""

from __future__ import annotations

from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from ..core.contrasts import contrast
from ..core.method import Method
from ..core.study import Study
from . import tables
from .analysis import Analysis
from .code import result_code
from .progress import progress_bar
from .subgroups import subgroups
from .summary import summarise
from .unit_effects import unit_effects

if TYPE_CHECKING:
    from ..plots.style import Chart
    from .falsification import NegativeControl, Placebo
    from .heterogeneity import Heterogeneity
    from .sensitivity import Sensitivity
    from .targeting import Targeting


class Result:
    """An effect with its interval, and the evidence about it. `estimate` makes one."""

    __slots__ = ("_analysis",)
    _analysis: Analysis

    def __init__(self, analysis: Analysis) -> None:
        object.__setattr__(self, "_analysis", analysis)

    @property
    def estimate(self) -> float:
        """The mean outcome under treatment less that under control."""
        return contrast(self._analysis.means).estimate

    @property
    def std_error(self) -> float:
        """The standard error of `estimate`."""
        return contrast(self._analysis.means).std_error

    @property
    def conf_int(self) -> tuple[float, float]:
        """The 95% interval of `estimate`."""
        found = contrast(self._analysis.means)
        return found.conf_low, found.conf_high

    @property
    def p_value(self) -> float:
        """The two-sided p-value of no effect."""
        return contrast(self._analysis.means).p_value

    @property
    def study(self) -> Study:
        """The data and the question."""
        return self._analysis.study

    @property
    def method(self) -> Method:
        """The method with its options. Its `name` is the registry's."""
        return self._analysis.method

    @property
    def estimand(self) -> str:
        """Whose effect was averaged: "ate", "att", "atc" or "ato"."""
        return self._analysis.estimand

    def effects(self, scale: str = "difference", *, conf_level: float = 0.95) -> pd.DataFrame:
        """The effect as a long table, on one scale.

        `scale` is "difference", "risk_ratio" or "odds_ratio" (for an outcome of 0 and 1, with
        `std_error` on the log scale), or "lift" (the ratio of means less 1).
        """
        return tables.effects(self._analysis, scale, conf_level)

    def means(self) -> pd.DataFrame:
        """The target population's mean outcome under each arm, with intervals."""
        return tables.means(self._analysis)

    def balance(self, ks: bool = False) -> pd.DataFrame:
        """Each covariate's means, standardised difference and variance ratio, before and after.

        `ks=True` adds the Kolmogorov-Smirnov statistic.
        """
        return tables.balance(self._analysis, ks)

    def weights(self) -> pd.Series:
        """The weights that the average effect rests on, times any sampling weights.

        Trimmed rows are absent and unmatched rows have a weight of 0. Only ratios within an arm
        carry meaning.
        """
        fit = self._analysis.fit
        return fit.sample.series(fit.weights, "weight")

    def propensity(self) -> pd.Series:
        """Each analysed row's chance of treatment: logistic, if the method has no score."""
        return self._analysis.fit.sample.series(self._analysis.scores, "propensity")

    def matches(self) -> pd.DataFrame:
        """The matched pairs, by index label and by position in the frame."""
        return tables.matches(self._analysis)

    def subgroups(self, by: Hashable) -> pd.DataFrame:
        """The effect within each level, or each quartile, of a column measured before treatment.

        A group that cannot be estimated keeps its row, with the reason under `note`.
        """
        with progress_bar() as progress:
            return subgroups(self._analysis, by, self._analysis.later(progress))

    def unit_effects(self, data: Any = None) -> pd.DataFrame:
        """Each row's `effect`, with its `std_error` where the method has one.

        The study's own rows are predicted by models that did not see them. `data` is a frame of
        new rows, which needs the covariates alone.
        """
        return unit_effects(self._analysis, data)

    def heterogeneity(self) -> Heterogeneity:
        """Whether the effect really varies between rows, judged on out-of-fold predictions."""
        from .heterogeneity import heterogeneity

        return heterogeneity(self._analysis)

    def targeting(self, cost: float = 0.0, budget: float | None = None) -> Targeting:
        """Whom to treat, and what that gains over treating as many at random.

        `cost` is that of treating one row, in the outcome's units. `budget` is the largest
        share of the rows that can be treated.
        """
        from .targeting import targeting

        return targeting(self._analysis, cost, budget)

    def sensitivity(self, benchmark: Hashable | None = None) -> Sensitivity:
        """How strong a hidden confounder must be to overturn the result.

        `benchmark` is the covariate to compare it with; by default the strongest.
        """
        from .sensitivity import sensitivity

        return sensitivity(self._analysis, benchmark)

    def placebo(self, repeats: int = 20) -> Placebo:
        """Refit with the treatment shuffled, which should show no effect."""
        from .falsification import placebo

        with progress_bar() as progress:
            return placebo(self._analysis, repeats, self._analysis.later(progress))

    def negative_control(self, outcome: Hashable) -> NegativeControl:
        """Refit on an outcome that the treatment cannot affect. An effect reveals confounding."""
        from .falsification import negative_control

        with progress_bar() as progress:
            return negative_control(self._analysis, outcome, self._analysis.later(progress))

    def checks(self) -> pd.DataFrame:
        """What was checked: a `status` of ok, warn or fail, with the `finding` and `advice`."""
        return tables.checks(self._analysis)

    def details(self, name: str) -> pd.DataFrame:
        """A further table: "flow", "population", or one particular to the method."""
        return tables.details(self._analysis, name)

    def plot(self, kind: str, *, variable: Hashable | None = None) -> Chart:
        """An Altair chart, such as "effect", "balance", "overlap", "weights" or "population".

        "distribution" and "subgroups" need a `variable`. An unknown kind lists those there are.
        """
        from .charts import plot

        return plot(self._analysis, kind, variable)

    def code(self) -> str:
        """Python source that repeats this result exactly, and leaves it in `result`."""
        return result_code(self._analysis)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one HTML file that opens offline and prints well. It holds no rows of the data."""
        from .report import write_report

        return write_report(self._analysis, path)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A Result cannot be changed. Call estimate again for a new one.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._analysis,)

    def __repr__(self) -> str:
        return summarise(self._analysis).text()

    def _repr_html_(self) -> str:
        return summarise(self._analysis).html()
