"""Pure functions: a small tidy table in, an Altair chart out."""
