"""Models that treat the two arms as related tasks."""
