// Hands the panels that report/charts.py describes to Plotly.

const MOUSE = matchMedia("(hover: hover)").matches;
const BAND = 24; // pixels for a row of headings
const PRINTED_WIDTH = 680;

// What the pointer shows: the tip, and the value on each axis that is not one of names.
function told(tips, ...readings) {
  const values = readings.filter(([axis]) => !axis.names).map(([axis, value]) => `${axis.label}: ${short(value)}`);
  return [tips.filter(Boolean).join(" · "), ...values].filter(Boolean).map(escaped).join("<br>");
}

// Where a spectrum is squeezed, what lies over its bars is drawn `fine`, so that it does not hide them.
const TRACES = {
  Points: (mark, { x, y }, fine) => ({
    mode: "markers",
    x: mark.x.map((at, n) => at + (mark.shift?.[n] ?? 0)),
    y: mark.y,
    cliponaxis: false,
    marker: { color: mark.colour, size: 2 * mark.radius * (fine ? 0.7 : 1), opacity: mark.opacity,
      line: { color: "white", width: mark.opacity === 1 && !fine ? 0.5 : 0 } },
    error_x: mark.low && {
      array: mark.high.map((high, n) => high - mark.x[n]), arrayminus: mark.low.map((low, n) => mark.x[n] - low),
      color: mark.colour, thickness: 1.5, width: 0,
    },
    hovertext: mark.x.map((at, n) => told([mark.tips[n] ?? y.names?.[mark.y[n]], !mark.shift && mark.name], [x, at], [y, mark.y[n]])
      + (mark.low && !isNaN(mark.low[n]) ? ` (${short(mark.low[n])} to ${short(mark.high[n])})` : "")),
  }),
  Line: (mark, _, fine) => ({
    mode: "lines", x: mark.x, y: mark.y, hoverinfo: "skip", opacity: fine ? 0.4 : 1,
    line: { color: mark.colour, width: mark.dashed || mark.thin ? 1 : 2, dash: mark.dashed ? "4px,3px" : "solid" },
  }),
  Bars: (mark, { x, y }) => ({
    type: "bar", [mark.lying ? "x" : "y"]: mark.sizes, orientation: mark.lying ? "h" : "v", width: mark.width,
    marker: { color: mark.colour, line: { width: 0 } },
    hovertext: mark.sizes.map((size, n) =>
      told([mark.tips[n], mark.name], [mark.lying ? x : y, size])),
  }),
  Heat: (mark) => ({
    type: "heatmap", z: mark.values, zmin: mark.limits[0], zmax: mark.limits[1], hoverongaps: false,
    ...(mark.rows.length + mark.columns.length <= 120 && { xgap: 1, ygap: 1 }),
    colorscale: mark.palette.map((colour, n) => [n / (mark.palette.length - 1), colour]),
    colorbar: { title: { text: escaped(mark.meaning), side: "right" }, thickness: 12, outlinewidth: 0, y: 1,
      yanchor: "top", lenmode: "pixels", len: 170 },
    hovertext: mark.values.map((row, r) => row.map((value, c) =>
      `${escaped(mark.rows[r])} × ${escaped(mark.columns[c])}<br>${escaped(mark.tips?.[r][c] ?? short(value, 2))}`)),
  }),
};

const NOTES = {
  Band: (mark) => ({
    x: (mark.start + mark.end) / 2, y: 1, yref: "paper", yanchor: "bottom", yshift: 9 + 0.7 * BAND * mark.row,
  }),
  Label: (mark) => ({ x: mark.x, y: mark.y, xanchor: mark.align, xshift: mark.align === "left" ? 4 : -4 }),
};

function axisOf(axis, down, squeezed) {
  const last = axis.names?.length - 0.5;
  const range = axis.limits ?? (axis.names && !axis.at ? (down ? [last, -0.5] : [-0.5, last]) : undefined);
  const names = axis.names && {
    tickvals: axis.at ?? axis.names.map((_, n) => n), ticktext: axis.names.map(escaped), ticks: "",
    tickangle: axis.upright ? -90 : 0, showticklabels: !(axis.crowded && squeezed),
    tickfont: { size: axis.crowded ? 10 : 11 }, ticklabelstandoff: 3,
  };
  return {
    title: { text: escaped(axis.label), standoff: 8 }, type: axis.log ? "log" : "linear", range, automargin: true,
    ...(axis.log && { dtick: 1, exponentformat: "none", separatethousands: true }),
    showgrid: false, zeroline: false, showline: true, linecolor: "#7b8794", ticks: "outside", ticklen: 3, ...names,
  };
}

// A mark with nothing to show stays out of the legend.
const named = (mark) => Boolean(mark.name) && (mark.sizes ?? mark.x).some((at, n) => !isNaN(at + (mark.shift?.[n] ?? 0)));

function figureOf(panel, width) {
  const drawn = panel.marks.filter((mark) => TRACES[mark.is]);
  const bands = panel.marks.filter((mark) => mark.is === "Band");
  const squeezed = width < 0.85 * panel.width;
  const data = drawn.map((mark) => ({
    name: escaped(mark.name ?? ""), showlegend: named(mark), hoverinfo: "text", meta: mark.link,
    customdata: mark.link ? mark.tips : undefined, ...TRACES[mark.is](mark, panel, squeezed && panel.x.crowded),
  }));
  const keys = drawn.filter(named).map((mark) => mark.name.length);
  const furtherRows = Math.max(Math.ceil(keys.length / Math.max(Math.floor(width / (50 + 6 * Math.max(0, ...keys))), 1)) - 1, 0);
  const layout = {
    width, height: panel.height + 19 * furtherRows, barmode: "stack", dragmode: MOUSE && "zoom",
    // A spectrum's bars are too thin to hit, so anywhere above one will do.
    hovermode: panel.x.crowded ? "x" : "closest",
    margin: { l: 20, r: 14, b: 4, t: 8 + BAND * new Set(bands.map((band) => band.row)).size },
    font: { family: "Arial, 'Liberation Sans', sans-serif", size: 11, color: "#222b35" },
    hoverlabel: { bgcolor: "white", bordercolor: "#7b8794", font: { size: 12, color: "#222b35" }, align: "left" },
    xaxis: axisOf(panel.x, false, squeezed), yaxis: axisOf(panel.y, true, false),
    showlegend: drawn.some(named),
    legend: { orientation: "h", traceorder: "normal", xref: "container", x: 0, yref: "container", y: 0,
      yanchor: "bottom", itemsizing: "constant", maxheight: 0.5 },
    annotations: panel.marks.filter((mark) => NOTES[mark.is]).map((mark) =>
      ({ text: escaped(mark.text), showarrow: false, ...NOTES[mark.is](mark) })),
    shapes: bands.filter((band) => band.colour).map((band) => ({
      type: "rect", x0: band.start, x1: band.end, yref: "paper", ysizemode: "pixel", yanchor: 1, y0: 2, y1: 9,
      fillcolor: band.colour, line: { width: 0 },
    })),
  };
  if (data.some((trace) => trace.orientation === "v")) layout.yaxis.rangemode = "nonnegative";
  return { data, layout };
}

// On the page the titles are HTML, which wraps. A saved figure has them inside it.
function save(panel, heading, format) {
  const { data, layout } = figureOf(panel, Math.max(panel.width, panel.least, 520));
  const wrapped = (text, letter) => text.match(new RegExp(`\\S.{0,${Math.floor(layout.width / letter)}}(?=\\s|$)|\\S+`, "g")) ?? [];
  const lines = [...wrapped(heading, 8).map((line) => `<b>${escaped(line)}</b>`),
    ...wrapped([panel.title, panel.subtitle].filter(Boolean).join(" · "), 7).map(escaped)];
  const room = 12 + 17 * lines.length;
  layout.title = { text: lines.join("<br>"), font: { size: 13 }, x: 0.02, y: 1, yanchor: "top", pad: { t: 20 } };
  layout.margin.t += room;
  layout.margin.l += 50;
  Plotly.downloadImage({ data, layout }, {
    format, filename: fileName(heading, panel.title), width: layout.width, height: layout.height + room,
    scale: format === "png" ? 3 : 1,
  });
}

// Panels keep their room, and are drawn one at a time, the nearest first, so that the page answers at once.
const waiting = new Set();
let timer;

function drawNext() {
  const distance = (node) => Math.abs(node.getBoundingClientRect().top - innerHeight / 3);
  const node = [...waiting].reduce((best, other) => (distance(other) < distance(best) ? other : best));
  waiting.delete(node);
  if (node.isConnected) node.draw();
}

function drawSoon(...nodes) {
  for (const node of nodes) waiting.add(node);
  document.querySelector("main").ariaBusy = waiting.size > 0;
  clearTimeout(timer);
  if (!waiting.size) return;
  timer = setTimeout(() => {
    try {
      if (waiting.size) drawNext();
    } finally {
      drawSoon();
    }
  });
}

function drawPanel(panel, heading) {
  const plot = html("div", { class: "plot", style: `height: ${panel.height}px` });
  const buttons = ["svg", "png"].map((format) =>
    html("button", { title: `Save this figure as ${format.toUpperCase()}`, onclick: () => save(panel, heading, format) },
      format.toUpperCase()));
  const holder = html("figure", { style: `width: ${panel.width}px`, "aria-label": panel.title || heading },
    html("figcaption", {}, html("div", {}, html("b", {}, panel.title), " ", html("span", {}, panel.subtitle)), ...buttons),
    html("div", { class: "scroll" }, plot));
  plot.draw = () => {
    const width = Math.max(holder.clientWidth, panel.least);
    if (width === plot.layout?.width) return;
    holder.style.setProperty("--printed", Math.min(1, PRINTED_WIDTH / width));
    const { data, layout } = figureOf(panel, width);
    Object.assign(plot.style, { width: `${width}px`, height: `${layout.height}px` });
    Object.assign(layout, { paper_bgcolor: "#fff0", plot_bgcolor: "#fff0" });
    // Plotly would take one tap for two clicks.
    const config = { displayModeBar: false, showTips: false, doubleClick: MOUSE && "reset" };
    Plotly.newPlot(plot, { data, layout, config });
    // A tap shows the tip, and so cannot also leave the figure.
    plot.on("plotly_click", ({ points: [point] }) =>
      MOUSE && point.data.meta && visit({ [point.data.meta]: point.customdata }));
  };
  drawSoon(plot);
  return holder;
}

addEventListener("resize", () => drawSoon(...document.querySelectorAll(".plot")));
addEventListener("beforeprint", () => { while (waiting.size) drawNext(); });
