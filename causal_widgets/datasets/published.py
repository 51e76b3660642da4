"""Public data, from the `causaldata` package by Nick Huntington-Klein and contributors."""

from __future__ import annotations

import pandas as pd

from ..errors import SpecificationError


def nhefs() -> pd.DataFrame:
    """Did quitting smoking (`qsmk`) change weight (`wt82_71`, in kg) or the risk of `death`?

    1,629 smokers first seen in 1971-75 and again in 1982; 63 lack the second weight. The usual
    covariates are `sex`, `race`, `age`, `education`, `smokeintensity`, `smokeyrs`, `exercise`,
    `active` and `wt71`, of which `education`, `exercise` and `active` are categorical.

    From the NHANES I Epidemiologic Follow-up Study of the US National Center for Health
    Statistics, as prepared by Hernán and Robins for *Causal Inference: What If* (2020).
    """
    from causaldata import nhefs as source

    return _plain_numbers(source.load_pandas().data)


def lalonde(controls: str = "experimental") -> pd.DataFrame:
    """Did job training (`treat`) raise earnings in 1978 (`re78`, in dollars)?

    The 185 men trained in the National Supported Work experiment, with its 260 randomised
    `"experimental"` controls, or with 15,992 `"cps"` controls from the Current Population Survey.
    The covariates are `age`, `educ`, `black`, `hisp`, `marr`, `nodegree`, `re74` and `re75`.

    From LaLonde (1986) and Dehejia and Wahba (1999), as prepared by Cunningham for *Causal
    Inference: The Mixtape* (2021).
    """
    from causaldata import cps_mixtape, nsw_mixtape

    if controls not in ("experimental", "cps"):
        raise SpecificationError(
            f"controls must be 'experimental' or 'cps', not {controls!r}.", argument="controls"
        )
    data = nsw_mixtape.load_pandas().data
    if controls == "cps":
        data = pd.concat([data[data["treat"] == 1], cps_mixtape.load_pandas().data])
    return _plain_numbers(data.drop(columns="data_id").reset_index(drop=True))


def _plain_numbers(data: pd.DataFrame) -> pd.DataFrame:
    """Stata's narrow types and labelled codes as int64 and float64."""
    data = data.astype("float64")
    return data.astype(dict.fromkeys(data.columns[(data % 1 == 0).all()], "int64"))
