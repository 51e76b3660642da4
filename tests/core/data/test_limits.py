import numpy as np
import pandas as pd
import pytest

import causal_widgets as cw
from causal_widgets.errors import LimitError


def labelled(rows, levels):
    return pd.DataFrame(
        {"t": np.arange(rows) // levels % 2, "g": pd.Categorical(np.arange(rows) % levels)}
    )


def test_levels():
    cw.Study(labelled(2_000, 1_000), treatment="t", covariates=["g"])
    with pytest.raises(LimitError, match="1,001 different values"):
        cw.Study(labelled(4_000, 1_001), treatment="t", covariates=["g"])


def test_columns():
    data = pd.DataFrame(np.zeros((4, 3_001))).assign(t=[0, 1, 0, 1])
    with pytest.raises(LimitError, match="3,001 numeric columns"):
        cw.Study(data, treatment="t", covariates=range(3_001))


def test_values_in_memory():
    with pytest.raises(LimitError, match=r"1,001,000 rows by 1,000 numeric columns.*Dask"):
        cw.Study(labelled(1_001_000, 1_000), treatment="t", covariates=["g"])
