// These scripts are joined into one module: see sheet.py. They draw blocks and report events.
//
// A kind of block is a function (sheet) => {el, update(block), remove?()}. It is updated in
// place, so that focus and half-typed text survive a redraw.

function h(tag, attributes = {}, ...children) {
  const el = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) el.addEventListener(name.slice(2), value);
    else el.setAttribute(name, value);
  }
  el.append(...children); // strings become text, never markup
  return el;
}

function setAttribute(el, name, value) {
  if (value === undefined || value === null || value === "") el.removeAttribute(name);
  else el.setAttribute(name, value);
}

function uniqueId() {
  return `cw-${Math.random().toString(36).slice(2)}`;
}

function classes(base, style) {
  return [base, ...(style ?? "").split(" ")].filter(Boolean).map((name) => `cw-${name}`).join(" ");
}

// An item is [value, label, hint, group, disabled].
function itemText([, label, hint]) {
  return hint ? `${label}\u2002·\u2002${hint}` : label;
}
