"""Causal graphs: their text, their algorithms and their layout. Nothing here knows of data."""
