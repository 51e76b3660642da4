"""Study, ipw, its interval and its balance table, against plain NumPy and causallib.

Also: memory, the size of charts, the cost of importing, and what compare saves by sharing fits.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

import causal_widgets as cw
from benchmarks.measure import peak_megabytes, show, timed
from benchmarks.workload import COVARIATES, frame


def study_of(data: pd.DataFrame) -> cw.Study:
    return cw.Study(data, treatment="t", outcome="y", covariates=COVARIATES)


def ours(data: pd.DataFrame) -> tuple[float, float]:
    result = cw.estimate(study_of(data), "ipw")
    result.balance()
    return result.estimate, result.std_error


def plain_numpy(data: pd.DataFrame) -> tuple[float, float]:
    """A Newton logistic fit, the stacked sandwich and the SMDs, with no validation."""
    x = np.column_stack([np.ones(len(data)), data[COVARIATES].to_numpy()])
    w, y = data["t"].to_numpy(dtype=float), data["y"].to_numpy()
    beta = np.zeros(x.shape[1])
    for _ in range(25):
        e = 1 / (1 + np.exp(-x @ beta))
        hessian = (x * (e * (1 - e))[:, None]).T @ x
        step = np.linalg.solve(hessian, (w - e) @ x)
        beta += step
        if np.abs(step).max() < 1e-8:
            break
    w1, w0 = w / e, (1 - w) / (1 - e)
    m1, m0 = w1 @ y / w1.sum(), w0 @ y / w0.sum()
    r1, r0 = w1 * (y - m1) / w1.sum(), w0 * (y - m0) / w0.sum()
    influence = r1 - r0 - (w - e) * (x @ np.linalg.solve(hessian, (r1 * (1 - e) + r0 * e) @ x))
    arms = x[w == 1, 1:], x[w == 0, 1:]
    spread = np.sqrt((arms[0].var(axis=0, ddof=1) + arms[1].var(axis=0, ddof=1)) / 2)
    gaps = [(a / a.sum() - b / b.sum()) @ x[:, 1:] for a, b in ((w, 1 - w), (w1, w0))]
    assert np.abs(gaps / spread)[1].max() < 0.1
    return m1 - m0, np.sqrt(influence @ influence)


def causallib_estimate(data: pd.DataFrame) -> float:
    from causallib.estimation import IPW
    from sklearn.linear_model import LogisticRegression

    x, w, y = data[COVARIATES], data["t"], data["y"]
    means = (
        IPW(LogisticRegression(C=np.inf, max_iter=1000))
        .fit(x, w)
        .estimate_population_outcome(x, w, y)
    )
    return means[1] - means[0]


def import_seconds(module: str) -> float:
    return timed(lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True), 5)[
        0
    ]


def largest_chart_kilobytes(data: pd.DataFrame) -> float:
    result = cw.estimate(study_of(data), "ipw")
    charts = [
        result.plot(kind) for kind in ("effect", "balance", "overlap", "weights", "population")
    ]
    charts.append(result.plot("distribution", variable="x0"))
    return max(len(json.dumps(chart.to_dict())) for chart in charts) / 1e3


def rows(n: int) -> Iterator[dict[str, Any]]:
    def row(measure: str, mine: float, against: str, theirs: float) -> dict[str, Any]:
        return {
            "measure": measure,
            "ours": mine,
            "against": against,
            "theirs": theirs,
            "ratio": mine / theirs,
        }

    data = frame(n, seed=0)[0]
    seconds, found = timed(lambda: ours(data), 5)
    plain_seconds, expected = timed(lambda: plain_numpy(data), 5)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    yield row("ipw, seconds", seconds, "plain NumPy", plain_seconds)
    if find_spec("causallib"):
        yield row(
            "ipw, seconds",
            seconds,
            "causallib, estimate only",
            timed(lambda: causallib_estimate(data), 5)[0],
        )
    yield row(
        "extra memory, MB",
        peak_megabytes(lambda: ours(data)),
        "the frame",
        data.memory_usage().sum() / 1e6,
    )
    yield row("largest chart, kB", largest_chart_kilobytes(data), "the limit", 200.0)
    yield row(
        "import, seconds",
        import_seconds("causal_widgets"),
        "import pandas",
        import_seconds("pandas"),
    )

    study, names = study_of(data), ["ipw", "aipw", "tmle", "stratification"]
    together = timed(lambda: cw.compare(study, names), 3)[0]
    alone = timed(lambda: [cw.estimate(study, name) for name in names], 3)[0]
    yield row(f"compare ({', '.join(names)}), seconds", together, "one by one", alone)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    show(rows(parser.parse_args().rows))
