"""The causal forest's speed, accuracy and memory, beside EconML's if it is installed.

    python -m benchmarks.forest                      # 30,000 rows, on one thread and on two
    python -m benchmarks.forest --rows 1000000 --no-peer

Each time covers the study, the nuisance models, the trees and the effects of new rows. Every row
of the table runs in a process of its own, after a small fit that loads the compiled kernels. Peak
memory is that process's, so it includes the libraries and the frame.
"""

from __future__ import annotations

import argparse
import os
import resource
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

import causal_widgets as cw

from .measure import show, timed
from .workload import COVARIATES, frame

NEW_ROWS = 5_000

Contender = Callable[[pd.DataFrame, pd.DataFrame, int], np.ndarray]


def ours(train: pd.DataFrame, new: pd.DataFrame, trees: int) -> np.ndarray:
    study = cw.Study(train, treatment="t", outcome="y", covariates=COVARIATES)
    result = cw.estimate(study, cw.methods.CausalForest(trees=trees))
    return result.unit_effects(new)["effect"].to_numpy()


def econml(train: pd.DataFrame, new: pd.DataFrame, trees: int) -> np.ndarray:
    from econml.dml import CausalForestDML
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    model = CausalForestDML(
        model_y=HistGradientBoostingRegressor(random_state=0),
        model_t=HistGradientBoostingClassifier(random_state=0),
        discrete_treatment=True,
        n_estimators=trees,
        n_jobs=1,
        random_state=0,
    )
    model.fit(train["y"].to_numpy(), train["t"].to_numpy(), X=train[COVARIATES].to_numpy())
    return model.effect(new[COVARIATES].to_numpy())


def measure(contender: Contender, rows: int, trees: int, repeats: int) -> dict[str, Any]:
    (train, _), (new, truth) = frame(rows, seed=0), frame(NEW_ROWS, seed=1)
    contender(train.head(1_000), new, 8)
    started = time.process_time()
    seconds, effects = timed(lambda: contender(train, new, trees), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # in kB, but in bytes on macOS
    return {
        "seconds": seconds,
        "CPU seconds": (time.process_time() - started) / repeats,
        "RMSE": float(np.sqrt(np.mean((effects - truth) ** 2))),
        "peak MB": peak / (1e6 if sys.platform == "darwin" else 1e3),
        "checksum": f"{zlib.crc32(effects.tobytes()):08x}",
    }


def table(asked: argparse.Namespace) -> Iterator[dict[str, Any]]:
    runs = [("causal_forest", ours, threads, asked.repeats) for threads in asked.threads]
    if asked.peer and find_spec("econml"):
        runs.insert(0, ("EconML", econml, 1, 1))
    first = None
    for name, contender, threads, repeats in runs:
        os.environ["BENCHMARK_THREADS"] = str(threads)  # the new process reads it as it starts
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            found = process.submit(measure, contender, asked.rows, asked.trees, repeats).result()
        first = first or found["seconds"]
        speed = {"speed, against the first row": first / found["seconds"]}
        yield {"method": name, "rows": asked.rows, "threads": threads, **found, **speed}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--trees", type=int, default=200, help="a multiple of 4, for EconML")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--repeats", type=int, default=1, help="of our fit; the fastest counts")
    parser.add_argument("--no-peer", dest="peer", action="store_false")
    show(table(parser.parse_args()))


if __name__ == "__main__":
    main()
