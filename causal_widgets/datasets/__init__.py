"""Example data: two classic studies, and simulated ones whose effects are known."""

from .published import lalonde, nhefs
from .simulated import simulate

__all__ = ["lalonde", "nhefs", "simulate"]
