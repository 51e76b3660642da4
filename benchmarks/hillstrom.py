"""Whom to e-mail: targeting in a randomised experiment, checked on customers that no model saw.

    python -m benchmarks.hillstrom --data DIR

DIR holds `hillstrom.csv.gz` (Kevin Hillstrom, MineThatData E-Mail Analytics and Data Mining
Challenge, 2008). Each campaign is compared with no e-mail, and fitted on half of its customers.
The gain that `targeting` claims stands beside the gain in the other half, which is measured by
plain differences in means. Gains are in visits per 1,000 customers, over e-mailing at random.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import causal_widgets as cw

from .measure import show, timed

COVARIATES = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
CAMPAIGNS, CONTROL = ("Womens E-Mail", "Mens E-Mail"), "No E-Mail"


def held_out_gain(rows: pd.DataFrame, effects: pd.Series, budget: float) -> tuple[float, float]:
    """The gain over random of e-mailing the top of the ranking, and its standard error."""
    chosen = (effects.rank(ascending=False, method="first", pct=True) <= budget) & (effects > 0)
    if chosen.nunique() < 2:
        return 0.0, 0.0
    cells = rows.groupby([chosen, rows["segment"] != CONTROL])["visit"].agg(["mean", "sem"])
    contrast = np.array([1, -1, -1, 1]) * chosen.var(ddof=0)
    return contrast @ cells["mean"], np.linalg.norm(contrast * cells["sem"])


def table(asked: argparse.Namespace) -> Iterator[dict[str, Any]]:
    customers = pd.read_csv(asked.data / "hillstrom.csv.gz").sample(frac=1, random_state=0)
    for campaign in CAMPAIGNS:
        rows = customers[customers["segment"].isin([campaign, CONTROL])].iloc[: asked.rows]
        train, test = rows.iloc[::2], rows.iloc[1::2]
        arms = {"treatment": "segment", "treated": campaign, "control": CONTROL}
        study = cw.Study(train, outcome="visit", covariates=COVARIATES, **arms)
        for method in asked.methods:
            seconds, result = timed(partial(cw.estimate, study, method))
            plan = result.targeting(budget=asked.budget)
            gain, error = held_out_gain(test, result.unit_effects(test)["effect"], asked.budget)
            yield {
                "campaign": campaign,
                "method": method,
                "seconds": seconds,
                "effect": 1000 * result.estimate,
                "variation found": result.heterogeneity().found,
                "claimed gain": 1000 * plan.gain,
                "its 95% CI": "{:.1f} to {:.1f}".format(*1000 * np.array(plan.conf_int)),
                "held-out gain": f"{1000 * gain:.1f} ± {1960 * error:.1f}",
            }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, metavar="DIR", required=True)
    methods = ["x_learner", "r_learner", "dr_learner", "causal_forest"]
    parser.add_argument("--methods", nargs="+", default=methods)
    parser.add_argument("--budget", type=float, default=0.5, help="the share that gets an e-mail")
    parser.add_argument("--rows", type=int, help="use only this many customers of each campaign")
    show(table(parser.parse_args()))


if __name__ == "__main__":
    main()
