"""Every specification that was run, in order, and whether an effect had been seen by then."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.method import changed_options
from ..errors import CausalError
from .result import Result
from .summary import summarise

BEFORE, AFTER = "before reveal", "after reveal"
EFFECT = ["estimate", "std_error", "conf_low", "conf_high"]
COLUMNS = [
    *("run", "stage", "treatment", "outcome", "covariates", "method", "options", "estimand"),
    *("n", "worst_smd", *EFFECT, "specification", "code"),
]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Entry:
    """Figures and text only: a result would keep a copy of the frame alive."""

    row: dict[str, Any]
    choices: Any  # whatever its owner needs to restore it


class Ledger:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._revealed = False

    def record(self, result: Result, choices: Any) -> None:
        analysis, study = result._analysis, result.study
        effect = dict.fromkeys(EFFECT, np.nan)
        if analysis.fit.means is not None:
            effect = result.effects().iloc[0][EFFECT].to_dict()
            self._revealed = True  # going blind again does not unsee it
        after = analysis.balance.loc[analysis.balance["sample"] == "after", "smd"]
        options = changed_options(result.method).items()
        row = {
            "run": len(self.entries) + 1,
            "stage": AFTER if self._revealed else BEFORE,
            "treatment": study.treatment,
            "outcome": study.outcome,
            "covariates": ", ".join(map(str, (*study.covariates, *study.terms))),
            "method": result.method.name,
            "options": ", ".join(f"{name}={value!r}" for name, value in options),
            "estimand": result.estimand,
            "n": sum(analysis.used),
            "worst_smd": float(after.astype(float).abs().max()),
            **effect,
            "specification": summarise(analysis).specification,
            "code": code_or_reason(result),
        }
        self.entries.append(Entry(row, choices))

    def table(self, *, effects: bool = True) -> pd.DataFrame:
        table = pd.DataFrame([entry.row for entry in self.entries], columns=COLUMNS)
        return table if effects else table.drop(columns=EFFECT)

    def printable(self, *, effects: bool) -> pd.DataFrame:
        """Narrow enough for a page."""
        table = self.table(effects=effects)
        table["specification"] = [
            f"{row.stage.capitalize()}. {row.treatment}"
            f"{'' if pd.isna(row.outcome) else f' on {row.outcome}'}: {row.specification}"
            for row in table.itertuples()
        ]
        return table.filter(
            ["run", "specification", "n", "worst_smd", "estimate", "conf_low", "conf_high"]
        )


def code_or_reason(result: Result) -> str:
    """The result's code, or a comment that says why it cannot be written."""
    try:
        return result.code()
    except CausalError as error:
        return f"# {' '.join(str(error).split())}\n"


def spreadsheet_csv(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet runs nothing: text that looks like a formula gets a leading '."""

    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and (
            value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        )
        return f"'{value}" if is_formula else value

    # The byte-order mark tells Excel that the text is UTF-8.
    return "\ufeff" + table.map(inert).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
