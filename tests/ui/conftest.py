import pytest

import causal_widgets as cw
from tests.ui.driver import Driver


@pytest.fixture
def ui(df, make):
    """Drives a panel whose study is chosen, but not yet fitted."""
    return Driver(cw.Panel(make(df)))


@pytest.fixture
def fitted(ui):
    return ui.use("Run")
