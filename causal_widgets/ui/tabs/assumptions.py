"""What the answer takes on trust, and how fragile it is."""

from __future__ import annotations

from html import escape

from ...api.assumptions import Assumption, adjusted_for, assumptions
from ...api.result import Result
from .. import blocks
from ..blocks import Block
from ..state import State
from .shared import finding, variable_field, when_ready

_STANDINGS = {"ok": "supported", "untestable": "untestable", "warn": "doubtful", "fail": "fails"}


def assumptions_tab(state: State, result: Result) -> list[Block | None]:
    sections = state.derived("assumptions", lambda: assumptions(result._analysis))
    draw = blocks.group(
        "row",
        blocks.text("A causal graph shows which columns to adjust for, and which not to.", "note"),
        blocks.button("Draw a graph", lambda: state.view.update(graph=True), "link"),
    )
    has_effect = result._analysis.fit.means is not None
    return [
        *map(_section, sections),
        None if state.view.get("graph") else draw,
        _sensitivity(state, result) if has_effect else None,
    ]


def _section(assumption: Assumption) -> Block:
    parts = {
        "It means": assumption.meaning,
        "The data show": assumption.evidence,
        "No data can show": assumption.untestable,
    }
    lines = "".join(f"<dt>{term}</dt><dd>{escape(words)}</dd>" for term, words in parts.items())
    standing = blocks.badge(assumption.status, _STANDINGS[assumption.status])
    return blocks.markup(
        f'<div class="cw-row"><span class="cw-verdict">{escape(assumption.title)}</span> '
        f"{standing}</div><dl>{lines}</dl>"
    )


def _sensitivity(state: State, result: Result) -> Block:
    names = list(adjusted_for(result._analysis))
    field, benchmark = variable_field(state, "Benchmark", names, "The strongest covariate")
    found = when_ready(
        state,
        ("sensitivity", benchmark),
        "Working out the sensitivity",
        lambda _: result.sensitivity(benchmark),
        lambda sensitivity: finding(state, sensitivity, "sensitivity"),
    )
    heading = blocks.text("How fragile is the answer?", "section")
    return blocks.group("stack", heading, field if names else None, found, key="fragility")
