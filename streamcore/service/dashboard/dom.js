// Everything on the page is built here from text nodes, so markup in an event stays text.

const PALETTE = ["#3b75c4", "#e07b1a", "#2f9e58", "#d1403f", "#8e63c7", "#9a6444", "#d65fae",
  "#1ba3b5", "#8f9412", "#6b7688"];

/** A cluster's colour depends only on its id, which the server keeps stable. */
export const colour = (id) => PALETTE[id] ?? `hsl(${(id * 137.5) % 360} 58% ${36 + (id % 3) * 8}%)`;

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function swatch(id) {
  const node = html("span", { class: "swatch" });
  node.style.background = colour(id);
  return node;
}

export function setList(id, items) {
  document.getElementById(id).replaceChildren(...items.map((item) => html("li", {}, ...[item].flat())));
}
