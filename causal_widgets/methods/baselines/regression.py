from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core import estimands, nuisance, options
from ...core.estimands import Estimand
from ...core.fit import Fit
from ...core.method import Method, Supports
from ...core.run import Run
from ...core.sample import Block, PerRow, Sample
from ...core.weighting import modelled_arms, standardised_means
from ...errors import SpecificationError
from ...numerics.blocks import Floats
from ...numerics.linear import gram, independent_columns, inverse


@dataclass(frozen=True, kw_only=True)
class Regression(Method):
    """Fits the outcome in each arm, and averages both predictions over the target rows.

    Also called standardisation or g-computation. The model is logistic for a binary outcome.
    Its weights are those that a linear regression implies (Chattopadhyay and Zubizarreta 2023).
    """

    name = "regression"
    title = "Outcome regression"
    citation = "Robins (1986); Lin (2013)"
    supports = Supports(clusters=True, sampling_weights=True, dask=True)

    outcome_model: Any = options.model(
        "glm", "The model of the outcome. Only 'glm' has a valid interval here; aipw takes any."
    )

    def _fit(self, sample: Sample, estimand: Estimand, run: Run) -> Fit:
        if self.outcome_model != "glm":
            raise SpecificationError(
                "regression has no valid interval for a machine-learned outcome_model. "
                "Use aipw with that model, or outcome_model='glm'.",
                argument="outcome_model",
            )
        scores = nuisance.propensity(sample, run) if estimand == "ato" else None
        means = None
        models: list[nuisance.Nuisance | None] = [None, None]
        if sample.has_outcome:
            for arm in modelled_arms(estimand):
                models[arm] = nuisance.outcome(sample, run, arm)
            means = standardised_means(sample, estimand, (models[0], models[1]), scores)
        return Fit(
            sample=sample,
            weights=_implied_weights(sample, estimand, scores.values if scores else None),
            means=means,
            propensity=scores.values if scores else None,
            weights_note="These are the weights that a linear regression implies. They balance "
            "means by construction; negative ones mean extrapolation.",
            checks=tuple(check for model in models if model for check in model.checks),
        )


def _implied_weights(sample: Sample, estimand: Estimand, e: PerRow | None) -> PerRow:
    """The least-squares weights that give each arm the target's covariate means."""

    def sums(block: Block) -> tuple[Floats, Floats]:
        share = e(block) * (1 - e(block)) if e else estimands.target(estimand, block.w)
        grams = [gram(block.x, block.s * member) for member in block.arms.T]
        return np.array(grams), (block.s * share) @ block.x

    grams, target = sample.sum(sums)
    # Scaled by the arm's total, so that the weights average one like the sampling weights.
    directions = np.column_stack(
        [inverse(g, independent_columns(g)) @ target / target[0] * g[0, 0] for g in grams]
    )
    return sample.cache(lambda b: b.s * (b.x @ directions * b.arms).sum(axis=1))
