"""Models that treat the two arms as related tasks."""

from .cmgp import CMGP as CMGP
from .dcn_pd import DCNPD as DCNPD
