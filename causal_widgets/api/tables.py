"""The tidy tables of a result."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..checks.balance import ks_statistics
from ..core.contrasts import contrast, wald
from ..core.nuisance import in_memory
from ..core.study import flow_table
from ..errors import SpecificationError
from ..phrases import did_you_mean, quoted
from .analysis import Analysis

EFFECT_COLUMNS = (
    *("outcome", "estimand", "population", "n", "treatment_level", "reference_level", "scale"),
    *("estimate", "std_error", "conf_low", "conf_high", "p_value"),
)


def describe(analysis: Analysis, population: str, rows: int, scale: str) -> dict[str, Any]:
    """The columns of an effects table that say what an estimate is of."""
    study = analysis.study
    return {
        "outcome": study.outcome,
        "estimand": analysis.estimand,
        "population": population,
        "n": rows,
        "treatment_level": study.treated,
        "reference_level": study.control,
        "scale": scale,
    }


def effects(analysis: Analysis, scale: str, level: float) -> pd.DataFrame:
    found = contrast(analysis.means, scale, binary=analysis.sample.binary_outcome, level=level)
    row = describe(analysis, analysis.fit.population, sum(analysis.used), scale)
    return pd.DataFrame([row | asdict(found)], columns=EFFECT_COLUMNS)


def means(analysis: Analysis) -> pd.DataFrame:
    arms = analysis.means
    errors = np.sqrt(np.maximum(np.diag(arms.covariance), 0))
    table = pd.DataFrame(asdict(wald(arms.values[arm], errors[arm], arms.df)) for arm in (0, 1))
    table.insert(0, "treatment_level", [analysis.study.control, analysis.study.treated])
    return table.drop(columns="p_value")


def balance(analysis: Analysis, ks: bool) -> pd.DataFrame:
    table = analysis.balance.copy()
    if ks:
        before = ks_statistics(analysis.sample, lambda block: block.s)
        table["ks"] = [*before, *ks_statistics(analysis.fit.sample, analysis.fit.weights)]
    return table


def checks(analysis: Analysis) -> pd.DataFrame:
    rows = [(c.name, c.status, c.finding, c.advice) for c in analysis.all_checks]
    return pd.DataFrame(rows, columns=["check", "status", "finding", "advice"])


def flow(analysis: Analysis) -> pd.DataFrame:
    """The study's flow of rows, continued through trimming and matching."""
    prepared = analysis.study._prepared
    return flow_table(prepared.frame_rows, (*prepared.flow, *analysis.fit.left_out))


def matches(analysis: Analysis) -> pd.DataFrame:
    if analysis.fit.matches is None:
        raise SpecificationError(
            f"{analysis.method.name} makes no matches. Use a matching method, such as "
            "nearest_matching or pair_matching.",
            argument="method",
        )
    sample, pairs = in_memory(analysis.fit.sample, "matches"), analysis.fit.matches()
    labels = sample.index.to_flat_index()
    return pd.DataFrame(
        {
            "treated": labels.take(pairs.treated),
            "control": labels.take(pairs.control),
            "treated_row": sample.positions[pairs.treated],
            "control_row": sample.positions[pairs.control],
            "distance": pairs.distance,
            "weight": pairs.weight,
        }
    )


def details(analysis: Analysis, name: str) -> pd.DataFrame:
    own = analysis.fit.details
    common = {"flow": flow, "population": lambda a: a.population.drop(columns="is_share")}
    if name in own:
        return own[name].copy()
    if name in common:
        return common[name](analysis)
    names = [*own, *common]
    raise SpecificationError(
        f"{analysis.method.name} has no table {name!r}. It has {quoted(names)}."
        f"{did_you_mean(name, names)}",
        argument="name",
    )
