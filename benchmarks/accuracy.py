"""How near each method's unit effects come to the truth, beside those of the installed peers.

    python -m benchmarks.accuracy --data DIR --suites ihdp acic --sets 1 2 3 --jobs 2

Root-PEHE is the root mean squared error of the effects predicted for held-out rows. The error of
the average effect is against the mean true effect of the fitted rows. Each is a mean over the sets.

DIR holds `ihdp/ihdp_1.csv.gz` to `ihdp_10.csv.gz` (Hill 2011), and `acic2016/x.csv.gz` with
`zymu_1.csv.gz` to `zymu_10.csv.gz` (Dorie et al. 2019). IHDP's files need a header: t, y,
y_counterfactual, mu0, mu1, and x1 to x25. Every tenth IHDP row and every fifth ACIC row is held
out. The other suites are generated: see `surfaces`.
"""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import causal_widgets as cw
from causal_widgets.methods import registry

from .measure import show
from .surfaces import KINDS, SIZES, Floats, Problem, generate

Answer = tuple[Floats, float]  # the held-out rows' effects, and the average effect

PUBLISHED = ["ihdp", "acic"]
GENERATED = [f"{kind}-{size}" for size in SIZES for kind in KINDS]


def load(suite: str, number: int, data: Path | None) -> Problem:
    """One set of a suite. The published suites have the sets 1 to 10."""
    if suite in GENERATED:
        kind, size = suite.split("-")
        return generate(kind, SIZES[size], number)
    assert data is not None
    if suite == "ihdp":
        rows = pd.read_csv(data / "ihdp" / f"ihdp_{number}.csv.gz")
        x, t, y, every = rows.filter(regex=r"^x\d+$"), rows.t, rows.y, 10
    else:
        rows = pd.read_csv(data / "acic2016" / f"zymu_{number}.csv.gz")
        x, t, every = pd.read_csv(data / "acic2016" / "x.csv.gz"), rows.z, 5
        y = rows.y1.where(t == 1, rows.y0)
    held, effect = np.arange(len(x)) % every == 0, (rows.mu1 - rows.mu0).to_numpy()
    return Problem(x.assign(t=t, y=y)[~held], x[held], effect[~held], effect[held])


def ours(name: str, problem: Problem) -> Answer:
    study = cw.Study(problem.train, treatment="t", outcome="y", covariates=problem.covariates)
    result = cw.estimate(study, name, estimand="ate")
    return result.unit_effects(problem.test)["effect"].to_numpy(), result.estimate


def econml_x_learner(problem: Problem) -> Answer:
    from econml.metalearners import XLearner
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import LogisticRegression

    model = XLearner(
        models=HistGradientBoostingRegressor(random_state=0),
        propensity_model=LogisticRegression(max_iter=1000),
    )
    return _peer(model, problem)


def econml_forest(problem: Problem) -> Answer:
    from econml.dml import CausalForestDML
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import LogisticRegression

    model = CausalForestDML(
        model_y=HistGradientBoostingRegressor(random_state=0),
        model_t=LogisticRegression(max_iter=1000),
        discrete_treatment=True,
        n_estimators=500,
        n_jobs=1,
        random_state=0,
    )
    return _peer(model, problem)


def per_arm_gp(problem: Problem) -> Answer:
    """scikit-learn's Gaussian process in each arm, with one length scale, tuned on 1,000 rows."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    (train, test), means = _standardised(problem), []
    for arm in (problem.train.t == 0, problem.train.t == 1):
        x, y = train[arm], problem.train.y[arm].to_numpy()
        kernel = 1.0 * RBF(np.sqrt(x.shape[1])) + WhiteKernel(0.1)
        kernel = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:1000], y[:1000]).kernel_
        model = GaussianProcessRegressor(kernel, normalize_y=True, optimizer=None).fit(x, y)
        means.append(model.predict(np.vstack([train, test])))
    own, held_out = np.split(means[1] - means[0], [len(train)])
    return held_out, float(own.mean())


def _peer(model: Any, problem: Problem) -> Answer:
    train, test = _standardised(problem)
    model.fit(problem.train.y.to_numpy(), problem.train.t.to_numpy(), X=train)
    return model.effect(test), float(model.effect(train).mean())


def _standardised(problem: Problem) -> list[Floats]:
    """The fitted rows' covariates, and the held-out rows'."""
    both = pd.concat([problem.train[problem.covariates], problem.test])
    x = pd.get_dummies(both).to_numpy(dtype=np.float64)
    return np.split((x - x.mean(axis=0)) / x.std(axis=0).clip(1e-12), [len(problem.train)])


def contenders() -> dict[str, Callable[[Problem], Answer]]:
    """Every installed method with unit effects, and the peers."""
    found: dict[str, Callable[[Problem], Answer]] = {
        name: partial(ours, name)
        for name, method in registry.METHODS.items()
        if method.supports.unit_effects and not registry.missing_extra(method)
    }
    found["per_arm_gp"] = per_arm_gp
    if find_spec("econml"):
        found |= {"econml_x_learner": econml_x_learner, "econml_forest": econml_forest}
    return found


def score(method: str, suite: str, number: int, data: Path | None) -> dict[str, float]:
    problem = load(suite, number, data)
    started, cpu_started = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(action="ignore"):  # several sets have poor overlap on purpose
        effects, average = contenders()[method](problem)
    return {
        "root-PEHE": float(np.sqrt(np.mean((effects - problem.test_effect) ** 2))),
        "error of the average": abs(average - problem.train_effect.mean()),
        "seconds": time.perf_counter() - started,
        "CPU seconds": time.process_time() - cpu_started,
    }


def table(asked: argparse.Namespace) -> Iterator[dict[str, Any]]:
    pairs = [(method, suite) for suite in asked.suites for method in asked.methods]
    scores = Parallel(asked.jobs, return_as="generator")(
        delayed(score)(*pair, number, asked.data) for pair in pairs for number in asked.sets
    )
    for method, suite in pairs:
        sets = pd.DataFrame(islice(scores, len(asked.sets)))
        each = {"by set": " ".join(f"{e:.2f}" for e in sets["root-PEHE"])} if asked.each else {}
        yield {"suite": suite, "method": method, **sets.mean().to_dict(), **each}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    methods = list(contenders())
    parser.add_argument("--data", type=Path, metavar="DIR", help="the published suites' folder")
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument(
        "--suites",
        nargs="+",
        choices=PUBLISHED + GENERATED,
        help="by default the published ones with --data, else the small generated ones",
    )
    parser.add_argument(
        "--sets", nargs="+", type=int, help="by default 1 to 10 with --data, else only 1"
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many fits run at once")
    parser.add_argument("--each", action="store_true", help="also print every set's root-PEHE")
    asked = parser.parse_args()
    asked.suites = asked.suites or (PUBLISHED if asked.data else GENERATED[: len(KINDS)])
    asked.sets = asked.sets or range(1, 11 if asked.data else 2)
    if not asked.data and set(asked.suites) & set(PUBLISHED):
        parser.error("ihdp and acic need --data DIR")
    show(table(asked))


if __name__ == "__main__":
    main()
