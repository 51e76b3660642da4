"""How the time and memory of the Gaussian process and the ensemble grow with the rows.

python -m benchmarks.learner_scaling --rows 5000 50000
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import causal_widgets as cw

from .measure import peak_megabytes, show, timed
from .workload import COVARIATES, frame


def table(methods: list[str], sizes: list[int]) -> Iterator[dict[str, Any]]:
    def study(rows: int) -> cw.Study:
        return cw.Study(frame(rows, 0)[0], treatment="t", outcome="y", covariates=COVARIATES)

    for method in methods:
        cw.estimate(study(200), method)  # compiles the kernels
        first = None
        for rows in sizes:
            fit = partial(cw.estimate, study(rows), method)
            (seconds, result), megabytes = timed(fit), peak_megabytes(fit)
            first = first or (seconds, megabytes)
            errors = result.unit_effects()["effect"] - frame(rows, 0)[1]
            yield {
                "method": method,
                "rows": rows,
                "seconds": seconds,
                "times the first time": seconds / first[0],
                "MB": megabytes,
                "times the first memory": megabytes / first[1],
                "root-PEHE": float((errors**2).mean() ** 0.5),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["cmgp", "ensemble"])
    parser.add_argument("--rows", nargs="+", type=int, default=[3_000, 30_000])
    asked = parser.parse_args()
    show(table(asked.methods, asked.rows))


if __name__ == "__main__":
    main()
