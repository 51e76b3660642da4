"""Networks that learn one representation of the covariates for both arms."""

from .cfr import CFR as CFR
from .dragonnet import Dragonnet as Dragonnet
from .tarnet import TARNet as TARNet
