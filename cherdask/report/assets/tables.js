// Hands the tables that report/content.py describes to DataTables. A row is its number; cells are made as they show.

const PAGE_ROWS = 15;
const PRINTED_ROWS = 2000;
const collator = new Intl.Collator("en", { numeric: true });

const FORMS = {
  text: String,
  strong: String,
  aside: String,
  list: String,
  hidden: String, // It is saved, and may be filtered by.
  count: (value) => Math.round(value).toLocaleString("en"),
  percent: (value) =>
    value > 0 && value < 0.005 ? "<1%" : value >= 0.995 && value < 1 ? ">99%" : `${Math.round(100 * value)}%`,
  number: (value) => short(value),
  rough: (value) => short(value, 2),
  floored: (value) => (value < 1.05e-6 ? "< 1e−6" : short(value, 2)), // A term's q is never put below 1e-6.
  score: (value) => value.toFixed(3).replace("-", "−"),
};

// Gaps go last in either direction.
for (const [direction, sign] of [["asc", 1], ["desc", -1]]) {
  DataTable.ext.type.order[`cell-${direction}`] = (a, b) =>
    a === "" || b === "" ? (a === "") - (b === "") : sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

function reader(cells) {
  const [values, texts, guarded] = [pooled(cells.values), pooled(cells.texts), new Map(cells.guarded)];
  const read = (row) => (texts ? texts[values[row]] : values[row] ?? "");
  return { values, texts, read, saved: (row) => guarded.get(values[row]) ?? String(read(row)) };
}

// An interval follows the column that it is of. It shows in one column, and is saved in two.
function columnsOf(column, cells, before) {
  const [own, other] = [cells.get(column.name), cells.get(column.to)];
  function shown(row) {
    if (own.read(row) === "") return "";
    if (column.link) return link({ [column.link]: (other ?? own).read(row) }, own.read(row)).outerHTML;
    const ends = [own, other].filter((end) => end && end.read(row) !== "");
    return escaped(ends.map((end) => FORMS[column.form](end.read(row))).join(" to "));
  }
  const of = (source, heading) => ({
    title: escaped(column.heading), name: heading, type: "cell", searchable: false, orderSequence: ["asc", "desc"],
    className: own.texts ? column.form.replace("list", "aside list") : "numeric dt-right", visible: column.form !== "hidden",
    data: ([row], use) => (use === "display" ? shown(row) : use === "export" ? source.saved(row) : source.read(row)),
  });
  if (!other || column.link) return [of(own, column.heading)];
  const name = `${before.heading}, ${column.heading}`;
  return [of(own, `${name}: low`), { ...of(other, `${name}: high`), visible: false }];
}

// Whole words first, so that MET is the gene. Failing that, their beginnings, where capitals count.
function finder(word, columns) {
  const start = `(?<![\\p{L}\\p{N}])${word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}`;
  const patterns = [new RegExp(`${start}(?![\\p{L}\\p{N}])`, "iu"), new RegExp(start, /\p{Ll}/u.test(word) ? "iu" : "u")];
  const hits = patterns.map((pattern) => columns.map(({ texts }) => texts.map((text) => pattern.test(text))));
  const best = hits.find((found) => found.flat().includes(true)) ?? hits[0];
  return (row) => columns.some(({ values }, n) => best[n][values[row]]);
}

// The filters of a table outside a chooser are kept in the address.
function filters(part, cells, table) {
  const control = (tag, name, attributes, ...children) => html(tag, {
    name, autocomplete: "off", ...attributes,
    oninput: ({ target }) => (part.owners ? apply() : go({ [name]: target.value }, "replaceState")),
  }, ...children);
  const search = control("input", part.key, { type: "search", placeholder: "Search", "aria-label": `Search ${part.title}` });
  const menus = part.columns.filter((column) => column.filter && cells.get(column.name).texts.length > 1).map((column) => {
    const texts = cells.get(column.name).texts.filter(Boolean).sort(collator.compare);
    const menu = control("select", `${part.key}.${column.name}`, { "aria-label": `${column.heading} in ${part.title}` },
      new Option(`${column.heading}: any`, ""), ...texts.map((text) => new Option(text, text)));
    return Object.assign(menu, { read: cells.get(column.name).read });
  });
  const [controls, printed] = [[search, ...menus], html("span", { class: "printed" })];
  const searched = part.columns.map((column) => cells.get(column.name)).filter((column) => column.texts);
  let applied = controls.map(() => "").join("\n");

  function apply() {
    const values = controls.map((each) => each.value);
    if (values.join("\n") === applied) return;
    applied = values.join("\n");
    printed.textContent = values.some(Boolean) ? `Only rows with: ${values.filter(Boolean).join(", ")}` : "";
    const tests = [...search.value.split(/\s+/).filter(Boolean).map((word) => finder(word, searched)),
      ...menus.filter((menu) => menu.value).map((menu) => (row) => menu.read(row) === menu.value)];
    table.search.fixed("chosen", (_, [row]) => tests.every((test) => test(row))).draw();
  }

  if (!part.owners) {
    followers.push((choices) => {
      for (const each of controls) each.value = choices.get(each.name) ?? "";
      apply();
    });
  }
  return [...controls, printed];
}

function rowsOf(part, item) {
  const owners = pooled(part.owners);
  const rows = part.cells.length ? [...pooled(part.cells[0][1].values).keys()] : [];
  return owners ? rows.filter((row) => owners[row] === item) : rows;
}

function drawTable(parent, part, rows, heading) {
  const cells = new Map(part.cells.map(([name, each]) => [name, reader(each)]));
  const columns = part.columns.flatMap((column, n) => columnsOf(column, cells, part.columns[n - 1]));
  const [node, controls] = [html("table", { "aria-label": part.title }), html("div", { class: "controls" })];
  const exportOptions = {
    orthogonal: "export", format: { header: (_, number) => columns[number].name, body: (text) => text },
  };
  parent.append(node);
  const table = new DataTable(node, {
    data: rows.map((row) => [row]), columns, order: [], pageLength: PAGE_ROWS, autoWidth: false, orderClasses: false,
    language: { zeroRecords: "Nothing matches", info: "_START_ to _END_ of _TOTAL_", infoEmpty: "None",
      infoFiltered: "(of _MAX_ in all)" },
    layout: {
      topStart: controls,
      topEnd: { buttons: [
        { extend: "copy", title: null, exportOptions },
        { extend: "csv", filename: fileName(heading), bom: true, exportOptions },
      ] },
      bottomStart: rows.length > PAGE_ROWS ? "info" : null,
      bottomEnd: rows.length > PAGE_ROWS ? { paging: { buttons: 5, firstLast: false } } : null,
    },
  });
  if (!part.owners || rows.length > PAGE_ROWS) controls.append(...filters(part, cells, table));
}

const pageAll = (rows) => DataTable.tables({ api: true }).page.len(rows).draw(false);
addEventListener("beforeprint", () => pageAll(PRINTED_ROWS));
addEventListener("afterprint", () => pageAll(PAGE_ROWS));
