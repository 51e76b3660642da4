"""The answers of R's dagitty on 120 graphs."""

import pytest

import causal_widgets as cw
from tests.reference import DAGS


@pytest.mark.parametrize("case", DAGS, ids=[case["id"] for case in DAGS])
def test_gives_the_answers_of_dagitty(case):
    dag = cw.DAG(case["edges"], nodes=case["nodes"], unobserved=case["unobserved"])
    question = case["treatment"], case["outcome"]
    sets = dag.adjustment_sets(*question)
    assert sorted(map(sorted, sets)) == sorted(map(sorted, case["minimal_adjustment_sets"]))
    assert bool(sets) == case["identifiable_by_adjustment"]
    for candidate in case["candidates"]:
        assert dag.is_adjustment_set(*question, candidate["set"]) == candidate["valid"]
    for query in case["d_separation"]:
        assert dag.d_separated(query["x"], query["y"], query["given"]) == query["separated"]
    assert cw.DAG(dag.to_text()) == dag == cw.DAG(dag.to_dagitty())
