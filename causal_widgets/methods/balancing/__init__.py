"""Methods that choose their weights to balance the confounders."""

from .cbps import CBPS as CBPS
from .d2vd import D2VD as D2VD
from .entropy import EntropyBalancing as EntropyBalancing
