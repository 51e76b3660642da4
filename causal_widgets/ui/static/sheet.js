// The plain kinds of block, and the widget that keeps a list of blocks drawn.

function children(sheet, parent) {
  let parts = new Map();
  function update(blocks) {
    const next = new Map();
    const unnamed = {};
    for (const block of blocks) {
      const name = block.key ?? (unnamed[block.kind] = (unnamed[block.kind] ?? 0) + 1);
      const id = `${block.kind}:${name}`;
      const part = parts.get(id) ?? KINDS[block.kind](sheet, block);
      const json = block.children ? undefined : JSON.stringify([block, sheet.edition]);
      if (!json || json !== part.json) part.update(block);
      next.set(id, Object.assign(part, { json }));
    }
    for (const [id, part] of parts) {
      if (next.has(id)) continue;
      part.remove?.();
      part.el.remove();
    }
    [...next.values()].forEach(({ el }, i) => {
      if (parent.children[i] !== el) parent.insertBefore(el, parent.children[i] ?? null);
    });
    parts = next;
  }
  return { update, remove: () => update([]) };
}

function groupBlock(sheet) {
  const el = h("div");
  const inner = children(sheet, el);
  function update(block) {
    el.className = classes("", block.style);
    setAttribute(el, "role", block.role);
    setAttribute(el, "aria-label", block.label);
    inner.update(block.children);
  }
  return { el, update, remove: inner.remove };
}

function foldedBlock(sheet, first) {
  const inner = groupBlock(sheet);
  const el = h("details", {}, h("summary", {}, first.title), inner.el);
  return { ...inner, el };
}

function textBlock() {
  const el = h("div");
  function update({ text, style }) {
    el.className = classes("text", style);
    setAttribute(el, "role", { error: "alert", lead: "status", banner: "status" }[style]);
    el.textContent = text;
  }
  return { el, update };
}

function markupBlock() {
  const el = h("div", { class: "cw-markup" });
  return { el, update: (block) => (el.innerHTML = block.html) }; // escaped in Python
}

function codeBlock() {
  const pre = h("pre", { tabindex: "0" });
  const copy = h("button", { type: "button", class: "cw-button", onclick: copyText }, "Copy");
  async function copyText() {
    try {
      await navigator.clipboard.writeText(pre.textContent);
    } catch {
      getSelection().selectAllChildren(pre); // the clipboard API needs https or localhost
      if (!document.execCommand("copy")) return;
    }
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  }
  const el = h("div", { class: "cw-code" }, pre, copy);
  return { el, update: (block) => (pre.textContent = block.text) };
}

function buttonBlock(sheet) {
  let block;
  const el = h("button", { type: "button", onclick: () => block.disabled || sheet.send(block, null) });
  function update(next) {
    block = next;
    el.className = classes(block.expanded === undefined ? "button" : "toggle", block.style);
    el.textContent = block.label;
    el.setAttribute("aria-disabled", Boolean(block.disabled)); // `disabled` would drop the focus
    setAttribute(el, "aria-expanded", block.expanded);
    setAttribute(el, "title", block.title);
  }
  return { el, update };
}

function tabsBlock(sheet, first) {
  let block;
  const { names } = first;
  const tabs = names.map((name, i) =>
    h("button", { type: "button", role: "tab", onclick: () => choose(i) }, name),
  );
  const el = h("div", { class: "cw-tabs", role: "tablist", "aria-label": first.label }, ...tabs);
  el.addEventListener("keydown", (event) => {
    const at = tabs.indexOf(document.activeElement);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose((to + tabs.length) % tabs.length);
  });
  function choose(i) {
    tabs[i].focus();
    mark(names[i]);
    sheet.send(block, names[i]);
  }
  function mark(current) {
    tabs.forEach((tab, i) => {
      tab.setAttribute("aria-selected", names[i] === current);
      tab.tabIndex = names[i] === current ? 0 : -1;
    });
  }
  return { el, update: (next) => mark((block = next).value) };
}

function progressBlock() {
  const bar = h("progress", { max: "1", "aria-label": "Progress" });
  const words = h("span", { class: "cw-note" });
  function update({ text, share }) {
    setAttribute(bar, "value", share);
    words.textContent = `${text}…`;
  }
  return { el: h("div", { class: "cw-inline" }, bar, words), update };
}

const KINDS = {
  group: groupBlock,
  folded: foldedBlock,
  text: textBlock,
  markup: markupBlock,
  code: codeBlock,
  button: buttonBlock,
  tabs: tabsBlock,
  progress: progressBlock,
  chart: chartBlock,
  select: selectField,
  entry: entryField,
  switch: switchField,
  slider: sliderField,
  picker: pickerField,
};

function save(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Otherwise the notebook takes "d", "d" in a list as "delete the cell". The attribute must be on
// the focused element itself: on an ancestor it comes too late.
function keepKeys({ target }) {
  if (target.closest?.(".cw-live")) target.setAttribute("data-lm-suppress-shortcuts", "true");
}

function render({ model, el }) {
  const view = uniqueId();
  let used = -Infinity;
  const sheet = {
    model,
    edition: 0, // of the columns
    columns: () => model.get("columns"),
    usedJustNow: () => performance.now() - used < 10_000,
    send(block, value) {
      used = performance.now();
      model.send({ view, key: block.key, value });
    },
  };
  const root = h("div", { class: "cw-sheet tex2jax_ignore mathjax_ignore" });
  document.addEventListener("focusin", (globalThis.causalWidgetsKeys ??= keepKeys), true);
  root.addEventListener("focusin", (event) => {
    if (model.get("attentive") && !root.contains(event.relatedTarget)) model.send({ view });
  });
  const content = children(sheet, el.appendChild(root));
  const draw = () => content.update(model.get("blocks"));
  model.on("change:blocks", draw);
  model.on("change:columns", () => {
    sheet.edition++;
    draw();
  });
  model.on("msg:custom", (file) => file.view === view && save(file.name, file.content));
  draw();
  return content.remove;
}

export default { render };
