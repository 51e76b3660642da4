"""Methods that weight rows by their propensity score."""

from .aipw import AIPW as AIPW
from .ipw import IPW as IPW
from .tmle import TMLE as TMLE
