"""The methods that others are measured against."""

from .regression import Regression as Regression
from .unadjusted import Unadjusted as Unadjusted
