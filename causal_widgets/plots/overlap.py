"""Histograms of scores and weights, with the treated above the axis and the controls below."""

from __future__ import annotations

import altair as alt
import numpy as np
import pandas as pd

from .style import GREY, WIDTH, arm_color, finish, reference_line

_SCORE = "Chance of treatment (propensity score)"
_ARM_AND_BIN = [
    alt.Tooltip("arm:N", title="Arm"),
    alt.Tooltip("low:Q", title="From", format=".3~f"),
    alt.Tooltip("high:Q", title="To", format=".3~f"),
    alt.Tooltip("rows:Q", title="Rows", format=","),
]


def overlap_plot(table: pd.DataFrame) -> alt.LayerChart:
    """From `checks.overlap.score_histogram`. Bars are the arms as found; outlines, as weighted."""
    data = _mirrored(table, up_before=table["before"], up_after=table["after"])
    axis = alt.Axis(labelExpr="format(abs(datum.value), '.0%')", tickCount=6)
    tooltip = [*_ARM_AND_BIN, alt.Tooltip("after:Q", title="Share after weighting", format=".1%")]
    base = _bins(data, _SCORE, (0, 1)).encode(tooltip=tooltip)
    found = base.mark_rect(opacity=0.7).encode(
        y=alt.Y("up_before:Q", title="Share of the arm", axis=axis), color=arm_color(data)
    )
    weighted = base.mark_rect(fill="transparent", stroke=GREY, strokeWidth=1).encode(y="up_after:Q")
    chart = alt.LayerChart(
        layer=[found, weighted, reference_line(0, axis="y")], width=WIDTH + 80, height=210
    )
    return finish(
        chart,
        "Could each row have been in either arm?",
        "Bars: the arms as found. Outlines: after adjustment, when they should mirror each other.",
    )


def matched_plot(table: pd.DataFrame) -> alt.LayerChart:
    """From `checks.overlap.score_histogram`: where on the score the rows without a match lie."""
    table = table.assign(unmatched=table["rows"] - table["used"])
    data = _mirrored(table, up_rows=table["rows"], up_used=table["used"])
    tooltip = [
        *_ARM_AND_BIN,
        alt.Tooltip("used:Q", title="Matched", format=","),
        alt.Tooltip("unmatched:Q", title="Unmatched", format=","),
    ]
    base = _bins(data, _SCORE, (0, 1)).encode(tooltip=tooltip)
    everyone = base.mark_rect(color=GREY, opacity=0.4).encode(y=_row_counts("up_rows:Q", data))
    matched = base.mark_rect().encode(y="up_used:Q", color=arm_color(data))
    chart = alt.LayerChart(
        layer=[everyone, matched, reference_line(0, axis="y")], width=WIDTH + 80, height=210
    )
    return finish(
        chart, "Which rows found a match?", "Coloured: matched. Grey: unmatched, and left out."
    )


def weights_plot(table: pd.DataFrame) -> alt.LayerChart:
    """From `checks.weights.weight_histogram`."""
    data = _mirrored(table, up_rows=table["rows"])
    span = (min(0, data["low"].min()), max(2, data["high"].max()))
    bars = (
        _bins(data, "Weight, as a multiple of the arm's average", span)
        .mark_rect(opacity=0.85)
        .encode(y=_row_counts("up_rows:Q", data), color=arm_color(data), tooltip=_ARM_AND_BIN)
    )
    chart = alt.LayerChart(layer=[bars, reference_line(0, axis="y")], width=WIDTH + 80, height=180)
    return finish(
        chart,
        "Do a few rows carry the answer?",
        "A lone bar far to the right is a row with great influence.",
    )


def _mirrored(table: pd.DataFrame, **heights: pd.Series) -> pd.DataFrame:
    sign = np.where(table["treated"], 1, -1)
    return table.assign(**{name: sign * height for name, height in heights.items()})


def _bins(data: pd.DataFrame, title: str, span: tuple[float, float]) -> alt.Chart:
    scale = alt.Scale(domain=[float(end) for end in span], nice=False)
    x = alt.X("low:Q", title=title, scale=scale, axis=alt.Axis(grid=False, tickCount=10))
    return alt.Chart(data).encode(x=x, x2="high:Q", y2=alt.datum(0))


def _row_counts(field: str, data: pd.DataFrame) -> alt.Y:
    """A log-like axis, on which a single row is still visible beside thousands."""
    powers = [10**k for k in range(len(str(int(data["rows"].max()))))]
    axis = alt.Axis(
        values=[*(-p for p in powers[1:]), 0, *powers[1:]],
        labelExpr="format(abs(datum.value), ',')",
    )
    return alt.Y(
        field, title="Rows (log scale)", scale=alt.Scale(type="symlog", nice=False), axis=axis
    )
