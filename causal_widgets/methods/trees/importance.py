"""How much each covariate is used to tell effects apart."""

from __future__ import annotations

from collections.abc import Hashable

import pandas as pd

from ...core.sample import ArraySample
from ...numerics.blocks import Floats


def importance_table(sample: ArraySample, by_feature: Floats) -> pd.DataFrame:
    """Shares that add up to one, largest first, with a covariate's levels taken together."""
    totals: dict[Hashable, float] = {}
    for feature, value in zip(sample.encoding.flexible, by_feature, strict=True):
        totals[feature.variable] = totals.get(feature.variable, 0.0) + value
    table = pd.DataFrame({"variable": list(totals), "importance": list(totals.values())})
    table["importance"] /= by_feature.sum() or 1.0
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
