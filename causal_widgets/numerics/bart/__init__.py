"""Bayesian additive regression trees, in the form of a Bayesian causal forest."""
