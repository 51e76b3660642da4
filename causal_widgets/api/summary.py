"""A result in words. Everything here is plain text, which a page must escape."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

from ..checks.population import population_sentence
from ..core.check import Check
from ..core.contrasts import contrast
from ..core.estimands import TITLES
from ..core.method import Method, changed_options
from ..phrases import counted, effect_unit, listing, number
from .analysis import Analysis

_HEADLINE_CHECKS = ("balance", "overlap", "weights")
_ASSUMPTIONS = {
    "randomisation": "if the treatment was randomised",
    "front door": "if the mediators carry the whole effect and are not confounded",
}


@dataclass(frozen=True)
class Summary:
    sentence: str  # the answer
    rows: str  # what it rests on
    statuses: dict[str, str]  # "Balance": "ok", and so on
    concerns: tuple[Check, ...]  # the checks that are not ok, worst first
    caveat: str  # on the interval, or ""
    specification: str  # what was asked

    def text(self) -> str:
        statuses = "   ".join(f"{name}: {status}" for name, status in self.statuses.items())
        concerns = [f"[{c.status}] {c.finding} {c.advice}".strip() for c in self.concerns]
        lines = [self.sentence, f"{self.rows}   {statuses}", self.caveat, *concerns]
        return "\n".join(filter(None, [*lines, self.specification]))

    def html(self) -> str:
        """With inline styles only, which survive in an untrusted notebook."""
        colors = {"ok": "#009e73", "warn": "#c77c00", "fail": "#d55e00"}

        def mark(status: str) -> str:
            return f'<b style="color:{colors[status]}">{status}</b>'

        statuses = "".join(
            f" &emsp;{name}: {mark(status)}" for name, status in self.statuses.items()
        )
        lines = [
            f'<b style="font-size:1.1em">{escape(self.sentence)}</b>',
            escape(self.rows) + statuses,
            escape(self.caveat),
            *(f"{mark(c.status)} {escape(c.finding)} {escape(c.advice)}" for c in self.concerns),
            f'<span style="color:#8c8c8c">{escape(self.specification)}</span>',
        ]
        body = "".join(f'<div style="margin-bottom:4px">{line}</div>' for line in lines if line)
        return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:52em">{body}</div>'


def summarise(analysis: Analysis) -> Summary:
    checks = analysis.all_checks
    concerns = [check for check in checks if check.status != "ok"]
    return Summary(
        sentence=_sentence(analysis),
        rows=_rows(analysis),
        statuses={c.name.capitalize(): c.status for c in checks if c.name in _HEADLINE_CHECKS},
        concerns=tuple(sorted(concerns, key=lambda check: check.status != "fail")),
        caveat=analysis.fit.caveat if analysis.fit.means else "",
        specification=_specification(analysis),
    )


def who(analysis: Analysis) -> str:
    """The population that the estimate describes."""
    group = {"ate": "rows", "att": "treated", "atc": "controls"}.get(analysis.estimand)
    if group is None:
        return "those who could have been in either arm"
    return {
        "all": "everyone in the study" if group == "rows" else f"the {group}",
        "trimmed": f"the {group} kept after trimming",
        "matched": f"the matched {group}",
    }[analysis.fit.population]


def about(analysis: Analysis) -> str:
    """Who the answer is about, and how they differ from the whole frame."""
    rows = analysis.study._prepared.frame_rows
    return population_sentence(analysis.population, who(analysis), sum(analysis.used), rows)


def _sentence(analysis: Analysis) -> str:
    sample, study = analysis.sample, analysis.study
    arm = sample.arm(1)
    if any(step == "Other treatment levels" for step, _ in study._prepared.flow):
        arm += f" (against {study.control})"
    if analysis.fit.means is None:
        return f"Design only: judge how well {sample.arm(1)} and {sample.arm(0)} can be compared."
    found = contrast(analysis.fit.means)
    binary = sample.binary_outcome
    factor, unit = effect_unit(binary)
    value, low, high = (factor * x for x in (found.estimate, found.conf_low, found.conf_high))
    precision = min(max(abs(low), abs(high)), 10 * (high - low))
    what = f"the risk of {study.outcome}" if binary else str(study.outcome)
    everyone = analysis.estimand == "ate" and analysis.fit.population == "all"
    among = "on average" if everyone else f"on average among {who(analysis)}"
    identification = analysis.method.supports.identification
    if not study.covariates and study.dag is None and identification != "front door":
        identification = "randomisation"
    condition = _ASSUMPTIONS.get(identification, "if no confounder is missing")
    if low <= 0 <= high:
        return (
            f"{arm} had no clear effect on {what}: {number(value, precision)}{unit} {among} "
            f"(95% CI {number(low, precision)} to {number(high, precision)}), {condition}."
        )
    verb = "raised" if value > 0 else "lowered"
    near, far = sorted((abs(low), abs(high)))
    return (
        f"{arm} {verb} {what} by {number(abs(value), precision)}{unit} "
        f"{among} (95% CI {number(near, precision)} to {number(far, precision)}), {condition}."
    )


def _rows(analysis: Analysis) -> str:
    frame_rows = counted(analysis.study._prepared.frame_rows, "row")
    text = f"{sum(analysis.used):,} of {frame_rows} ({analysis.used[1]:,} treated)"
    lost = [f"{count:,} {step.lower()}" for step, count in analysis.fit.left_out]
    return f"{text}; {listing(lost)}" if lost else text


def options_in_words(method: Method) -> list[str]:
    """Those that differ from their defaults, such as "trim=0.05"."""
    return [f"{name}={_in_words(value)}" for name, value in changed_options(method).items()]


def _in_words(value: object) -> str:
    if hasattr(value, "fit"):
        return type(value).__name__
    return listing(value) if isinstance(value, tuple) else str(value)


def _specification(analysis: Analysis) -> str:
    study, method = analysis.study, analysis.method
    covariates = listing([*study.covariates, *study.terms], most=12)
    parts = [
        ", ".join([method.title, *options_in_words(method)]),
        f"estimand: {TITLES[analysis.estimand]}",
        f"covariates: {covariates or 'none'}",
    ]
    for role in ("clusters", "sampling_weights"):
        if (name := getattr(study, role)) is not None:
            parts.append(f"{role.replace('_', ' ')}: {name}")
    return "; ".join(parts) + "."
