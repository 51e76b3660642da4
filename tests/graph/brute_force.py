"""The definitions, applied to every path and every subset of a small graph."""

from itertools import combinations

import networkx as nx
import numpy as np

import causal_widgets as cw


def random_question(seed):
    """A graph of up to eight nodes, some hidden, with a treatment and an outcome in any order."""
    rng = np.random.default_rng(seed)
    nodes = [f"v{i}" for i in rng.permutation(rng.integers(3, 9))]
    density = rng.uniform(0.2, 0.6)
    edges = [pair for pair in combinations(nodes, 2) if rng.random() < density]
    treatment, outcome = (nodes[i] for i in sorted(rng.choice(len(nodes), 2, replace=False)))
    if rng.random() < 0.1:
        treatment, outcome = outcome, treatment
    hidden = [n for n in nodes if n not in (treatment, outcome) and rng.random() < 0.25]
    return cw.DAG(edges, nodes=nodes, unobserved=hidden), treatment, outcome


def network(dag):
    graph = nx.DiGraph(dag.edges)
    graph.add_nodes_from(dag.nodes)
    return graph


def subsets(nodes):
    nodes = sorted(nodes)
    return [frozenset(c) for size in range(len(nodes) + 1) for c in combinations(nodes, size)]


def paths(graph, x, y):
    return list(nx.all_simple_paths(graph.to_undirected(), x, y))


def is_open(graph, path, given):
    for before, node, after in zip(path, path[1:], path[2:], strict=False):
        if graph.has_edge(before, node) and graph.has_edge(after, node):
            if given.isdisjoint({node} | nx.descendants(graph, node)):
                return False
        elif node in given:
            return False
    return True


def valid_sets(dag, treatment, outcome):
    """Those with no effect of a node on a causal path, that block every other path."""
    graph = network(dag)
    every = paths(graph, treatment, outcome)
    carriers = {node for path in every if nx.is_path(graph, path) for node in path[1:]}
    forbidden = carriers.union(*(nx.descendants(graph, node) for node in carriers))
    biasing = [path for path in every if not nx.is_path(graph, path)]
    return {
        given
        for given in subsets(set(dag.nodes) - dag.unobserved - {treatment, outcome})
        if not given & forbidden and not any(is_open(graph, path, given) for path in biasing)
    }
