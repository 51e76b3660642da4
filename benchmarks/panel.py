"""How long the panel takes to open on a wide frame, and to answer a control.

These are the kernel's times. `pandas.DataFrame.nunique`, which is the least that describing the
columns one by one would cost, is timed in the same run.
"""

from __future__ import annotations

import argparse
import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import causal_widgets as cw
from benchmarks.measure import show, timed


def measure(rows: int, widths: list[int]) -> Iterator[dict[str, Any]]:
    cw.Panel(cw.datasets.simulate(50))  # so that imports are not timed
    for width in widths:
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.standard_normal((rows, width))).add_prefix("x")
        frame = frame.assign(t=rng.integers(0, 2, rows))
        yield {"rows": rows, "columns": width, **_times(frame)}


def _times(frame: pd.DataFrame) -> dict[str, Any]:
    opening, panel = timed(lambda: cw.Panel(frame, treatment="t"), repeats=3)
    outcomes = itertools.cycle(["x0", "x1"])
    change, _ = timed(lambda: setattr(panel, "outcome", next(outcomes)), repeats=3)
    peer, _ = timed(frame.nunique)
    sent = json.dumps(panel.children[0].get_state(["blocks", "columns"]))
    return {
        "open (s)": opening,
        "open / nunique": opening / peer,
        "one change (s)": change,
        "controls sent (kB)": len(sent) / 1000,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--columns", type=int, nargs="+", default=[50, 5000])
    arguments = parser.parse_args()
    show(measure(arguments.rows, arguments.columns))
