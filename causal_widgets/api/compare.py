"""Several methods on one study, side by side."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.method import Method
from ..core.run import Run
from ..core.study import Study
from ..errors import CausalError, quietly, warn
from ..phrases import counted, listing, number
from . import tables
from .code import comparison_code
from .estimate import checked_seed, checked_study, resolve_estimand, run_method
from .finding import Finding
from .lineup import Methods, line_up
from .progress import progress_bar
from .result import Result
from .summary import who

if TYPE_CHECKING:
    from ..plots.style import Chart

DEFAULTS = ("unadjusted", "regression", "ipw", "aipw", "entropy_balancing", "nearest_matching")
_NOTE = (
    "Choose by balance and overlap, not by the estimate that you like. Methods that agree can "
    "still share a hidden confounder. A model fitted once counts in the first method's time."
)


def compare(
    study: Study, methods: Methods = None, *, estimand: str | None = None, seed: int = 0
) -> Comparison:
    """Run several methods on one study. They share their propensity and outcome models.

    Args:
        study: The data and the question. Without an outcome, the designs are compared.
        methods: Names or method objects. By default, a few quick ones that suit the study.
        estimand: As in `estimate`; by default, each method's own.
        seed: As in `estimate`. Each row equals that method run alone with this seed.
    """
    with progress_bar() as progress:
        return run_comparison(
            study, methods, estimand, Run(seed=checked_seed(seed), progress=progress)
        )


def run_comparison(
    study: Study, methods: Methods, estimand: str | None, run: Run, frame_name: str = "df"
) -> Comparison:
    """`compare`, for a caller that brings its own progress and Cancel."""
    lineup = line_up(methods, DEFAULTS, checked_study(study)._prepared.sample, estimand)
    entries: list[_Entry] = []

    def report(doing: str, share: float) -> None:
        if run.progress:
            run.progress(
                f"{list(lineup)[len(entries)]}: {doing}", (len(entries) + share) / len(lineup)
            )

    for label, method in lineup.items():
        started, result, error = time.perf_counter(), None, ""
        try:
            with quietly():
                result = run_method(
                    study, method, estimand, replace(run, progress=report), frame_name
                )
        except CausalError as failure:
            error = str(failure)
        seconds = time.perf_counter() - started
        entries.append(
            _Entry(label, method, resolve_estimand(method, estimand), result, error, seconds)
        )
    for entry in entries:
        # The unadjusted difference is the yardstick here, and is expected to be out of balance.
        if entry.result and entry.adjusts:
            for check in entry.result._analysis.checks:
                replace(check, finding=f"{entry.label}: {check.finding}").announce()
        elif entry.error:
            warn(f"{entry.label} gave no result. {entry.error}")
    return Comparison(study, entries, estimand, run.seed, frame_name)


@dataclass(frozen=True)
class _Entry:
    label: str
    method: Method
    estimand: str
    result: Result | None
    error: str
    seconds: float

    @property
    def adjusts(self) -> bool:
        return self.method.supports.identification != "randomisation"


class Comparison(Finding):
    """The results of several methods on one study. `compare` makes one."""

    def __init__(
        self, study: Study, entries: list[_Entry], estimand: str | None, seed: int, frame_name: str
    ) -> None:
        self._study, self._entries = study, entries
        self._code = lambda: comparison_code(
            study, [e.method for e in entries], estimand, seed, frame_name
        )
        table = pd.DataFrame(map(_summary_row, entries), columns=_columns(study))
        table = table.astype({"n": "Int64"})
        super().__init__(_verdict(table, entries), table, self._chart, _NOTE)

    @property
    def results(self) -> dict[str, Result]:
        """The result of each method that gave one, by name. A name used twice has its options."""
        return {entry.label: entry.result for entry in self._entries if entry.result}

    def effects(self, scale: str = "difference", *, conf_level: float = 0.95) -> pd.DataFrame:
        """A row for each method, as in `Result.effects`. One that failed has its `error`."""
        rows = []
        for entry in self._entries:
            row: dict[str, Any] = {
                "outcome": self._study.outcome,
                "estimand": entry.estimand,
                "scale": scale,
            }
            if entry.result:
                row = entry.result.effects(scale, conf_level=conf_level).iloc[0].to_dict()
            rows.append(
                {
                    "method": entry.method.name,
                    **row,
                    "label": entry.label,
                    "error": entry.error or None,
                }
            )
        return pd.DataFrame(rows, columns=["method", *tables.EFFECT_COLUMNS, "label", "error"])

    def code(self) -> str:
        """Python source that repeats this comparison, and leaves it in `comparison`."""
        return self._code()

    def _chart(self) -> Chart:
        from ..plots.workbench import comparison_plot
        from .charts import effect_axis

        analyses = [result._analysis for result in self.results.values()]
        with_effects = analyses and "estimate" in self._table
        return comparison_plot(self._table, effect_axis(analyses[0]) if with_effects else None)


def _columns(study: Study) -> list[str]:
    effect = ["estimate", "conf_low", "conf_high"] * study._prepared.sample.has_outcome
    return [
        "method",
        "about",
        *effect,
        "worst_smd",
        "effective_treated",
        "effective_controls",
        "n",
        "checks",
        "seconds",
        "error",
    ]


def _summary_row(entry: _Entry) -> dict[str, Any]:
    row: dict[str, Any] = {"method": entry.label, "seconds": entry.seconds, "error": entry.error}
    if entry.result is None:
        return row
    analysis = entry.result._analysis
    if analysis.fit.means:
        row |= tables.effects(analysis, "difference", 0.95).iloc[0].to_dict()
    after = analysis.balance.query("sample == 'after'")["smd"]
    statuses = {check.status for check in analysis.checks}
    return row | {
        "about": who(analysis),
        "worst_smd": round(float(np.abs(after.to_numpy()).max(initial=0)), 6),
        "effective_treated": float(analysis.weight_summary.effective_sizes[1]),
        "effective_controls": float(analysis.weight_summary.effective_sizes[0]),
        "n": sum(analysis.used),
        "checks": next(status for status in ("fail", "warn", "ok") if status in statuses),
    }


def _verdict(table: pd.DataFrame, entries: list[_Entry]) -> str:
    done = table[table["error"] == ""]
    if done.empty:
        return "No method gave a result; each row has the reason."
    adjusted = table[[entry.adjusts and not entry.error for entry in entries]]
    judged = done if adjusted.empty else adjusted
    parts = [_about_one_population(who, rows) for who, rows in judged.groupby("about", sort=False)]
    text = "; ".join(parts)
    if len(parts) > 1:
        text += ". These are different populations, so their effects need not agree"
    if doubtful := judged.loc[judged["checks"] == "fail", "method"].tolist():
        text += f". A check fails for {listing(doubtful)}"
    if failed := table.loc[table["error"] != "", "method"].tolist():
        text += f". There is no result for {listing(failed)}"
    return f"{text[0].upper()}{text[1:]}."


def _about_one_population(who: object, rows: pd.DataFrame) -> str:
    if "estimate" not in rows:
        noise = 1 / rows["effective_treated"] + 1 / rows["effective_controls"]
        best = rows.assign(key=rows["worst_smd"].round(2), noise=noise).sort_values(
            ["key", "noise"]
        )
        name, smd = best.iloc[0][["method", "worst_smd"]]
        return f"for {who}, {name} leaves the least imbalance (worst SMD {smd:.2f})"
    precision = rows[["conf_low", "conf_high"]].abs().max().max()
    low, high = (
        number(value, precision) for value in (rows["estimate"].min(), rows["estimate"].max())
    )
    if len(rows) == 1:
        return f"for {who}, {rows['method'].iloc[0]} gives {low}"
    agree = rows["conf_low"].max() <= rows["conf_high"].min()
    return (
        f"for {who}, {counted(len(rows), 'adjusting method')} give {low} to {high}, and "
        f"{'their intervals overlap' if agree else 'some of their intervals do not overlap'}"
    )
