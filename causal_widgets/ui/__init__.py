"""The panel: one state object, and functions that describe how it looks."""
