"""How alike the arms are, covariate by covariate."""

from __future__ import annotations

from typing import Any

from ...api.result import Result
from ...plots.balance import SELECTION
from .. import blocks
from ..blocks import Block
from ..state import State
from .shared import checks_named, result_chart, variable_field

_LABEL = "Distributions of"


def balance_tab(state: State, result: Result) -> list[Block | None]:
    features = result._analysis.sample.encoding.features
    if not features:
        return [blocks.text("With no covariates there is no balance to judge.", "note")]

    def pick(selection: dict[str, Any]) -> None:
        if selection.get("variable"):
            state.view[_LABEL] = selection["variable"][0]

    names = list(dict.fromkeys(feature.variable for feature in features))
    field, variable = variable_field(state, _LABEL, names, "Click a row, or choose…")
    detail = None if variable is None else result_chart(state, result, "distribution", variable)
    return [
        checks_named(result, "balance"),
        blocks.group(
            "pair",
            result_chart(state, result, "balance", signal=SELECTION, on=pick),
            blocks.group("stack", field, detail and detail | {"follow": True}),
        ),
        state.derived(
            "balance table", lambda: blocks.folded("Balance table", blocks.table(result.balance()))
        ),
    ]
