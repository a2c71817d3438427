// Reads what report/embedding.py wrote, and keeps the reader's choices in the page's address.

const DATA = JSON.parse(document.getElementById("data").textContent);

function unpacked({ low, step, size, bytes }) {
  const { buffer } = Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0));
  const codes = size === 1 ? new Uint8Array(buffer) : new Uint16Array(buffer);
  return Array.from(codes, (code) => (code === 256 ** size - 1 ? NaN : low + step * code));
}

const pooled = (part) => part && DATA.pool[part.at];

// A part of the report as it is for one item of a chooser. See report/each.py.
function chosen(part, item) {
  if (Array.isArray(part)) {
    return part.flatMap((entry) => entry?.is === "Repeated"
      ? chosen(entry.members, item).map((member) => chosen(entry.panel, member))
      : [chosen(entry ?? NaN, item)]);
  }
  if (!part?.is) return part;
  if (part.is === "Packed") return unpacked(part);
  if (part.is === "Pooled") return chosen(pooled(part));
  if (part.is === "Each") {
    const [values, at] = [pooled(part.values), part.via ? pooled(part.via)[item] : item];
    return chosen(Array.isArray(at) ? at.map((place) => values[place]) : values[at]);
  }
  return Object.fromEntries(Object.entries(part).map(([name, value]) => [name, chosen(value, item)]));
}

// Users' text only ever becomes a text node, or is escaped for the libraries, which read strings as markup or TeX.
function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const escaped = (text) => text.replace(/[&<>$]/g, (letter) => `&#${letter.charCodeAt(0)};`);

function short(value, digits = 3) {
  const size = Math.abs(value);
  const whole = size >= 10 ** (digits - 1) || Number.isInteger(value);
  const fraction = size < 1e-3 ? value.toExponential(digits - 1) : value.toPrecision(digits);
  return (whole ? Math.round(value).toLocaleString("en") : fraction).replaceAll("-", "−");
}

const fileName = (...parts) => parts.filter(Boolean).join(" ").replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");

const address = () => new URLSearchParams(location.hash.slice(1));
const link = (choices, text) => html("a", { href: `#${new URLSearchParams(choices)}` }, text);
const followers = [];

// `step` is "pushState" for a move that Back should undo, and "replaceState" for typing.
function go(choices, step = "pushState") {
  const next = address();
  for (const [key, value] of Object.entries(choices)) value ? next.set(key, value) : next.delete(key);
  if (String(next) !== String(address())) history[step]("seen", "", `#${next}`);
  for (const follow of followers) follow(next);
}

function visit(choices) {
  const show = choices.show ?? Object.keys(choices)[0];
  go({ ...choices, show });
  reveal(show);
}

function reveal(id) {
  const target = document.getElementById(id);
  target?.scrollIntoView();
  target?.querySelector("[tabindex='-1']")?.focus({ preventScroll: true });
}
