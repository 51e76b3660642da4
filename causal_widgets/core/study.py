"""The question and the data that it is asked of."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..errors import SpecificationError
from ..phrases import counted, did_you_mean
from .check import Check
from .data.prepare import Prepared, prepare
from .data.roles import Roles, check_against_graph, resolve_roles
from .data.source import Source
from .options import as_tuple


class Study:
    """A frame, and the role of each column in one causal question.

    A study is immutable, and later edits to an in-memory frame do not reach it.

    Args:
        data: A pandas, Polars, Arrow or Dask DataFrame.
        treatment: The column that says which arm each row was in.
        outcome: The column that the treatment may have changed. Without it a result has
            weights, balance and overlap, but no effect.
        covariates: The columns to adjust for; `[]` adjusts for nothing, as in a randomised
            experiment. Required unless `dag` chooses them.
        categorical: Covariates whose numbers are labels. Text is always read as labels.
        terms: Extra formulaic terms for the linear models and the balance table, such as
            `"I(age**2)"` or `"age:sex"`.
        treated: The treatment's label for the treated arm. Not needed for 0/1, True/False,
            yes/no or treated/control.
        control: The label of the arm to compare with, if there are more than two.
        missing: What to do with gaps in covariates: `"indicator"` fills them and adjusts for
            having a gap, `"drop"` leaves those rows out, `"error"` refuses.
        clusters: The column that groups rows which are not independent, such as a school.
        sampling_weights: The column of survey weights.
        dag: A `DAG`, or its text, that chooses the covariates or checks those given.
    """

    __slots__ = ("_arguments", "_graph_checks", "_prepared", "_roles", "_source")
    _arguments: dict[str, Any]  # as given, so that `replace` and exported code repeat them
    _graph_checks: tuple[Check, ...]
    _prepared: Prepared
    _roles: Roles
    _source: Source

    def __init__(
        self,
        data: Any,
        *,
        treatment: Hashable,
        outcome: Hashable | None = None,
        covariates: Iterable[Hashable] | None = None,
        categorical: Iterable[Hashable] = (),
        terms: Iterable[str] = (),
        treated: Any = None,
        control: Any = None,
        missing: str = "indicator",
        clusters: Hashable | None = None,
        sampling_weights: Hashable | None = None,
        dag: Any = None,
    ) -> None:
        self._build(
            Source.of(data),
            blind=False,
            treatment=treatment,
            outcome=outcome,
            covariates=None if covariates is None else as_tuple(covariates),
            categorical=as_tuple(categorical),
            terms=as_tuple(terms),
            treated=treated,
            control=control,
            missing=missing,
            clusters=clusters,
            sampling_weights=sampling_weights,
            dag=dag,
        )

    @classmethod
    def _blind(cls, data: Any, **arguments: Any) -> Study:
        """A study with the rows of `Study(data, **arguments)` that never reads the outcome's
        values, only whether they are missing."""
        given = {**DEFAULTS, **arguments}
        for name in ("covariates", "categorical", "terms"):
            given[name] = None if given[name] is None else as_tuple(given[name])
        study = cls.__new__(cls)
        study._build(Source.of(data), blind=True, **given)
        return study

    def _build(self, source: Source, *, blind: bool, **arguments: Any) -> None:
        roles = resolve_roles(source, arguments, blind=blind)
        graph_checks = check_against_graph(source, roles, roles.adjusted_for)
        self.__setstate__(
            {
                "_arguments": arguments,
                "_graph_checks": graph_checks,
                "_prepared": prepare(source, roles),
                "_roles": roles,
                "_source": source,
            }
        )
        for check in (*self._prepared.checks, *graph_checks):
            check.announce()

    @property
    def treatment(self) -> Hashable:
        """The treatment column."""
        return self._roles.treatment

    @property
    def outcome(self) -> Hashable | None:
        """The outcome column, if there is one."""
        return self._roles.outcome

    @property
    def covariates(self) -> tuple[Hashable, ...]:
        """The columns adjusted for, whether they were given or the graph chose them."""
        return self._roles.covariates

    @property
    def categorical(self) -> tuple[Hashable, ...]:
        """The covariates declared to be labels."""
        return self._roles.categorical

    @property
    def terms(self) -> tuple[str, ...]:
        """The extra terms."""
        return self._roles.terms

    @property
    def treated(self) -> Any:
        """The label of the treated arm, as the frame spells it."""
        return self._prepared.sample.layout.selection.treatment.levels[1]

    @property
    def control(self) -> Any:
        """The label of the control arm, as the frame spells it."""
        return self._prepared.sample.layout.selection.treatment.levels[0]

    @property
    def missing(self) -> str:
        """The rule for gaps in covariates."""
        return self._roles.missing

    @property
    def clusters(self) -> Hashable | None:
        """The cluster column, if there is one."""
        return self._roles.clusters

    @property
    def sampling_weights(self) -> Hashable | None:
        """The column of sampling weights, if there is one."""
        return self._roles.sampling_weights

    @property
    def dag(self) -> Any:
        """The causal graph, as it was given."""
        return self._arguments["dag"]

    def replace(self, **changes: Any) -> Study:
        """A copy with some arguments changed, such as `study.replace(outcome="death")`."""
        for name in changes.keys() - {"data", *self._arguments}:
            raise SpecificationError(
                f"Study has no argument {name!r}.{did_you_mean(name, self._arguments)}"
            )
        kept = dict(self._arguments)
        if changes.get("treatment", self.treatment) != self.treatment:
            kept.update(treated=None, control=None)  # they were labels of the other column
        if changes.get("covariates") is not None:
            names = changes["covariates"] = as_tuple(changes["covariates"])
            dropped = [name for name in self.covariates if name not in names]
            kept["categorical"] = [name for name in self.categorical if name not in dropped]
        return Study(**{"data": self._source, **kept, **changes})

    def flow(self) -> pd.DataFrame:
        """The rows left out and why: a table of `step`, `removed` and `remaining`."""
        return flow_table(self._prepared.frame_rows, self._prepared.flow)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A Study cannot be changed. Use study.replace({name}=...).")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        sample = self._prepared.sample
        outcome = "" if self.outcome is None else f" on {self.outcome}"
        return (
            f"Study of {sample.arm(1)} against {self.control}{outcome}, with "
            f"{counted(len(self.covariates), 'covariate')}: {sample.n:,} of "
            f"{counted(self._prepared.frame_rows, 'row')} ({sample.sizes[1]:,} treated)"
        )


DEFAULTS: dict[str, Any] = dict(Study.__init__.__kwdefaults__ or {})


def flow_table(frame_rows: int, steps: Iterable[tuple[str, int]]) -> pd.DataFrame:
    table = pd.DataFrame([("Rows in the frame", 0), *steps], columns=["step", "removed"])
    return table.assign(remaining=frame_rows - np.cumsum(table["removed"]))
