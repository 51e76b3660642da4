"""The three assumptions behind an answer, in words. All of it is plain text, which a page must
escape."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from ..core.check import Check
from ..phrases import listing
from .analysis import Analysis
from .summary import who

Standing = Literal["ok", "untestable", "warn", "fail"]


@dataclass(frozen=True, kw_only=True)
class Assumption:
    title: str
    meaning: str  # for these columns
    evidence: str  # what the data show
    untestable: str  # what no data can show
    status: Standing  # only positivity can be "ok": the best that the others reach is "untestable"


def assumptions(analysis: Analysis) -> tuple[Assumption, Assumption, Assumption]:
    front_door = analysis.method.supports.identification == "front door"
    first = _front_door(analysis) if front_door else _confounding(analysis)
    return first, _positivity(analysis), _interference(analysis)


def adjusted_for(analysis: Analysis) -> tuple[Hashable, ...]:
    """The columns on which the method made the arms alike."""
    if analysis.method.supports.identification == "randomisation":
        return ()
    study, method = analysis.study, analysis.method
    named = [*study.covariates, *(study._prepared.sample.encoding.term_inputs or ())]
    return getattr(method, "by", None) or tuple(
        dict.fromkeys([*named, *getattr(method, "exact", ())])
    )


def _confounding(analysis: Analysis) -> Assumption:
    study = analysis.study
    treatment, outcome = study.treatment, _outcome(analysis)
    if adjusted := adjusted_for(analysis):
        meaning = (
            f"Among rows that are alike on {listing(adjusted, most=12)}, the two arms would not "
            f"differ in {outcome} but for {treatment}. So nothing else drives both {treatment} and "
            f"{outcome}, and {treatment} changed none of those columns."
        )
    else:
        meaning = (
            f"Nothing was adjusted for, so {treatment} must be as good as randomised: nothing "
            f"drives both it and {outcome}."
        )
    checks = _named(analysis, "graph", "balance", "roles")
    return Assumption(
        title="No hidden confounding",
        meaning=meaning,
        evidence=_findings(checks),
        untestable="Balance on what was measured says nothing about what was not"
        f"{'' if study.dag is None else ', and the graph is itself an assumption'}. Only knowing "
        f"how {treatment} was decided can settle this. A sensitivity analysis says how strong a "
        "hidden confounder would have to be, and a negative control outcome can reveal one.",
        status=_worst(checks, "untestable"),
    )


def _front_door(analysis: Analysis) -> Assumption:
    treatment, outcome = analysis.study.treatment, _outcome(analysis)
    mediators = listing(getattr(analysis.method, "mediators", ())) or "the mediators"
    checks = analysis.fit.checks
    return Assumption(
        title="No hidden confounding of the mediators",
        meaning=f"All the effect of {treatment} on {outcome} passes through {mediators}. Something "
        f"hidden may drive both {treatment} and {outcome}, but it has no hand in {mediators} "
        f"except through {treatment}.",
        evidence=_findings(checks) or "Without an outcome, nothing bears on this.",
        untestable=f"A direct effect of {treatment} that bypasses {mediators} looks exactly like "
        "the hidden confounding that this method allows. Only knowing the mechanism rules it out.",
        status=_worst(checks, "untestable"),
    )


def _positivity(analysis: Analysis) -> Assumption:
    sample, covariates = analysis.sample, analysis.study.covariates
    needed = {
        "att": f"could also have had {sample.arm(0)}",
        "atc": f"could also have had {sample.arm(1)}",
    }.get(analysis.estimand, f"had some chance of both {sample.arm(1)} and {sample.arm(0)}")
    kinds = ", whatever its covariates" if covariates else ""
    checks = _named(
        analysis,
        "overlap",
        "rare levels",
        "trimming",
        "matching",
        "weights",
        "effective sample size",
    )
    return Assumption(
        title="Positivity (overlap)",
        meaning=f"The answer is about {who(analysis)}. Each of those rows {needed}{kinds}.",
        evidence=_findings(checks),
        untestable="Whether a gap in the data is chance or a rule that bars some rows from an arm. "
        "The scores also come from a model, which can smooth over a small group that has no "
        "counterparts.",
        status=_worst(checks, "ok"),
    )


def _interference(analysis: Analysis) -> Assumption:
    study, sample = analysis.study, analysis.sample
    checks = _named(analysis, "clusters")
    if not sample.clustered:
        evidence = (
            "The rows were taken to be independent, and nothing in the study says which are in "
            "contact. If they share households, schools or sites, name that column as clusters."
        )
    elif mixed := sum(sample.clusters_by_arm) - len(sample.cluster_sums(lambda b: b.arms)):
        evidence = (
            f"Both arms are present in {mixed:,} of the clusters of {study.clusters!r}, where the "
            "treatment could spill over to controls. Clustering widens the interval, but does not "
            "remove that bias."
        )
    else:
        evidence = (
            f"Each cluster of {study.clusters!r} is wholly in one arm, so a spillover within a "
            "cluster counts as part of the effect. One between clusters would bias it."
        )
    return Assumption(
        title="No interference, and one version of treatment (SUTVA)",
        meaning=f"One row's {study.treatment} does not change {_outcome(analysis)} in another row. "
        f"And {sample.arm(1)} stands for one thing in every row, as does {sample.arm(0)}: if doses "
        "or timings differ, they do not differ in their effect.",
        evidence=f"{evidence} {_findings(checks)}".strip(),
        untestable="These columns cannot show who affects whom, or what the treatment's label "
        "hides. If there are several versions, the answer is about the mix of them in these data.",
        status=_worst(checks, "untestable"),
    )


def _outcome(analysis: Analysis) -> str:
    return "the outcome" if analysis.study.outcome is None else str(analysis.study.outcome)


def _named(analysis: Analysis, *names: str) -> list[Check]:
    return [check for name in names for check in analysis.all_checks if check.name == name]


def _findings(checks: Iterable[Check]) -> str:
    return " ".join(
        check.finding if check.status == "ok" else f"{check.finding} {check.advice}".strip()
        for check in checks
    )


def _worst(checks: Iterable[Check], best: Standing) -> Standing:
    statuses = {check.status for check in checks}
    return "fail" if "fail" in statuses else "warn" if "warn" in statuses else best
