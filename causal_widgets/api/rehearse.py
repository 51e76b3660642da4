"""How each method does on studies like this one, in which the effect is known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.contrasts import contrast
from ..core.estimands import Estimand
from ..core.method import Method
from ..core.nuisance import in_memory
from ..core.plasmode import Plasmode, plasmode
from ..core.run import Run
from ..core.study import Study
from ..errors import CausalError, EstimationError, LimitError, SpecificationError, quietly
from ..numerics.threads import serial_blas, thread_count
from ..phrases import listing, number
from .estimate import checked_seed, checked_study, fit_method, require_support, resolve_estimand
from .finding import Finding
from .lineup import Methods, line_up
from .progress import progress_bar

if TYPE_CHECKING:
    from ..plots.style import Chart

DEFAULTS = ("unadjusted", "regression", "ipw", "aipw")
MAX_REPEATS = 100_000
_FEW_REPEATS = 50
_REPEATS_PER_TASK = 10

# One fit of one simulated study: its error, whether its interval covers the truth and whether it
# excludes zero; or why it failed.
_Outcome = tuple[float, bool, bool] | str


class Rehearsal(Finding):
    """Each method's bias, error, coverage and power on simulated studies. `rehearse` makes one."""


def rehearse(
    study: Study,
    methods: Methods = None,
    *,
    effect: float,
    repeats: int = 200,
    seed: int = 0,
    estimand: str | None = None,
    assignment: str = "redraw",
) -> Rehearsal:
    """Plant a known effect in the study's own covariates, and see which methods find it.

    Outcomes are simulated from the control rows alone, or from a synthetic index with a standard
    deviation of 1 if the study has no outcome. There is no hidden confounding in them.

    Args:
        study: The data and the question.
        methods: Names or method objects. By default, four that are quick.
        effect: The effect to plant, in the outcome's units; a risk difference if it is binary.
        repeats: How many studies to simulate.
        seed: Decides the simulations.
        estimand: As in `estimate`.
        assignment: `"redraw"` assigns the treatment afresh in each study. `"fixed"` keeps the
            real one, so its chance imbalance shows as bias and coverage need not be 95%.
    """
    with progress_bar() as progress:
        run = Run(seed=checked_seed(seed), progress=progress)
        return run_rehearsal(study, methods, effect, repeats, run, estimand, assignment)


def run_rehearsal(
    study: Study,
    methods: Methods,
    effect: float,
    repeats: int,
    run: Run,
    estimand: str | None = None,
    assignment: str = "redraw",
) -> Rehearsal:
    """`rehearse`, for a caller that brings its own progress and Cancel."""
    _require_sensible(effect, repeats, assignment)
    sample = in_memory(checked_study(study)._prepared.sample, "rehearse")
    lineup = line_up(methods, DEFAULTS, sample, estimand)
    plan = [(method, resolve_estimand(method, estimand)) for method in lineup.values()]
    with serial_blas():
        world = plasmode(sample, float(effect), run, redraw=assignment == "redraw")
    by_repeat = _simulate(world, plan, int(repeats), run)
    table = pd.DataFrame(
        {"method": label, **_summarise(outcomes)}
        for label, outcomes in zip(lineup, zip(*by_repeat, strict=True), strict=True)
    )

    def chart() -> Chart:
        from ..plots.workbench import rehearsal_plot

        return rehearsal_plot(table)

    source = (
        "Outcomes were simulated from the control rows."
        if sample.has_outcome
        else "Outcomes were synthetic: an index of the covariates gives half their variance of 1."
    )
    setting = "studies like yours" if world.redraw else "studies, for this assignment"
    intro = f"With an effect of {effect:g} planted in {repeats:,} {setting}"
    note = f"{source} Each figure is followed by its Monte Carlo (MC) standard error."
    return Rehearsal(_verdict(table, intro, repeats), table, chart, note)


def _require_sensible(effect: Any, repeats: Any, assignment: Any) -> None:
    if not isinstance(effect, Real) or not math.isfinite(effect):
        raise SpecificationError(f"effect must be a number, not {effect!r}.", argument="effect")
    if not isinstance(repeats, Integral) or int(repeats) < 2:
        raise SpecificationError(
            f"repeats must be a whole number from 2, not {repeats!r}.", argument="repeats"
        )
    if int(repeats) > MAX_REPEATS:
        raise LimitError(
            f"repeats can be up to {MAX_REPEATS:,}, not {repeats:,}.", argument="repeats"
        )
    if assignment not in ("redraw", "fixed"):
        raise SpecificationError(
            f"assignment must be 'redraw' or 'fixed', not {assignment!r}.", argument="assignment"
        )


def _simulate(
    world: Plasmode, plan: list[tuple[Method, Estimand]], repeats: int, run: Run
) -> list[list[_Outcome]]:
    from joblib import Parallel, delayed

    seeds = run.rng("rehearsal").integers(2**31 - 1, size=repeats).tolist()
    batches = [seeds[i : i + _REPEATS_PER_TASK] for i in range(0, repeats, _REPEATS_PER_TASK)]
    done: list[list[_Outcome]] = []

    def collect(_: None) -> None:
        workers = Parallel(min(thread_count(), len(batches)), return_as="generator")
        for batch in workers(delayed(_repeat)(world, plan, batch) for batch in batches):
            done.extend(batch)
            run.check()

    # Waiting inside `map` keeps Cancel prompt while a batch is still running.
    run.map(collect, [None], "Rehearsing", share=lambda: len(done) / repeats)
    return done


def _repeat(
    world: Plasmode, plan: list[tuple[Method, Estimand]], seeds: list[int]
) -> list[list[_Outcome]]:
    results = []
    for seed in seeds:
        run = Run(seed=seed)
        sample = world.draw(run.rng("study"))
        results.append([_try(world, sample, method, estimand, run) for method, estimand in plan])
    return results


def _try(world: Plasmode, sample: Any, method: Method, estimand: Estimand, run: Run) -> _Outcome:
    try:
        if method.supports.identification == "front door":
            raise SpecificationError("A rehearsal simulates no mediators.")
        if min(sample.sizes) < 2:
            raise EstimationError("A simulated study had fewer than two rows in an arm.")
        require_support(method, sample, estimand)
        with quietly():
            fit = fit_method(method, sample, estimand, run)
    except CausalError as error:
        return str(error)
    assert fit.means is not None
    found, truth = contrast(fit.means), world.truth(fit, estimand)
    return found.estimate - truth, found.conf_low <= truth <= found.conf_high, found.p_value < 0.05


def _summarise(outcomes: Sequence[_Outcome]) -> dict[str, Any]:
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    fits = np.array([outcome for outcome in outcomes if not isinstance(outcome, str)])
    row: dict[str, Any] = {
        f"{name}{suffix}": np.nan
        for name in ("bias", "rmse", "coverage", "power")
        for suffix in ("", "_mc_error")
    }
    if len(fits) > 1:
        error, covered, detected = fits.T
        for name, values in (
            ("bias", error),
            ("rmse", error**2),
            ("coverage", covered),
            ("power", detected),
        ):
            row[name], row[f"{name}_mc_error"] = (
                values.mean(),
                values.std(ddof=1) / np.sqrt(len(fits)),
            )
        row["rmse"] = np.sqrt(row["rmse"])
        row["rmse_mc_error"] /= 2 * row["rmse"] or 1.0
    return row | {"failed": len(failures), "error": failures[0] if failures else ""}


def _verdict(table: pd.DataFrame, intro: str, repeats: int) -> str:
    limit = "A rehearsal cannot reveal hidden confounding."
    worked = table[table["failed"] <= 0.05 * repeats]
    if worked.empty:
        return (
            f"{intro}, every method failed too often to judge; the table has the reasons. {limit}"
        )
    # Honest means not clearly under 95%, allowing for the luck of this many repeats.
    honest = worked[worked["coverage"] >= min(0.92, 0.95 - 2 * math.sqrt(0.95 * 0.05 / repeats))]
    if honest.empty:
        best = worked.loc[worked["coverage"].idxmax()]
        return (
            f"{intro}, no method's 95% interval was honest: the best, {best['method']}, covered "
            f"{best['coverage']:.0%}. Add terms, try flexible models or the 'ato' estimand. {limit}"
        )
    best = honest.loc[honest["rmse"].idxmin()]
    text = (
        f"{intro}, {best['method']} is the one to use: its intervals covered the truth "
        f"{best['coverage']:.0%} of the time, its error was the least of those that covered well "
        f"(RMSE {number(best['rmse'])}), and it detected an effect in {best['power']:.0%}."
    )
    if avoid := table.loc[~table.index.isin(honest.index), "method"].tolist():
        text += f" Avoid {listing(avoid)} here."
    if repeats < _FEW_REPEATS:
        text += f" With under {_FEW_REPEATS} repeats, luck may have made this choice."
    return f"{text} {limit}"
