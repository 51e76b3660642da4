import base64
import pickle
import re
import warnings

import networkx as nx
import numpy as np
import pytest

import causal_widgets as cw
from benchmarks.graphs import random_dag


def test_names_each_role():
    dag = cw.DAG(
        "root -> z -> {t y proxy}; i -> t -> m -> y; p -> y; {t y} -> c -> d; "
        "t -> side; m -> trace; y -> later; alone"
    )
    assert dag.roles("t", "y") == {
        "t": "treatment",
        "y": "outcome",
        "z": "confounder",
        "root": "cause of a confounder",
        "proxy": "proxy of a confounder",
        "i": "instrument",
        "m": "mediator",
        "p": "cause of the outcome",
        "c": "collider",
        "d": "effect of a collider",
        "side": "effect of the treatment",
        "trace": "effect of a mediator",
        "later": "effect of the outcome",
        "alone": "other",
    }
    assert cw.DAG("t <-> c <-> y; t -> y").roles("t", "y")["c"] == "collider"
    assert cw.DAG("z <-> y; z -> t -> y").roles("t", "y")["z"] == "confounder"


def test_the_list_of_sets_stops_at_its_limit_and_says_so():
    def back_doors(count):  # each can be closed at either of two nodes
        return cw.DAG("t -> y;" + ";".join(f"t <- a{i} -> b{i} -> y" for i in range(count)))

    with warnings.catch_warnings(action="error"):
        assert len(set(back_doors(4).adjustment_sets("t", "y", limit=16))) == 16
    with pytest.warns(cw.CausalWarning, match="limit of 15"):
        assert len(back_doors(4).adjustment_sets("t", "y", limit=15)) == 15
    with pytest.warns(cw.CausalWarning, match="limit of 1,000"):
        assert len(set(back_doors(99).adjustment_sets("t", "y"))) == 1000


def test_a_set_for_two_hundred_nodes_is_valid_and_minimal():
    dag = random_dag(200, 4, seed=1)
    (found,) = dag.adjustment_sets(150, 199, limit=1)
    assert len(found) > 1 and dag.is_adjustment_set(150, 199, found)
    assert not any(dag.is_adjustment_set(150, 199, found - {node}) for node in found)


def test_takes_pairs_in_any_container_and_integer_names():
    pairs = [(2, 0), (2, 1), (0, 1)]
    for edges in (iter(pairs), set(pairs), np.array(pairs), nx.DiGraph(pairs).edges, "2->{0->1}"):
        assert cw.DAG(edges).adjustment_sets(0, "1") == [{2}]


def test_d_separation_takes_one_node_or_several():
    dag = cw.DAG("age -> mid -> {end last}")
    assert dag.d_separated("age", ["end", "last"], "mid")
    assert not dag.d_separated({"age", "end"}, "last")


def test_a_hidden_node_cannot_be_adjusted_for():
    assert not cw.DAG("u -> {t -> y}", unobserved=["u"]).is_adjustment_set("t", "y", ["u"])


def test_is_an_immutable_value():
    dag = cw.DAG("a -> b; u [hidden]")
    assert pickle.loads(pickle.dumps(dag)) == dag != cw.DAG("a -> b; u")
    assert len({dag, cw.DAG([("a", "b")], nodes=["u"], unobserved=["u"])}) == 1
    with pytest.raises(AttributeError, match="cannot be changed"):
        dag.edges = ()


@pytest.mark.parametrize(
    "mistake, words",
    [
        (lambda dag: dag.roles("smoking", "weigth"), "Did you mean 'weight'"),
        (lambda dag: dag.roles("smoking", "smoking"), "both treatment and outcome"),
        (lambda dag: dag.adjustment_sets("u", "weight"), "marked hidden"),
        (lambda dag: dag.adjustment_sets("smoking", "weight", limit=0), "limit must be"),
        (lambda dag: dag.d_separated("u", "weight", ["u"]), "only one of"),
        (lambda dag: dag.plot("smoking"), "a treatment and an outcome"),
        (lambda _: cw.DAG("gene -> y", unobserved=["genes"]), "Did you mean 'gene'"),
        (lambda _: cw.DAG(["ab"]), "pair of names"),
        (lambda _: cw.DAG([("a", "b", "c")]), "pair of names"),
        (lambda _: cw.DAG({"a": ["b"]}), "not from a dict"),
        (lambda _: cw.DAG(None), "not from a NoneType"),
    ],
)
def test_refuses_mistakes(mistake, words):
    with pytest.raises(cw.CausalError, match=words):
        mistake(cw.DAG("u [hidden] -> smoking -> weight"))


def test_draws_itself_offline_with_names_as_text():
    page = cw.DAG([("<b>a.b</b>", "it's"), ("it's", 3)], nodes=["x[0]"])._repr_html_()
    picture = base64.b64decode(re.search('base64,([^"]+)', page)[1]).decode()
    assert "<b>" not in page + picture
    for name in ("&lt;b&gt;a.b&lt;/b&gt;", "it's", "3", "x[0]"):
        assert f">{name}</text>" in picture


def test_a_graph_too_large_to_draw_says_so():
    dag = cw.DAG([], nodes=range(301))
    assert "up to 300 nodes" in dag._repr_html_()
    with pytest.raises(cw.CausalError, match="up to 300 nodes"):
        dag.plot()
