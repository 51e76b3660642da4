"""200 repeats of four GLM-based methods on NHEFS. Set BENCHMARK_THREADS=2 for two processes."""

import causal_widgets as cw
from benchmarks.measure import show, timed

if __name__ == "__main__":
    categorical = ["education", "exercise", "active"]
    study = cw.Study(
        cw.datasets.nhefs(),
        treatment="qsmk",
        outcome="wt82_71",
        covariates=["sex", "race", "age", "smokeintensity", "smokeyrs", "wt71", *categorical],
        categorical=categorical,
    )
    methods = ["regression", "ipw", "aipw", "stratification"]
    seconds, found = timed(lambda: cw.rehearse(study, methods, effect=2.0))
    show(found.table()[["method", "bias", "rmse", "coverage", "power"]].to_dict("records"))
    print(f"\n{seconds:.1f} seconds")
