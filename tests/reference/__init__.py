"""Answers from R, and the data sets that they were computed on.

R 4.5.3 with WeightIt 1.5.1, cobalt 4.6.2, MatchIt 4.7.2, Matching 4.10-15, optmatch 0.10.8,
grf 2.6.1, sensemakr 0.1.6 and dagitty 0.3-4, on data from causaldata 0.1.5. Each case names its
source, its convention and its tolerance.
"""

import json
from functools import cache
from pathlib import Path

import causal_widgets as cw

ESTIMATES = json.loads((Path(__file__).parent / "estimates.json").read_text())
DAGS = json.loads((Path(__file__).parent / "dags.json").read_text())["dags"]
CASES = {case["id"]: case for case in ESTIMATES["cases"]}


@cache
def _frame(dataset):
    scope = {}
    exec(ESTIMATES["datasets"][dataset]["load"], scope)
    return scope["df"]


def frame(dataset):
    return _frame(dataset).copy()


def study(dataset, **changes):
    about = ESTIMATES["datasets"][dataset]
    arguments = {
        name: about[name] for name in ("treatment", "outcome", "covariates", "categorical")
    }
    return cw.Study(_frame(dataset), **arguments | changes)


def result(case):
    method = cw.methods.get(case["method"])(**case["options"])
    return cw.estimate(study(case["dataset"], **case["study"]), method, estimand=case["estimand"])
