// Draws the panels that report/charts.py describes, as SVG. Names only ever become text nodes.

const TICK_PIXELS = { x: 40, y: 28 };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes = {}, children = []) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, children = []) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// These three undo report/embedding.py.
const whole = (part) => ({ ...DATA.defaults[part.is], ...part });
const unpooled = (value) => (value.pooled === undefined ? value : DATA.pool[value.pooled]);
function numbers(value) {
  const { bytes, low, step } = unpooled(value);
  if (bytes === undefined) return value;
  return Array.from(atob(bytes), (letter) => (letter === "\xff" ? NaN : low + step * letter.charCodeAt(0)));
}

const short = (value, digits = 3) => String(Number(value.toPrecision(digits))).replace("-", "−");
const tip = (mark, index) => (mark.tips.length ? [svg("title", {}, [mark.tips[index]])] : []);
const present = (mark) => mark.x.map((_, index) => index).filter((index) => !isNaN(mark.x[index] + mark.y[index]));

function span(marks, name) {
  let [low, high] = [Infinity, -Infinity];
  for (const mark of marks.filter((each) => Array.isArray(each.x))) {
    for (const index of present(mark)) [low, high] = [Math.min(low, mark[name][index]), Math.max(high, mark[name][index])];
  }
  if (low > high) return [0, 1];
  const margin = 0.05 * (high - low || Math.abs(low) || 1);
  return [low - margin, high + margin];
}

function roundTicks([low, high], most) {
  const least = (high - low) / Math.max(4, most);
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const first = Math.ceil(low / step);
  const places = Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
  return places.map((at) => [at, short(at, 10)]);
}

function scale(axis, marks, name, start, end) {
  const limits = axis.limits ?? span(marks, name);
  const place = (value) => start + ((value - limits[0]) / (limits[1] - limits[0])) * (end - start);
  return { ...axis, place, ticks: axis.ticks ?? roundTicks(limits, Math.abs(end - start) / TICK_PIXELS[name]) };
}

function picture(values, columns, { limits: [low, high], palette }) {
  const stops = palette.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  const image = new ImageData(columns, values.length / columns);
  values.forEach((value, cell) => {
    if (isNaN(value)) return;
    const along = Math.min(Math.max((value - low) / (high - low), 0), 1 - 1e-9) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(along));
    image.data.set([...from.map((part, index) => part + (to[index] - part) * (along % 1)), 255], 4 * cell);
  });
  const canvas = html("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return { href: canvas.toDataURL(), preserveAspectRatio: "none", style: "image-rendering: pixelated" };
}

function colourBar(mark, left) {
  const [low, high] = mark.limits;
  const ramp = Array.from({ length: 120 }, (_, index) => high - ((high - low) * index) / 119);
  return svg("g", { transform: `translate(${left})` }, [
    svg("image", { ...picture(ramp, 1, mark), width: 12, height: 120 }),
    ...[0, 60, 120].map((y) => svg("text", { x: 16, y: y + 4 }, [short(high - ((high - low) * y) / 120, 2)])),
    svg("text", { transform: "translate(52, 60) rotate(-90)", "text-anchor": "middle" }, [mark.meaning]),
  ]);
}

const MARKS = {
  Points: (mark, x, y) =>
    svg("g", { fill: mark.colour, "fill-opacity": mark.opacity }, present(mark).map((index) =>
      svg("circle", { cx: x(mark.x[index]), cy: y(mark.y[index]), r: mark.radius }, tip(mark, index)))),

  Line(mark, x, y) {
    const steps = present(mark).map((index, number, all) =>
      `${all[number - 1] === index - 1 ? "L" : "M"}${x(mark.x[index])} ${y(mark.y[index])}`);
    const style = mark.dashed ? { "stroke-dasharray": "4 3" } : { "stroke-width": 2 };
    return svg("path", { d: steps.join(""), fill: "none", stroke: mark.colour, "pointer-events": "none", ...style });
  },

  Boxes: (mark, x, y) =>
    svg("g", { fill: mark.colour }, mark.left.flatMap((left, index) => {
      const d = `M${x(left)} ${y(mark.bottom[index])}H${x(mark.right[index])}V${y(mark.top[index])}H${x(left)}z`;
      return d.includes("NaN") ? [] : [svg("path", { d }, tip(mark, index))];
    })),

  Label(mark, x, y) {
    const anchor = { left: "start", center: "middle", right: "end" }[mark.align];
    return svg("text", { x: x(mark.x), y: y(mark.y) + 4, "text-anchor": anchor, class: "label" }, [mark.text]);
  },

  Heat(mark, x, y, { width, height }) {
    const [values, title] = [numbers(mark.values), svg("title")];
    const image = svg("image", { ...picture(values, mark.columns.length, mark), width, height }, [title]);
    image.addEventListener("pointermove", (event) => {
      const box = image.getBoundingClientRect();
      const cell = (share, names) => Math.min(Math.max(Math.floor(share * names.length), 0), names.length - 1);
      const row = cell((event.clientY - box.top) / box.height, mark.rows);
      const column = cell((event.clientX - box.left) / box.width, mark.columns);
      const value = values[row * mark.columns.length + column];
      title.textContent = `${mark.rows[row]} × ${mark.columns[column]}` + (isNaN(value) ? "" : `: about ${short(value, 2)}`);
    });
    return svg("g", {}, [image, colourBar(mark, width + 16)]);
  },
};

function drawAxes(root, x, y, { width, height }) {
  const below = svg("g", { "font-size": x.font_size, "text-anchor": x.upright ? "end" : "middle" }, x.ticks.map(([at, text]) => {
    const turn = x.upright ? `translate(${x.font_size / 3}, 6) rotate(-90)` : "translate(0, 16)";
    return svg("text", { transform: `translate(${x.place(at)}, ${height}) ${turn}` }, [text]);
  }));
  const beside = svg("g", { "font-size": y.font_size, "text-anchor": "end" },
    y.ticks.map(([at, text]) => svg("text", { x: -7, y: y.place(at) + 4 }, [text])));
  const notches = [...x.ticks.map(([at]) => `M${x.place(at)} ${height}v3`), ...y.ticks.map(([at]) => `M0 ${y.place(at)}h-3`)];
  root.append(below, beside, svg("path", { d: `M0 0V${height}H${width}${notches.join("")}`, fill: "none", stroke: "#7b8794" }));
  const [down, out] = [below.getBBox().height + 22, Math.max(beside.getBBox().width, 24) + 15];
  root.append(svg("g", { "font-size": 12, "text-anchor": "middle" }, [
    svg("text", { x: width / 2, y: height + down }, [x.label]),
    svg("text", { transform: `translate(${-out}, ${height / 2}) rotate(-90)` }, [y.label]),
  ]));
}

// The parent must be in the document, since the labels are measured.
function drawPanel(parent, part) {
  const panel = whole(part);
  const marks = panel.marks.map(whole).map((mark) =>
    mark.is === "Points" ? { ...mark, x: numbers(mark.x), y: numbers(mark.y) } : mark);
  const x = scale(whole(panel.x), marks, "x", 0, panel.width);
  const y = scale(whole(panel.y), marks, "y", panel.height, 0);
  const keys = marks.filter((mark) => mark.name).map((mark) =>
    html("span", {}, [html("i", { class: mark.is.toLowerCase(), style: `background: ${mark.colour}` }), mark.name]));
  const root = svg("svg", { role: "img", "aria-label": [panel.title, y.label, x.label].filter(Boolean).join(", ") },
    marks.map((mark) => MARKS[mark.is](mark, x.place, y.place, panel)));
  const header = html("header", {}, [html("b", {}, [panel.title]), html("span", {}, [panel.subtitle])]);
  header.hidden = !panel.title;
  parent.append(html("div", { class: "panel" }, [header, root, html("div", { class: "legend" }, keys)]));
  drawAxes(root, x, y, panel);
  const box = root.getBBox();
  const [top, right] = [Math.min(box.y, -7), Math.max(box.x + box.width, panel.width + 12)];
  const [width, height] = [right - box.x + 4, box.y + box.height - top + 4];
  fill(root, { viewBox: `${box.x - 2} ${top - 2} ${width} ${height}`, width, height }, []);
}
