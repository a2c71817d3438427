// Fills the page's sections with the parts that report/content.py describes.

const PAGE_ROWS = 15;
const collator = new Intl.Collator("en", { numeric: true });
let showDrug;

const fixed = (value) => value.toFixed(3).replace("-", "−");
const withInterval = ([value, low, high], spell) =>
  isNaN(value) ? [] : [spell(value), " ", html("small", {}, [`(${spell(low)} to ${spell(high)})`])];

const FORMATS = {
  text: (value) => [value],
  strong: (value) => [html("span", { title: value }, [value])],
  aside: (value) => [html("div", { title: value }, [value])],
  flag: (value) => [value ? "yes" : ""],
  count: (value) => [Math.round(value).toLocaleString("en")],
  percent: (value) => [`${Math.round(100 * value)}%`],
  number: (value) => [short(value)],
  rough: (value) => [short(value, 2)],
  score: (value) => [fixed(value)],
  interval: (values) => withInterval(values, short),
  score_interval: (values) => withInterval(values, fixed),
  drug: (name) => [button(name, () => showDrug(name), { title: name })],
};

function button(text, act, attributes = {}) {
  const node = html("button", { type: "button", ...attributes }, [text]);
  node.addEventListener("click", act);
  return node;
}

function card(parent, title, body, caption, narrow = false) {
  const parts = [html("h3", {}, [title]), html("p", { class: "caption" }, [caption]), ...body];
  parent.append(html("div", { class: narrow ? "card narrow" : "card" }, parts));
}

// Missing values go last in either direction.
function byColumn(column, sign) {
  const key = (row) => (Array.isArray(row[column]) ? row[column][0] : row[column]);
  const missing = (value) => value === null || Number.isNaN(value);
  return (first, second) => {
    const [a, b] = [key(first), key(second)];
    if (missing(a) || missing(b)) return missing(a) - missing(b);
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  };
}

function drawTable(parent, { title, caption, columns, rows }) {
  if (!rows.length) return card(parent, title, [], caption);
  let page = 0;
  const [body, count] = [html("tbody"), html("span", { role: "status" })];
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": `Search ${title}` });
  const [back, next] = [button("Previous", () => show(page - 1)), button("Next", () => show(page + 1))];
  const heads = columns.map(([heading, format], column) =>
    html("th", { class: format, scope: "col" }, [button(heading, () => sort(column), { title: "Sort" })]));

  function sort(column) {
    const rising = heads[column].getAttribute("aria-sort") !== "ascending";
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
    rows.sort(byColumn(column, rising ? 1 : -1));
    show(0);
  }

  function show(wanted) {
    page = wanted;
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      const text = row.filter((cell) => typeof cell === "string").join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const [start, end] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, found.length)];
    body.replaceChildren(...found.slice(start, end).map((row) => html("tr", {}, columns.map(([, format], column) =>
      html("td", { class: format }, row[column] === null ? [] : FORMATS[format](row[column]))))));
    count.textContent = found.length ? `${start + 1}–${end} of ${found.length.toLocaleString("en")}` : "Nothing matches";
    [back.disabled, next.disabled] = [page === 0, end === found.length];
  }

  search.addEventListener("input", () => show(0));
  const table = html("table", { "aria-label": title }, [html("thead", {}, [html("tr", {}, heads)]), body]);
  const controls = html("div", { class: "controls" }, [search, count, back, next]);
  card(parent, title, [controls, html("div", { class: "scroll" }, [table])], caption);
  show(0);
}

function drawChart(parent, part) {
  const { title, caption, panels } = whole(part);
  const holder = html("div", { class: "panels" });
  card(parent, title, panels.length ? [holder] : [], unpooled(caption), panels.length === 1);
  for (const panel of panels) drawPanel(holder, panel);
}

function drawChooser(parent, { drugs, charts, first }) {
  const select = html("select", { id: "drug" }, drugs.map((name) => html("option", {}, [name])));
  const [back, next] = [-1, 1].map((step) => button(step < 0 ? "Previous" : "Next", () => show(select.selectedIndex + step)));
  const holder = html("div");
  const controls = html("div", { class: "controls" }, [html("label", { for: "drug" }, ["Drug"]), select, back, next]);
  parent.append(html("div", { class: "chooser" }, [controls, holder]));

  function show(drug) {
    select.selectedIndex = drug;
    [back.disabled, next.disabled] = [drug === 0, drug === drugs.length - 1];
    holder.replaceChildren();
    for (const chart of charts[drug]) drawChart(holder, chart);
  }

  select.addEventListener("change", () => show(select.selectedIndex));
  showDrug = (name) => {
    show(drugs.indexOf(name));
    parent.scrollIntoView();
  };
  show(first);
}

const BLOCKS = { Table: drawTable, Chart: drawChart, DrugChooser: drawChooser };
document.querySelectorAll("section.drawn").forEach((section, number) => {
  for (const block of DATA.content[number]) BLOCKS[block.is](section, block);
});
