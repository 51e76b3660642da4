"""Methods that balance the covariates directly."""
