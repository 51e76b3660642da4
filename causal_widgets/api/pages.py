"""Tables and charts as HTML that needs no script, kernel or network."""

from __future__ import annotations

import base64
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..phrases import number

if TYPE_CHECKING:
    from ..plots.style import Chart

_HEADINGS = {
    "conf_low": "95% CI from",
    "conf_high": "to",
    "std_error": "Std. error",
    "p_value": "p-value",
    "smd": "SMD",
    "rmse": "RMSE",
    "n": "Rows",
}
_SHARING_DECIMALS = ("estimate", "std_error", "conf_low", "conf_high")


def chart_svg(chart: Chart) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])


def chart_image(chart: Chart, description: str) -> str:
    """An <img>, as notebooks strip inline SVG. Its white background reads in both themes."""
    encoded = base64.b64encode(chart_svg(chart).encode()).decode()
    return (
        f'<img alt="{escape(description)}" style="max-width:100%" '
        f'src="data:image/svg+xml;base64,{encoded}">'
    )


def table_html(table: pd.DataFrame) -> str:
    """Plain headings, escaped text on the left, and numbers aligned on the right."""
    shared = [name for name in _SHARING_DECIMALS if name in table and table[name].dtype.kind == "f"]
    head, columns = [], []
    for name in table.columns:
        values = table[name]
        side = "right" if values.dtype.kind in "fiu" else "left"
        precision = _precision(table[shared] if name in shared else values)
        cell = f'style="text-align:{side}"'
        head.append(f'<th scope="col" {cell}>{escape(_heading(name))}</th>')
        columns.append(
            [f"<td {cell}>{escape(_text(name, v, precision))}</td>" for v in values.tolist()]
        )
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    return f'<table class="cw-table"><thead><tr>{"".join(head)}</tr></thead><tbody>{body}</tbody></table>'


def _heading(name: Any) -> str:
    text = _HEADINGS.get(name) or str(name).replace("_", " ")
    return text if name in _HEADINGS else text[:1].upper() + text[1:]


def _precision(values: pd.Series | pd.DataFrame) -> float | None:
    """One number of decimals for a column, unless its values differ widely in size."""
    array = values.to_numpy()
    if array.dtype.kind != "f":
        return None
    sizes = np.abs(array[np.isfinite(array) & (array != 0)])
    if not len(sizes) or sizes.max() > 300 * np.median(sizes):
        return None
    return float(min(sizes.max(), 10 * np.median(sizes)))


def _text(name: Any, value: Any, precision: float | None) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if name == "p_value":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return number(value, precision)
    return f"{value:,}" if isinstance(value, int) and "level" not in str(name) else str(value)
