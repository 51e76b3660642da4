"""Methods that grow trees."""

from .bart import BART as BART
from .causal_forest import CausalForest as CausalForest
from .causal_tree import CausalTree as CausalTree
