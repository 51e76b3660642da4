"""Evidence about a fit, whichever method made it."""
