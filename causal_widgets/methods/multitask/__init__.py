"""Models that treat the two arms as related tasks."""

from .dcn_pd import DCNPD as DCNPD
