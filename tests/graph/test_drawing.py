from itertools import combinations, pairwise

import causal_widgets as cw
from causal_widgets.graph.drawing import draw
from causal_widgets.graph.layout import BOX_HEIGHT, lay_out
from causal_widgets.graph.question import Question
from tests.graph.brute_force import random_question


def test_arrows_run_rightwards_and_nothing_overlaps_a_node():
    for seed in range(100):
        graph = random_question(seed)[0]._graph
        widths = {node: 40 + 9 * int(node[1:]) for node in graph.nodes}
        layout = lay_out(graph, widths)
        for node, (x, y) in layout.centres.items():
            assert widths[node] / 2 < x < layout.width - widths[node] / 2
            assert BOX_HEIGHT / 2 < y < layout.height - BOX_HEIGHT / 2
        for (a, (xa, ya)), (b, (xb, yb)) in combinations(layout.centres.items(), 2):
            assert abs(ya - yb) > BOX_HEIGHT or abs(xa - xb) > (widths[a] + widths[b]) / 2
        for ends, route in layout.routes.items():
            for (x0, y0), (x1, y1) in pairwise(route):
                assert x0 <= x1 + 1e-9
                for node, (x, y) in layout.centres.items():
                    if node not in ends and x0 < x < x1:
                        assert y0 == y1 and abs(y - y0) > BOX_HEIGHT / 2


def test_colours_the_paths_that_the_covariates_leave_or_make_open():
    graph = cw.DAG("z -> {t y}; t -> m -> y; {t y} -> c -> d")._graph

    def coloured(kind, covariates):
        arrows = draw(graph, Question(graph, "t", "y"), covariates).arrows
        return {arrow.tail + arrow.head for arrow in arrows if arrow.kind == kind}

    assert coloured("causal", []) == {"tm", "my"}
    assert coloured("open", []) == {"zt", "zy"}
    assert coloured("open", ["z"]) == set()
    assert coloured("open", ["z", "d"]) == {"tc", "yc"}
