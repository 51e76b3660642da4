"""How fast the graph algorithms are, and how often the front door's interval covers the truth.

python -m benchmarks.graphs [--nodes 200] [--rows 1000] [--repeats 400] [--only PART]
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

import causal_widgets as cw
from benchmarks.measure import show, timed

# Each world's further arguments of `Study`.
WORLDS: dict[str, dict[str, Any]] = {
    "binary mediator": {},
    "continuous mediator": {},
    "strong mediator": {},
    "curved outcome": {},
    "three levels": {},
    "two mediators": {},
    "binary outcome": {},
    "clusters": {"clusters": "site"},
    "sampling weights": {"sampling_weights": "s"},
}


def confounded(world: str, rows: int, seed: int) -> pd.DataFrame:
    """A hidden u drives t and y, and also changes the effect, all of which goes through m."""
    rng = np.random.default_rng(seed)
    site = np.arange(rows) // 10
    x, u, noise, other_noise, luck = rng.standard_normal((5, rows))
    if world == "clusters":
        u, shared = rng.standard_normal((2, rows))[:, site]
        noise = 0.6 * shared + 0.8 * noise
    chance, draw = rng.random((2, rows))
    t = rng.binomial(1, expit(-0.4 + 1.5 * u + 0.5 * x))

    def under(arm: Any) -> tuple[Any, Any, Any]:
        m = (2.5 if world == "strong mediator" else 1.0) * arm + 0.3 * x + noise
        if world in ("binary mediator", "two mediators"):
            m = 1.0 * (chance < expit(-1 + 2 * arm + 0.3 * x))
        if world == "three levels":
            m = np.digitize(m, [0, 1])
        m2 = 0.5 * arm + 0.5 * m + other_noise
        carried = m**2 if world in ("curved outcome", "three levels") else m
        carried = carried + m2 * (world == "two mediators")
        y = carried * (1.5 + 0.3 * u + x * (world == "sampling weights")) + 2 * u + x
        return m, m2, 1.0 * (draw < expit(y / 2)) if world == "binary outcome" else y + luck

    m, m2, y = under(t)
    m = np.array(["low", "middle", "high"])[m] if world == "three levels" else m
    s = np.where((x > 0) & (world == "sampling weights"), 3.0, 1.0)
    columns = {"x": x, "t": t, "m": m, "m2": m2, "y": y, "site": site, "s": s}
    return pd.DataFrame({**columns, "effect": under(1)[2] - under(0)[2]})


@cache
def true_effect(world: str, estimand: str = "ate") -> float:
    df = confounded(world, 1_000_000, seed=0)
    target = {"ate": 1, "att": df.t, "atc": 1 - df.t}[estimand]
    return float(np.average(df.effect, weights=df.s * target))


def fit(world: str, rows: int, seed: int, method: str, estimand: str = "ate") -> cw.Result:
    df = confounded(world, rows, seed)
    study = cw.Study(df, treatment="t", outcome="y", covariates=["x"], **WORLDS[world])
    door = cw.methods.FrontDoor(mediators=["m", "m2"] if world == "two mediators" else ["m"])
    return cw.estimate(study, door if method == "frontdoor" else method, estimand=estimand)


def coverage(rows: int, repeats: int, estimand: str) -> Iterator[dict[str, Any]]:
    for world in WORLDS:
        truth = true_effect(world, estimand)
        results = [fit(world, rows, seed, "frontdoor", estimand) for seed in range(1, repeats + 1)]
        adjusted = [fit(world, rows, seed, "aipw", estimand).estimate for seed in range(1, 21)]
        yield {
            "world": world,
            "truth": truth,
            "aipw bias": np.mean(adjusted) - truth,
            "frontdoor bias": np.mean([r.estimate for r in results]) - truth,
            "SD": np.std([r.estimate for r in results]),
            "mean SE": np.mean([r.std_error for r in results]),
            "coverage": np.mean([r.conf_int[0] <= truth <= r.conf_int[1] for r in results]),
        }


def random_dag(nodes: int, parents: int, seed: int) -> cw.DAG:
    """Nodes 0, 1, ..., each with up to `parents` earlier ones as its causes."""
    rng = np.random.default_rng(seed)
    edges = [(a, b) for b in range(1, nodes) for a in rng.permutation(b)[:parents].tolist()]
    return cw.DAG([*edges, (nodes * 3 // 4, nodes - 1)])


def speed(nodes: int) -> Iterator[dict[str, Any]]:
    """Seconds, beside networkx's search for one minimal d-separator of the same two nodes."""
    for parents in (2, 5, 20):
        dag, question = random_dag(nodes, parents, seed=0), (nodes * 3 // 4, nodes - 1)
        network = nx.DiGraph(dag.edges)
        network.remove_edges_from(list(network.out_edges(question[0])))
        one, sets = timed(partial(dag.adjustment_sets, *question, limit=1), 3)
        listing, many = timed(partial(dag.adjustment_sets, *question))
        yield {
            "arrows": len(dag.edges),
            "read text": timed(partial(cw.DAG, dag.to_text()), 3)[0],
            "validity": timed(partial(dag.is_adjustment_set, *question, sets[0]), 3)[0],
            "one set": one,
            "networkx": timed(partial(nx.find_minimal_d_separator, network, *question), 3)[0],
            "roles": timed(partial(dag.roles, *question))[0],
            "list sets": listing,
            "sets listed": len(many),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--estimand", choices=["ate", "att", "atc"], default="ate")
    parser.add_argument("--only", choices=["speed", "coverage"])
    given = parser.parse_args()
    warnings.simplefilter("ignore", cw.CausalWarning)
    if given.only != "coverage":
        show(speed(given.nodes))
    if given.only != "speed":
        show(coverage(given.rows, given.repeats, given.estimand))


if __name__ == "__main__":
    main()
