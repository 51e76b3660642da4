"""Methods that compare the arms within blocks."""

from .stratification import Stratification as Stratification
