"""Recipes that turn any regression model into a model of effects."""
