"""One finding about a study or a fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..errors import warn

Status = Literal["ok", "warn", "fail"]


@dataclass(frozen=True)
class Check:
    """A row of `Result.checks()`, in plain words.

    A "fail" always raises a `CausalWarning`; `loud` makes a "warn" raise one too.
    """

    name: str
    status: Status
    finding: str
    advice: str = ""
    loud: bool = False

    def announce(self) -> None:
        if self.loud or self.status == "fail":
            warn(f"{self.finding} {self.advice}".strip())
