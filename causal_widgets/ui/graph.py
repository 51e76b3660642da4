"""The graph editor's place in the panel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import ipywidgets

from .blocks import Handler
from .state import State


class GraphPane(ipywidgets.VBox):
    """Empty until the graph is first opened."""

    def __init__(self, state: State, act: Callable[[None, Handler, Any], None]) -> None:
        super().__init__()
        self._state, self._act = state, act
        self._editor: Any = None

    def draw(self) -> None:
        data, choices = self._state.data, self._state.choices
        if data is None or not self._state.view.get("graph"):
            self.children = ()
            return
        shown = {
            "columns": data.keys(column.name for column in data.columns),
            "treatment": data.key(choices.treatment),
            "outcome": data.key(choices.outcome),
            "covariates": None if choices.covariates is None else data.keys(choices.covariates),
            "text": self._text(),
        }
        if self._editor is None:
            from .graph_editor import GraphEditor

            self._editor = GraphEditor(**shown)
            self._editor.observe(self._edited, "text")
        with self._editor.hold_trait_notifications():
            for name, value in shown.items():
                setattr(self._editor, name, value)
        self.children = (self._editor,)

    def close(self) -> None:
        if getattr(self, "_editor", None):
            self._editor.close()
        super().close()

    def _text(self) -> str:
        dag = self._state.choices.dag
        return dag if isinstance(dag, str) else "" if dag is None else dag.to_text()

    def _edited(self, change: dict[str, str]) -> None:
        def store(text: str) -> None:
            self._state.choose(dag=text if text.strip() else None)

        if change["new"] != self._text():
            self._act(None, store, change["new"])
