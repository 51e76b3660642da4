"""What the answer takes on trust, and how fragile it is."""

from __future__ import annotations

from ...api.result import Result
from ..blocks import Block
from ..state import State
from .shared import checks_named


def assumptions_tab(state: State, result: Result) -> list[Block | None]:
    return [checks_named(result, "graph", "balance", "overlap")]
