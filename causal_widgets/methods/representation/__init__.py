"""Networks that learn one representation of the covariates for both arms."""
