"""The "boosting" preset: histogram gradient boosting that stops early on held-out loss."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..numerics.blocks import Floats
from ..numerics.threads import serial_openmp


def fit_boosting(
    x: Floats, y: Floats, weights: Floats | None, *, binary: bool, seed: int
) -> Callable[[Floats], Floats]:
    center, scale = (0.0, 1.0) if binary else (y.mean(), y.std())
    kind = HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor
    enough = min(y.sum(), (1 - y).sum()) >= 10 if binary else len(y) >= 20
    model = kind(
        learning_rate=0.1,
        max_iter=500 if enough else 20,
        max_leaf_nodes=6 if binary else 12,
        min_samples_leaf=20 if binary else 10,
        l2_regularization=5.0,
        early_stopping=bool(enough),
        validation_fraction=0.15,
        random_state=seed,
    )
    with serial_openmp():
        model.fit(x, ((y - center) / scale).astype(np.float32), sample_weight=weights)

    def predict(new: Floats) -> Floats:
        with serial_openmp():
            return model.predict_proba(new)[:, 1] if binary else center + scale * model.predict(new)

    return predict
