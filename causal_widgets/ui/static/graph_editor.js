// Draws the `view` that Python sends, and reports what the user asks for. It knows no graph theory.

const SVG = "http://www.w3.org/2000/svg";
const DRAG_PIXELS = 5;
const SMALLEST_SCALE = 0.75; // below this the drawing scrolls instead of shrinking
const STATUS = { ok: "Note", warn: "Caution", fail: "Warning" };

// Strings among the children become text nodes, so users' names are never read as markup.
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}
const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

// A button is switched off by aria-disabled, as `disabled` would drop the keyboard's focus.
function button(label, act, attributes = {}) {
  const onclick = ({ target }) => target.getAttribute("aria-disabled") === "true" || act();
  return html("button", { type: "button", onclick, ...attributes }, label);
}

// A node is known by [name] and an arrow by [tail, head].
const keyOf = (names) => JSON.stringify(names);

// The picture, and what is selected in it.
class Canvas {
  constructor(send, onSelect) {
    Object.assign(this, { send, onSelect, items: new Map(), selected: null, drag: null });
    this.band = svg("path", { class: "cw-graph-band" });
    this.element = html("div", {
      class: "cw-graph-canvas",
      tabindex: "-1",
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => this.endDrag(),
      onkeydown: (event) => this.key(event),
    });
  }

  draw(drawing, placeholder) {
    const focused = this.element.contains(document.activeElement) && this.at(document.activeElement);
    this.items.clear();
    this.picture = drawing && this.paint(drawing);
    this.element.replaceChildren(this.picture || html("p", {}, placeholder));
    this.select(this.selected && this.items.get(keyOf(this.selected.names)));
    if (focused) {
      const same = this.items.get(keyOf(focused.names));
      const reversed = this.items.get(keyOf([...focused.names].reverse()));
      ((same ?? reversed)?.element ?? this.element).focus({ preventScroll: true });
    }
  }

  paint({ boxes, arrows, width, height }) {
    const attributes = {
      viewBox: `0 0 ${width} ${height}`,
      style: `max-width:${width}px;min-width:${width * SMALLEST_SCALE}px`,
      role: "group",
      "aria-label": "Causal graph",
    };
    const nodes = boxes.map((box) => this.node(box));
    return svg("svg", attributes, ...nodes, ...arrows.map((a) => this.arrow(a)), this.band);
  }

  item(names, data, className, label, ...shapes) {
    const attributes = { class: className, tabindex: "0", role: "button", "aria-label": label };
    const element = svg("g", attributes, svg("title", {}, label), ...shapes);
    element.dataset.key = keyOf(names);
    this.items.set(keyOf(names), { names, data, element });
    return element;
  }

  node(box) {
    const { x, y, width, height } = box;
    const label = [`Node ${box.name}`, box.caption, box.adjusted && "adjusted for"];
    const element = this.item(
      [box.name],
      box,
      "cw-graph-node",
      label.filter(Boolean).join(", "),
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 7 }),
      svg("text", { x, y: y + (box.caption ? -2 : 4) }, box.label),
      svg("text", { x, y: y + 11, class: "cw-graph-caption" }, box.caption),
    );
    Object.assign(element.dataset, { role: box.role, hidden: box.hidden, adjusted: box.adjusted });
    return element;
  }

  arrow(arrow) {
    const path = { open: ", on an open biasing path", causal: ", on a causal path", plain: "" };
    const element = this.item(
      [arrow.tail, arrow.head],
      arrow,
      "cw-graph-arrow",
      `Arrow from ${arrow.tail} to ${arrow.head}${path[arrow.kind]}`,
      svg("path", { d: arrow.line, class: "cw-graph-reach" }),
      svg("path", { d: arrow.line, class: "cw-graph-line" }),
      svg("path", { d: arrow.tip, class: "cw-graph-tip" }),
    );
    element.dataset.kind = arrow.kind;
    return element;
  }

  at(element) {
    return this.items.get(element?.closest("[data-key]")?.dataset.key);
  }

  select(item) {
    this.selected = item ?? null;
    for (const other of this.items.values()) {
      other.element.setAttribute("aria-pressed", other === item);
    }
    this.onSelect(this.selected);
  }

  // Choosing one node and then another draws an arrow between them.
  choose(item) {
    const from = this.selected;
    if (from !== item && from?.names.length === 1 && item?.names.length === 1) this.join(from, item);
    else this.select(from === item ? null : item);
  }

  join(from, to) {
    this.select(null);
    this.send("add_arrow", ...from.names, ...to.names);
  }

  press(event) {
    if (event.button !== 0) return;
    const item = this.at(event.target);
    this.drag = { item, x: event.clientX, y: event.clientY, moved: false };
    item?.element.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { item, x, y } = this.drag ?? {};
    if (item?.names.length !== 1) return;
    this.drag.moved ||= Math.hypot(event.clientX - x, event.clientY - y) > DRAG_PIXELS;
    if (!this.drag.moved) return;
    const toPicture = this.picture.getScreenCTM().inverse();
    const end = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
    this.band.setAttribute("d", `M${item.data.x},${item.data.y}L${end.x},${end.y}`);
  }

  release(event) {
    if (!this.drag) return;
    const { item, moved } = this.drag;
    this.endDrag();
    const under = document.elementsFromPoint(event.clientX, event.clientY);
    const target = this.at(under.find((element) => element.closest(".cw-graph-node")));
    if (!moved || target === item) this.choose(item && this.items.get(keyOf(item.names)));
    else if (target) this.join(item, target);
  }

  endDrag() {
    this.drag = null;
    this.band.removeAttribute("d");
  }

  key(event) {
    const item = this.at(event.target);
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const isNode = item?.names.length === 1;
    const key = event.key.toLowerCase();
    if (key === "escape") this.select(null);
    else if (!item) return;
    else if (key === "enter" || key === " ") this.choose(item);
    else if (key === "delete" || key === "backspace")
      this.send(isNode ? "remove_node" : "remove_arrow", ...item.names);
    else if (key === "h" && isNode) this.send("toggle_hidden", ...item.names);
    else if (key === "r" && !isNode) this.send("reverse_arrow", ...item.names);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

// What can be done with the selected node or arrow.
function selectionTools(item, act) {
  if (!item) {
    return ["Drag from a cause to its effect, or choose one and then the other (click, or Enter)."];
  }
  const tool = (label, action, key) =>
    button(label, () => act(action, item), { title: `Key: ${key}`, "aria-keyshortcuts": key });
  const [first, second] = item.names;
  if (second !== undefined) {
    return [
      html("b", {}, `${first} → ${second}`),
      tool("Reverse arrow", "reverse_arrow", "R"),
      tool("Remove arrow", "remove_arrow", "Delete"),
    ];
  }
  return [
    html("b", {}, first),
    tool(item.data.hidden ? "Mark as measured" : "Mark as hidden", "toggle_hidden", "H"),
    tool("Remove node", "remove_node", "Delete"),
    "or choose its effect to draw an arrow.",
  ];
}

function nodeAdder(send) {
  const list = html("datalist", { id: `cw-graph-${Math.random().toString(36).slice(2)}` });
  const add = () => {
    send("add_node", input.value);
    input.value = "";
  };
  const input = html("input", {
    list: list.id,
    "aria-label": "Node to add",
    placeholder: "Column or hidden cause",
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && add(),
  });
  const element = html("div", { class: "cw-graph-bar" }, input, list, button("Add node", add));
  const offer = (names) => list.replaceChildren(...names.map((value) => html("option", { value })));
  return { element, offer };
}

function textEditor(send) {
  const area = html("textarea", { "aria-label": "Graph as text", rows: 6, spellcheck: "false" });
  const apply = button("Apply text", () => send("set_text", area.value));
  const element = html("details", {}, html("summary", {}, "Edit as text"), area, apply);
  let shown;
  // A draft that was refused stays, so that it can be corrected.
  const show = (text) => text === shown || (area.value = shown = text);
  return { element, show };
}

function legend() {
  const entry = (kind, label) => html("span", {}, html("i", { "data-key-for": kind }), label);
  return html(
    "div",
    { class: "cw-graph-legend" },
    entry("causal", "causal path"),
    entry("open", "open biasing path"),
    entry("adjusted", "adjusted for"),
    entry("hidden", "hidden"),
  );
}

function render({ model, el }) {
  const send = (action, ...names) => model.send({ action, names });
  const act = (action, item) => {
    item.element.focus({ preventScroll: true }); // the button is about to be replaced
    canvas.select(null);
    send(action, ...item.names);
  };
  const tools = html("div", { class: "cw-graph-bar cw-graph-tools" });
  const canvas = new Canvas(send, (item) => tools.replaceChildren(...selectionTools(item, act)));
  const [adder, text, key] = [nodeAdder(send), textEditor(send), legend()];
  const start = button("Start from the covariates", () => send("start"));
  const undo = button("Undo", () => send("undo"));
  const clear = button("Clear graph", () => send("set_text", ""));
  const useSet = button("Use as covariates", () => send("use_set"));
  const refusal = html("p", { class: "cw-graph-finding", "data-status": "fail", role: "alert" });
  const advice = html("div", { class: "cw-graph-advice", role: "status" });

  function update() {
    const view = model.get("view");
    const empty = !view.text.trim();
    adder.offer(view.addable);
    text.show(view.text);
    canvas.draw(view.drawing, empty ? "Draw what causes what, to learn what to adjust for." : "");
    start.setAttribute("aria-disabled", !view.can_start);
    undo.setAttribute("aria-disabled", !view.can_undo);
    clear.setAttribute("aria-disabled", empty);
    tools.hidden = key.hidden = !view.drawing;
    refusal.textContent = view.refusal && `Not changed. ${view.refusal}`;
    const facts = view.facts.flatMap(([term, value], row) => [
      html("b", {}, term),
      html("span", {}, value, row === 0 && view.can_use_set ? useSet : ""),
    ]);
    const findings = view.findings.map(({ status, text }) =>
      html("p", { class: "cw-graph-finding", "data-status": status },
        html("b", {}, `${STATUS[status]}: `), text),
    );
    const table = html("div", { class: "cw-graph-facts" }, ...facts);
    advice.replaceChildren(html("p", {}, view.notice), table, ...findings);
  }

  const attributes = {
    class: "cw-graph tex2jax_ignore mathjax_ignore",
    role: "group",
    "aria-label": "Graph editor",
    "data-lm-suppress-shortcuts": "true", // or R would make the notebook's cell a raw one
  };
  const bar = html("div", { class: "cw-graph-bar" }, adder.element, start, undo, clear);
  el.append(html("div", attributes, bar, canvas.element, tools, key, refusal, advice, text.element));
  update();
  model.on("change:view", update);
  return () => model.off("change:view", update);
}

export default { render };
