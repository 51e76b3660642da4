"""The kernels of an honest causal forest (Athey, Tibshirani and Wager 2019)."""
