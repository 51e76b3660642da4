"""Methods that compare each row with similar rows of the other arm."""

from .coarsened import CoarsenedMatching as CoarsenedMatching
from .exact import ExactMatching as ExactMatching
from .kernel import KernelMatching as KernelMatching
from .nearest import NearestMatching as NearestMatching
from .pair import PairMatching as PairMatching
