"""What a method hands back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ..numerics.blocks import Floats, Ints
from .check import Check
from .sample import PerRow, Sample


@dataclass(frozen=True)
class ArmMeans:
    """The target population's mean outcome under each arm, control first. Every scale of effect
    follows from them."""

    values: Floats
    covariance: Floats
    df: float = np.inf  # of the t distribution that intervals use


@dataclass(frozen=True)
class Nuisances:
    """The models behind a doubly robust score. An arm that the estimand does not need is None."""

    propensity: PerRow
    outcomes: tuple[PerRow | None, PerRow | None]  # under control, and under treatment
    cross_fitted: bool


@dataclass(frozen=True)
class Effects:
    """One effect per row, with standard errors if the method has them."""

    effect: Floats
    std_error: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class UnitEffects:
    own: Effects  # of the sample's rows, each from models that never saw its outcome
    folds: Ints  # rows with the same number got their effects from the same models
    predict: Callable[[Floats], Effects]  # from the matrix z of new rows: see `Encoding`


@dataclass(frozen=True, kw_only=True)
class Matches:
    """Pairs, as positions in the fit's sample."""

    treated: Ints
    control: Ints
    distance: Floats
    weight: Floats
    disjoint: bool = False  # whether each row is in at most one pair


@dataclass(frozen=True, kw_only=True)
class Fit:
    sample: Sample  # the rows analysed: the study's, less any that were trimmed
    weights: PerRow  # what the average effect rests on, times sampling weights; 0 if unmatched
    means: ArmMeans | None  # None without an outcome
    propensity: PerRow | None = None  # None if the method uses no score
    population: Literal["all", "trimmed", "matched"] = "all"  # "all" if no target row was lost
    left_out: tuple[tuple[str, int], ...] = ()  # rows of the study that have no weight, by reason
    weights_note: str = ""  # what the weights are, if the method has none of its own
    caveat: str = ""  # a sentence on the interval that the summary must carry
    checks: tuple[Check, ...] = ()
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    nuisances: Nuisances | None = None
    unit_effects: UnitEffects | None = None
    matches: Callable[[], Matches] | None = None  # listed on request, as there may be many
