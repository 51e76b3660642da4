"""Methods that grow trees."""
