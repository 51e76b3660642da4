"""Recipes that turn any regression model into a model of effects."""

from .dr_learner import DRLearner as DRLearner
from .ensemble import Ensemble as Ensemble
from .r_learner import RLearner as RLearner
from .s_learner import SLearner as SLearner
from .t_learner import TLearner as TLearner
from .x_learner import XLearner as XLearner
