// Fills the page's sections with the parts that report/content.py describes.

// Cards with a `width` share a row where they fit.
function card(parent, title, caption, width) {
  const node = html("div", { class: "card" }, html("h3", {}, title), html("p", { class: "caption" }, caption));
  if (width) node.style.flex = `1 1 ${width}px`;
  return parent.appendChild(node);
}

// In a chooser, `name` is the item's, and goes into what is saved.
const BLOCKS = {
  Chart(parent, part, item, name) {
    const { title, caption, panels, otherwise } = chosen(part, item);
    if (!panels.length) return otherwise && card(parent, title, otherwise);
    const heading = name ? `${name}: ${title}` : title;
    card(parent, title, caption, panels.length === 1 && Math.max(panels[0].width, panels[0].least + 42))
      .append(html("div", { class: "panels" }, ...panels.map((panel) => drawPanel(panel, heading))));
  },

  Table(parent, part, item, name) {
    const rows = rowsOf(part, item);
    if (!rows.length) return part.otherwise && card(parent, part.title, part.otherwise);
    const width = part.owners && part.columns.reduce((sum, { form }) => sum + (form === "text" ? 190 : 100), 0);
    drawTable(card(parent, part.title, part.caption, width), part, rows, name ? `${name} ${part.title}` : part.title);
  },

  Chooser(parent, { key, first, blocks, about, ...part }) {
    const names = pooled(part.names);
    let shown;
    const list = html("datalist", { id: `${key}-names` });
    const box = html("input", {
      list: list.id, autocomplete: "off", "aria-label": `Choose a ${key}`, placeholder: `Find a ${key}`,
      onfocus: () => list.firstChild || names.forEach((name) => list.append(new Option("", name))),
      // A pick from the list is not typing, and counts at once.
      oninput: ({ inputType }) => (inputType ?? "insertReplacementText") === "insertReplacementText" && pick(),
      onkeydown: (event) => event.key === "Enter" && (pick(), true),
    });
    const [back, next] = [["Previous", -1], ["Next", 1]].map(([text, step]) =>
      html("button", { onclick: () => go({ [key]: names[shown + step], show: key }) }, text));
    const [heading, status] = [html("h3", { tabindex: -1 }), html("p", { role: "status", class: "about" })];
    const holder = html("div", { class: "cards" });
    parent.append(html("div", { id: key, class: "chooser" },
      html("div", { class: "controls" }, heading, box, list, back, next), status, holder));

    function pick() {
      const typed = box.value.trim().toLowerCase();
      const lower = names.map((name) => name.toLowerCase());
      const place = [names.indexOf(box.value), lower.indexOf(typed), lower.findIndex((name) => name.startsWith(typed))]
        .find((found) => found >= 0);
      if (typed) visit({ [key]: names[place] ?? box.value });
    }

    followers.push((choices) => {
      const wanted = choices.get(key) ?? names[first];
      const item = names.indexOf(wanted);
      box.value = "";
      heading.textContent = wanted;
      status.textContent = item < 0 ? `This report has no page for that ${key}.` : chosen(about, item);
      if (item === shown) return;
      shown = item;
      [back.disabled, next.disabled] = [item <= 0, item === names.length - 1];
      for (const plot of holder.querySelectorAll(".plot")) Plotly.purge(plot);
      for (const table of holder.querySelectorAll("table")) new DataTable.Api(table).destroy();
      holder.replaceChildren();
      if (item >= 0) for (const block of blocks) BLOCKS[block.is](holder, block, item, wanted);
    });
  },
};

document.querySelectorAll("section > .cards").forEach((holder, number) => {
  for (const block of DATA.content[number]) BLOCKS[block.is](holder, block);
});

// A link adds its choice to those already made.
addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='#']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(Object.fromEntries(new URLSearchParams(target.hash.slice(1))));
});

// At an address that was seen before, the browser itself scrolls back to where the reader was.
function arrive() {
  go({});
  if (history.state) return;
  history.replaceState("seen", "");
  reveal(address().get("show") ?? [...address().keys()][0]);
}
addEventListener("hashchange", arrive);
arrive();
drawSoon();
