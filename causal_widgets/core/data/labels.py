"""What the values of a text or categorical column mean."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ...errors import DataError
from ...phrases import quoted

# What people type for "no value". "NA" and "None" are not here: they are real labels too often.
BLANKS = frozenset({"", "-", "--", "–", "—", "?", ".", "n/a", "#n/a", "n.a.", "nan", "null"})

# Pairs of labels, as (control, treated) or (no event, event), that need no explaining.
KNOWN_PAIRS = (
    ("0", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("control", "treated"),
    ("control", "treatment"),
    ("untreated", "treated"),
    ("unexposed", "exposed"),
)

_MOST_EXAMINED = 5_000  # distinct values, which is plenty to tell what a column holds
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_NUMBER = re.compile(
    rf"[-+−(']?\s*{_CURRENCY}?\s*[-+−]?(?:\d[\d.,'’\s]*|[.,]\d+)(?:[eE][-+]?\d+)?"
    rf"\s*(?:{_CURRENCY}|%)?[-)]?"
)
_DECIMAL_COMMA = re.compile(r"-?[\d.]*,\d+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/. ](?:\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{4}"
    r"|\d{1,2}[-/](?:\d{1,2}|[A-Za-z]{3})[-/]\d{2}|[A-Za-z]{3,9}\.? \d{1,2}, \d{4})"
    r"(?:[ T]\d{1,2}:\d\d.*)?"
)
_DURATION = re.compile(r"(?:-?\d+ days?,? ?\+?)?\d+:\d\d:\d\d(?:\.\d+)?|-?\d+ days \S+")
_WITH_UNIT = re.compile(r"-?\d+(?:[.,]\d+)?\s?([^\d\s+-][^\d+-]{0,9})")


def plain(value: Any) -> Any:
    """A label as an ordinary Python value: 1 for np.float32(1.0), 'a' for ' a '."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def key(value: Any) -> str:
    """What is left of a label without its case and outer spaces."""
    return str(plain(value)).casefold()


def order(value: Any) -> tuple[int, float, str]:
    """Sorts labels: numbers and intervals by size, then text."""
    size = plain(value.left) if isinstance(value, pd.Interval) else value
    return (0, float(size), "") if isinstance(size, int | float) else (1, 0.0, key(value))


def blanks(values: Iterable[Any]) -> frozenset[str]:
    """The keys that mean "missing" among these values. Beside a "+", a "-" is a label."""
    return (
        BLANKS - {"-"} if any(isinstance(v, str) and v.strip() == "+" for v in values) else BLANKS
    )


def known_pair(labels: Iterable[Any]) -> tuple[str, str] | None:
    """The (0, 1) keys of the known pair that holds all of these labels."""
    keys = {key(label) for label in labels}
    return next((pair for pair in KNOWN_PAIRS if keys <= set(pair)), None)


def refuse_disguised(name: Hashable, counts: Counter[Any], argument: str) -> None:
    """Refuse a column that is mostly numbers, dates or durations stored as text."""
    texts: Counter[str] = Counter()
    for value, count in counts.most_common(_MOST_EXAMINED):
        texts[str(plain(value))] += count
    filled = {text: count for text, count in texts.items() if text.casefold() not in BLANKS}

    def matching(pattern: re.Pattern[str]) -> list[str]:
        """The texts that fit, if they are at least half of the rows or of the distinct values."""
        found = [text for text in filled if len(text) < 60 and pattern.fullmatch(text)]
        most_rows = 2 * sum(filled[text] for text in found) > sum(filled.values())
        return found if most_rows or len(found) > max(10, len(filled) / 2) else []

    column = f"df[{name!r}]"
    if found := matching(_DATE):
        kind, fix = "dates", f"Convert it with pd.to_datetime({column}, format=...)."
    elif found := matching(_DURATION):
        kind, fix = "durations", f"Convert it with pd.to_timedelta({column})."
    elif found := matching(_NUMBER):
        kind, fix = "numbers", _number_fix(column, found, sorted(texts.keys() - set(found)))
    elif len(found := matching(_WITH_UNIT)) > 20 and len(set(map(_unit, found))) <= 2:
        kind = "numbers"
        fix = f"Remove the unit: pd.to_numeric({column}.str.rstrip({_unit(found[0])!r}))."
    else:
        return
    if argument == "covariates":
        fix += f" If its values are labels, add {name!r} to categorical."
    example = max(found, key=lambda text: (not text.isdigit(), filled[text]))
    raise DataError(
        f"Column {name!r} holds {kind} stored as text, such as {example!r}. {fix}",
        argument=argument,
    )


def _unit(text: str) -> str:
    return text.lstrip("-0123456789., ")


def _number_fix(column: str, numbers: list[str], others: list[str]) -> str:
    fixes = []
    if commas := [text for text in numbers if "," in text]:
        grouped = all(_THOUSANDS.fullmatch(text) for text in commas)
        decimal = all(_DECIMAL_COMMA.fullmatch(text) for text in commas)
        if grouped:
            fixes.append('thousands="," (or decimal="," if the comma is a decimal mark)')
        elif decimal:
            dotted = any("." in text for text in commas)
            fixes.append('decimal="," and thousands="."' if dotted else 'decimal=","')
    symbols = not fixes and any(re.search(r"[^\d.eE+-]", text) for text in numbers)
    if others:
        fixes.append(f"na_values={others[:5]!r}")
    advice = [f"It also holds {quoted(others, most=5)}."] if others else []
    if fixes:
        advice.append(f"Read the file again with {' and '.join(fixes)}.")
    if symbols:
        advice.append(
            "Strip the symbols and convert it, minding the signs and the decimal mark: "
            f'pd.to_numeric({column}.str.replace(r"[^0-9.-]", "", regex=True)).'
        )
    elif not commas:
        coerce = ', errors="coerce"' if others else ""
        advice.append(
            f"{'Or convert' if fixes else 'Convert'} it with pd.to_numeric({column}{coerce})."
        )
    return " ".join(advice)
