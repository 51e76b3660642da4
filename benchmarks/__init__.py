"""Measurements. Run each from the repository's root, as `python -m benchmarks.NAME`.

They use one thread unless BENCHMARK_THREADS says otherwise. That is set here, before NumPy loads.
"""

import os
import warnings

for _name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{_name}_NUM_THREADS"] = os.environ.get("BENCHMARK_THREADS", "1")
os.environ["TQDM_DISABLE"] = "1"
warnings.simplefilter("ignore")
