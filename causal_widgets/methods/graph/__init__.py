"""Methods that rest on a causal graph instead of on adjustment."""

from .frontdoor import FrontDoor as FrontDoor
