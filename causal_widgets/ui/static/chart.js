// A Vega-Lite chart, drawn by the copy of Vega that the kernel sent once.

async function loadVega(model) {
  const id = model.get("runtime").slice("IPY_MODEL_".length);
  const holder = await model.widget_manager.get_model(id);
  const url = URL.createObjectURL(new Blob([holder.get("source")], { type: "text/javascript" }));
  await import(url);
  URL.revokeObjectURL(url);
  return globalThis.vegaEmbed;
}

function isDark() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  return jpThemeLight === "false" || vscodeThemeKind === "vscode-dark";
}

function chartBlock(sheet) {
  const el = h("div", { class: "cw-chart" });
  let block, drawn;
  let turn = 0;
  const theme = new MutationObserver(() => draw());
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"] });

  // It is drawn aside and swapped in, so that the page does not jump.
  async function draw(follow = false) {
    const mine = ++turn;
    const target = h("div");
    try {
      const embed = await (globalThis.causalWidgetsVega ??= loadVega(sheet.model));
      const next = await embed(target, structuredClone(block.spec), {
        actions: false,
        renderer: "svg",
        config: { background: "transparent" },
        tooltip: { theme: isDark() ? "dark" : "light" },
        ...(isDark() ? { theme: "dark" } : {}),
      });
      if (mine !== turn) return next.finalize();
      drawn?.finalize();
      drawn = next;
      if (block.signal) {
        drawn.view.addSignalListener(block.signal, (_, value) =>
          sheet.send(block, JSON.parse(JSON.stringify(value))),
        );
      }
      el.replaceChildren(target);
      if (follow) el.scrollIntoView({ block: "nearest", behavior: "smooth" });
    } catch (error) {
      globalThis.causalWidgetsVega = undefined;
      const words = `The chart could not be drawn: ${error.message}`;
      el.replaceChildren(h("div", { class: "cw-error", role: "alert" }, words));
    }
  }

  function update(next) {
    block = next;
    draw(block.follow && sheet.usedJustNow());
  }

  function remove() {
    turn++;
    theme.disconnect();
    drawn?.finalize();
  }
  return { el, update, remove };
}
