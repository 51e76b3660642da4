"""The graph editor inside the panel, by mouse and by keyboard."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Notebook

pytestmark = pytest.mark.browser

SETUP = """
import numpy as np, pandas as pd
%load_ext causal_widgets
age, noise, other = np.random.default_rng(0).normal(size=(3, 400))
t = (age + noise > 0).astype(int)
df = pd.DataFrame({"t": t, "y": t + age + other, "age": age, "visits": t + noise * other})
df["<b>bold</b>"] = other ** 2
"""


@pytest.fixture(scope="module")
def notebook(browser, server):
    notebook = Notebook(browser, server)
    yield notebook
    notebook.close()


@pytest.fixture
def lab(notebook):
    notebook.run(SETUP)
    yield notebook
    assert not notebook.errors and not notebook.outside
    notebook.clear()


def part(editor, *names):
    """A node, or the arrow between two."""
    return editor.locator(f"[data-key='{json.dumps(names, separators=(',', ':'))}']")


def click_arrow(editor, tail, head):
    """A curve's bounding box has its centre off the curve, so aim at a point on it."""
    arrow = part(editor, tail, head)
    arrow.scroll_into_view_if_needed()
    x, y = arrow.locator(".cw-graph-line").evaluate(
        """line => {
            const middle = line.getPointAtLength(line.getTotalLength() / 2);
            const {x, y} = middle.matrixTransform(line.getScreenCTM());
            return [x, y];
        }"""
    )
    editor.page.mouse.click(x, y)


def test_dragging_an_arrow_makes_a_covariate_a_collider(lab):
    panel = lab.panel("%%causal df -t t -y y -x age visits -o result\nage -> {t -> y}; t -> visits")
    editor = panel.get_by_role("group", name="Graph editor")
    expect(part(editor, "visits")).to_contain_text("effect of the treatment")

    part(editor, "y").drag_to(part(editor, "visits"))
    expect(editor.get_by_role("status")).to_contain_text(
        "'visits' is a collider: adjusting for it opens the path t -> visits <- y"
    )
    expect(part(editor, "y", "visits")).to_have_attribute("data-kind", "open")

    part(editor, "visits").click()
    part(editor, "age").click()
    expect(editor.get_by_role("alert")).to_contain_text("cycle, age -> t -> visits -> age")

    editor.get_by_role("button", name="Use as covariates").click()
    expect(editor.get_by_role("status")).to_contain_text("adjusting for 'age' removes all")
    panel.get_by_role("button", name="Run", exact=True).click()
    expect(panel).to_contain_text("covariates: age.")
    assert "y -> visits" in lab.printed("print(result.code())")

    click_arrow(editor, "age", "t")
    editor.get_by_role("button", name="Reverse arrow").click()
    expect(editor.get_by_role("status")).to_contain_text("'age' is a mediator")


def test_a_graph_can_be_drawn_by_keyboard_alone(lab):
    panel = lab.panel("%causal df -t t -y y -x age visits")
    panel.get_by_role("button", name="Graph", exact=True).press("Enter")
    editor = panel.get_by_role("group", name="Graph editor")
    advice = editor.get_by_role("status")
    editor.get_by_role("button", name="Start from the covariates").press("Enter")

    part(editor, "visits", "t").press("r")
    expect(advice).to_contain_text("'visits' is a mediator")
    expect(part(editor, "t", "visits")).to_be_focused()
    lab.page.keyboard.press("Delete")
    expect(part(editor, "visits")).to_contain_text("cause of the outcome")

    editor.get_by_label("Node to add").fill("<b>bold</b>")
    lab.page.keyboard.press("Enter")
    for effect in ("t", "y"):
        part(editor, "<b>bold</b>").press("Enter")
        part(editor, effect).press("Enter")
        expect(part(editor, "<b>bold</b>", effect)).to_be_attached()
    expect(advice).to_contain_text("t <- <b>bold</b> -> y is left open")
    part(editor, "<b>bold</b>").press("h")
    expect(advice).to_contain_text("No set of covariates can identify the effect")

    clear = editor.get_by_role("button", name="Clear graph")
    clear.press("Enter")
    expect(clear).to_be_disabled()
    expect(clear).to_be_focused()
