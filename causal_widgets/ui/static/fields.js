// Controls with a label, and room for a note or an error beneath.

function field(control, { box = control, inline = false } = {}) {
  const id = (control.id = uniqueId());
  const label = h("label", { for: id });
  const note = h("div", { class: "cw-note", id: `${id}-note` });
  const error = h("div", { class: "cw-error", id: `${id}-error` });
  const body = inline ? [h("div", { class: "cw-inline" }, box, label)] : [label, box];
  const el = h("div", {}, ...body, note, error);
  control.setAttribute("aria-describedby", `${error.id} ${note.id}`);
  function describe(block) {
    el.className = classes("field", block.style);
    label.textContent = block.label;
    note.textContent = block.error ? "" : (block.note ?? "");
    setAttribute(error, "role", block.error && "alert");
    error.textContent = block.error ?? "";
    setAttribute(control, "aria-invalid", block.error && "true");
    setAttribute(el, "title", block.title);
  }
  return { el, describe };
}

function selectField(sheet) {
  let block, values, drawnFrom;
  const select = h("select", { onchange: () => sheet.send(block, values[select.selectedIndex]) });
  const { el, describe } = field(select);

  function fill(items) {
    const groups = new Map([["", []]]);
    if (block.none) groups.get("").push([null, block.none]);
    const ranked = block.ranked && items.some((item) => item[3]);
    if (ranked) groups.set(items.find((item) => item[3])[3], []);
    for (const item of items) {
      const name = block.items ? item[3] : ranked ? item[3] || "Other columns" : "";
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(item);
    }
    values = [...groups.values()].flat().map(([value]) => value);
    select.replaceChildren();
    for (const [name, members] of groups) {
      const parent = name ? select.appendChild(h("optgroup", { label: name })) : select;
      for (const item of members) {
        const option = parent.appendChild(new Option(itemText(item), item[0] ?? ""));
        option.disabled = Boolean(item[4]);
      }
    }
  }

  function update(next) {
    block = next;
    describe(block);
    const items = block.items ?? sheet.columns();
    const source = block.items ? JSON.stringify([items, block.none]) : items;
    if (source !== drawnFrom) fill(items);
    drawnFrom = source;
    if (block.value !== null && !values.includes(block.value)) {
      fill([...items, [block.value, block.value, "not found", "", true]]);
      drawnFrom = undefined;
    }
    select.selectedIndex = values.indexOf(block.value);
  }
  return { el, update };
}

function entryField(sheet, first) {
  let block;
  const input = h(first.lines ? "textarea" : "input", {
    spellcheck: "false",
    autocomplete: "off",
    onchange: () => sheet.send(block, input.value),
  });
  const { el, describe } = field(input);
  function update(next) {
    if (next.value !== block?.value) input.value = next.value;
    block = next;
    describe(block);
    input.placeholder = block.placeholder ?? "";
    if (block.lines) input.rows = Math.min(block.value.split("\n").length + 1, 8);
  }
  return { el, update };
}

function switchField(sheet) {
  let block;
  const input = h("input", { type: "checkbox", onchange: () => sheet.send(block, input.checked) });
  const { el, describe } = field(input, { inline: true });
  function update(next) {
    describe((block = next));
    input.checked = block.value;
  }
  return { el, update };
}

// While it is dragged it keeps at most one value in flight, so that a slow kernel never lags far.
function sliderField(sheet) {
  let block, sent;
  const input = h("input", { type: "range", oninput: () => sent === undefined && send() });
  input.addEventListener("change", () => sent !== input.valueAsNumber && send());
  const shown = h("span", { class: "cw-shown" });
  const { el, describe } = field(input, { box: h("div", { class: "cw-inline" }, input, shown) });
  function send() {
    sheet.send(block, (sent = input.valueAsNumber));
  }
  function update(next) {
    describe((block = next));
    Object.assign(input, { min: block.low, max: block.high, step: block.step });
    if (document.activeElement !== input) input.value = block.value;
    shown.textContent = block.shown;
    input.setAttribute("aria-valuetext", block.shown);
    sent = undefined;
  }
  return { el, update };
}
