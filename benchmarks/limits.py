"""Goes just past each stated limit, in a process whose memory and time are capped.

Each must be refused with a `LimitError`, quickly and before the allocation that it guards.
"""

from __future__ import annotations

import multiprocessing
import resource
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import causal_widgets as cw
from benchmarks.measure import show, timed
from causal_widgets.errors import LimitError

MEMORY_CAP = 3 * 2**30  # bytes of address space, libraries included
SECONDS_CAP = 60

Attempt = Callable[[], object]


def study(
    n: int, covariates: tuple[str, ...] = ("x1", "x2"), **columns: Any
) -> Callable[[], cw.Study]:
    data = cw.datasets.simulate(n).assign(**columns)
    return partial(cw.Study, data, treatment="t", outcome="y", covariates=covariates)


def fit(n: int, method: Any, **columns: Any) -> Attempt:
    return partial(cw.estimate, study(n, **columns)(), method)


def columns() -> Attempt:
    data = pd.DataFrame(np.zeros((100, 3_001))).assign(t=[0, 1] * 50)
    return partial(cw.Study, data, treatment="t", covariates=range(3_001))


def subgroups() -> Attempt:
    return partial(fit(5_000, "ipw", g=[f"g{i % 101}" for i in range(5_000)])().subgroups, "g")


m = cw.methods
CASES: dict[str, Callable[[], Attempt]] = {
    "levels": lambda: study(1_000_000, ("g",), g=pd.Categorical(np.arange(1_000_000) % 1_001)),
    "columns": columns,
    "values in memory": lambda: study(
        1_001_000, ("g",), g=pd.Categorical(np.arange(1_001_000) % 1_000)
    ),
    "optimal pairs, score": lambda: fit(29_000, m.PairMatching(algorithm="optimal")),
    "optimal pairs, Mahalanobis": lambda: fit(
        10_500, m.PairMatching(algorithm="optimal", distance="mahalanobis")
    ),
    "neighbours": lambda: fit(1_200_000, m.NearestMatching(neighbors=100)),
    "listed pairs": lambda: cw.estimate(study(10_000, ("x3",))(), "exact_matching").matches,
    "bart rows": lambda: fit(200_001, "bart"),
    "forest leaves": lambda: fit(1_000_000, m.CausalForest(trees=10_000, min_leaf=5)),
    "subgroups": subgroups,
    "rehearsal repeats": lambda: partial(cw.rehearse, study(500)(), effect=1, repeats=100_001),
    "placebo repeats": lambda: partial(fit(500, "ipw")().placebo, 1_001),
    "mediator columns": lambda: fit(
        5_000, m.FrontDoor(mediators="g"), g=[f"g{i % 52}" for i in range(5_000)]
    ),
    "graph nodes": lambda: partial(cw.DAG, [(i, i + 1) for i in range(2_000)]),
    "graph text": lambda: partial(cw.DAG, "a -> b; " * 125_001),
    "graph drawing": lambda: cw.DAG([(i, i + 1) for i in range(300)]).plot,
}


def refusal_seconds(name: str) -> float:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    attempt = CASES[name]()

    def refused() -> None:
        try:
            attempt()
        except LimitError:
            return
        raise AssertionError(f"{name} was not refused")

    return timed(refused)[0]


def rows() -> Iterator[dict[str, Any]]:
    for name in CASES:
        with multiprocessing.Pool(1) as pool:
            seconds = pool.apply_async(refusal_seconds, (name,)).get(SECONDS_CAP)
        yield {"limit": name, "seconds to refuse": seconds}


if __name__ == "__main__":
    show(rows())
