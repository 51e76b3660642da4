"""Values from typed text, for the magic and for the panel's fields."""

from __future__ import annotations

from typing import Any

_WORDS = {"true": True, "false": False, "none": None}


def typed_value(text: str) -> Any:
    """A number, True, False or None if the text spells one; otherwise the text itself."""
    text = text.strip()
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
