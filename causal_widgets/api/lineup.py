"""The methods that a comparison or a rehearsal runs, each under a label of its own."""

from __future__ import annotations

from collections.abc import Iterable

from ..core.method import Method
from ..core.sample import Sample
from ..errors import SpecificationError
from .estimate import MethodLike, require_support, resolve_estimand, resolve_method
from .summary import options_in_words

Methods = Iterable[MethodLike] | MethodLike | None


def line_up(
    methods: Methods, defaults: Iterable[str], sample: Sample, estimand: str | None
) -> dict[str, Method]:
    """The methods by label: the name, with the options where a name is used twice.

    With no `methods`, those of the `defaults` that support the study.
    """
    if methods is None:
        chosen = suited(defaults, sample, estimand)
    elif isinstance(methods, str) or not isinstance(methods, Iterable):
        chosen = [resolve_method(methods)]
    else:
        chosen = list(dict.fromkeys(map(resolve_method, methods)))
    if not chosen:
        raise SpecificationError(
            "methods is empty. Name some, or leave it out for a default set.", argument="methods"
        )
    resolve_estimand(chosen[0], estimand)  # a misspelt estimand is an error, not a failed row
    names = [method.name for method in chosen]
    labelled: dict[str, Method] = {}
    for method in chosen:
        label, options = method.name, options_in_words(method)
        if options and names.count(method.name) > 1:
            label += f" ({', '.join(options)})"
        labelled[f"{label} #{len(labelled) + 1}" if label in labelled else label] = method
    return labelled


def suited(methods: Iterable[MethodLike], sample: Sample, estimand: str | None) -> list[Method]:
    """Those that can give this estimand for this study."""
    return [m for m in map(resolve_method, methods) if _supported(m, sample, estimand)]


def _supported(method: Method, sample: Sample, estimand: str | None) -> bool:
    target = resolve_estimand(method, estimand)
    try:
        require_support(method, sample, target)
    except SpecificationError:
        return False
    return True
