"""From a study and a method to a result."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, cast

import numpy as np
import pandas as pd

from ..core import nuisance
from ..core.estimands import ESTIMANDS, Estimand
from ..core.fit import Fit
from ..core.method import Method, Supports
from ..core.nuisance import SeparationError
from ..core.run import Run
from ..core.sample import Sample
from ..core.study import Study
from ..errors import EstimationError, SpecificationError
from ..methods import registry
from ..numerics.threads import serial_blas
from ..phrases import did_you_mean, listing, quoted
from .analysis import Analysis
from .progress import progress_bar
from .result import Result

MethodLike = str | Method | type[Method]


def estimate(
    study: Study, method: MethodLike = "aipw", *, estimand: str | None = None, seed: int = 0
) -> Result:
    """Estimate the effect of a study's treatment on its outcome.

    Args:
        study: The data and the question.
        method: A name from `methods.table()`, or a method with its options, such as
            `methods.IPW(trim=0.05)`.
        estimand: Whose effect to average: `"ate"` (everyone), `"att"` (the treated), `"atc"`
            (the controls) or `"ato"` (those who could be in either arm). By default `"ate"`,
            or `"att"` for a method that cannot give it.
        seed: Decides folds, ties and inner models. The same seed gives the same result.
    """
    with progress_bar() as progress:
        return run_method(study, method, estimand, Run(seed=checked_seed(seed), progress=progress))


def run_method(
    study: Study,
    method: MethodLike,
    estimand: str | None,
    run: Run,
    frame_name: str = "df",
    ledger: Callable[[], pd.DataFrame] | None = None,
) -> Result:
    """`estimate`, for a caller that brings its own progress, Cancel or shared fits."""
    sample = checked_study(study)._prepared.sample
    chosen = resolve_method(method)
    target = resolve_estimand(chosen, estimand)
    require_support(chosen, sample, target)
    with serial_blas():
        fit = fit_method(chosen, sample, target, run)
        analysis = Analysis(
            study=study,
            method=chosen,
            estimand=target,
            fit=fit,
            run=run,
            frame_name=frame_name,
            ledger=ledger,
        )
        run.check()
        for check in analysis.checks:
            check.announce()
    return Result(analysis)


def fit_method(method: Method, sample: Sample, estimand: Estimand, run: Run) -> Fit:
    """The method's fit of any sample, such as a subgroup or a simulated one, without checks."""
    with serial_blas():
        if method.supports.identification == "adjustment":
            _refuse_separation(sample, run)
        fit = method._fit(sample, estimand, run)
    if fit.means and not np.isfinite([*fit.means.values, *fit.means.covariance.ravel()]).all():
        raise EstimationError(
            f"{method.name} did not reach a finite answer on {sample.sizes[1]:,} treated and "
            f"{sample.sizes[0]:,} control rows. Try a simpler method, such as regression.",
            argument="method",
        )
    return fit


def checked_study(study: Any) -> Study:
    if not isinstance(study, Study):
        raise SpecificationError(
            f"The first argument must be a Study, not a {type(study).__name__}. Make one with "
            "cw.Study(df, treatment=..., outcome=..., covariates=[...])."
        )
    return study


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise SpecificationError(
            f"seed must be a whole number from 0, not {seed!r}.", argument="seed"
        )
    return int(seed)


def resolve_method(method: MethodLike) -> Method:
    if isinstance(method, Method):
        return method
    is_class = isinstance(method, type) and issubclass(method, Method)
    return cast(type[Method], method if is_class else registry.get(cast(str, method)))()


def resolve_estimand(method: Method, estimand: str | None) -> Estimand:
    if estimand is None:
        return method.supports.estimands[0]
    for known in ESTIMANDS:
        if isinstance(estimand, str) and estimand.lower() == known:
            return known
    raise SpecificationError(
        f"estimand must be {quoted(ESTIMANDS, last='or')}, not {estimand!r}."
        f"{did_you_mean(estimand, ESTIMANDS)}",
        argument="estimand",
    )


def require_support(method: Method, sample: Sample, estimand: Estimand) -> None:
    """Refuse what the method does not declare, naming the methods that can do it."""
    partitioned = sample.layout.source.partitioned
    needs: list[tuple[str, str, Callable[[Supports], bool]]] = [
        ("estimand", f"give the estimand {estimand!r}", lambda s: estimand in s.estimands),
        ("clusters", "allow for clusters", lambda s: s.clusters or not sample.clustered),
        (
            "sampling_weights",
            "use sampling weights",
            lambda s: s.sampling_weights or not sample.weighted,
        ),
        ("method", "run on a Dask frame", lambda s: s.dask or not partitioned),
        (
            "method",
            "choose its weights without the outcome",
            lambda s: s.blind or sample.has_outcome,
        ),
        (
            "covariates",
            "find unit effects with no covariates that vary",
            lambda s: not s.unit_effects or bool(sample.encoding.flexible),
        ),
    ]
    for argument, need, met in needs:
        if met(method.supports):
            continue
        able = [m.name for m in registry.METHODS.values() if all(n[2](m.supports) for n in needs)]
        advice = f"Use {listing(able, last='or', most=99)}."
        if argument == "estimand":
            advice = (
                f"It gives {quoted(method.supports.estimands)}. For {estimand!r}, u{advice[1:]}"
            )
        if partitioned and not method.supports.dask:
            advice += " Or take a sample: df.sample(frac=0.01, random_state=0).compute()."
        raise SpecificationError(f"{method.name} cannot {need}. {advice}", argument=argument)
    if problem := registry.missing_extra(type(method)):
        raise SpecificationError(problem, argument="method")


def _refuse_separation(sample: Sample, run: Run) -> None:
    """Flexible and penalised models hide separation, so the plain logistic model looks for it."""
    try:
        nuisance.propensity(sample, run)
    except SeparationError as error:
        # With this many columns for so few rows, some mix of them separates any two groups.
        by_chance = not error.culprits and 5 * sample.encoding.width > min(sample.sizes)
        if not by_chance:
            raise
