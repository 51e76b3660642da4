"""The study, and what every method builds on."""
