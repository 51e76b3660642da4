"""Methods that compare each row with similar rows of the other arm."""
