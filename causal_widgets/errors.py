"""The errors and the warning that the package raises."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class CausalError(ValueError):
    """The input cannot give a trustworthy answer. The message names the cause and the fix.

    `argument` is the argument or option at fault, such as "treatment" or "caliper", if one is.
    """

    def __init__(self, message: str, *, argument: str | None = None) -> None:
        super().__init__(message)
        self.argument = argument


class DataError(CausalError):
    """The frame, or a column of it, cannot be used as it is."""


class SpecificationError(CausalError):
    """An argument is unknown or out of range, or the method does not support it."""


class EstimationError(CausalError):
    """The method cannot reach an answer on these data."""


class LimitError(CausalError):
    """The input is past a documented size limit."""


class GraphError(CausalError):
    """A causal graph cannot be read, or does not fit the question."""


class CausalWarning(UserWarning):
    """There is an answer, but something about it needs attention."""


class Cancelled(Exception):
    """The user stopped a fit. Not a `CausalError`: nothing may record it as a method's failure."""


_quiet: ContextVar[bool] = ContextVar("quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back `CausalWarning`s in this thread, for a caller that shows the checks itself."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str) -> None:
    """Raise a `CausalWarning` that points at the user's line, not at ours."""
    if _quiet.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("causal_widgets"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CausalWarning, stacklevel=level)
