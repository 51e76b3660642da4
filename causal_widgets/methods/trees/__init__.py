"""Methods that grow trees."""

from .bart import BART as BART
