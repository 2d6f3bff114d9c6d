// Everything on the page is built here from text nodes, so markup in an event stays text.

const PALETTE = ["#3b75c4", "#e07b1a", "#2f9e58", "#d1403f", "#8e63c7", "#9a6444", "#d65fae",
  "#1ba3b5", "#8f9412", "#6b7688"];

/** A cluster's colour depends only on its id, which the server keeps stable. */
export const colour = (id) => PALETTE[id] ?? `hsl(${(id * 137.5) % 360} 58% ${36 + (id % 3) * 8}%)`;
export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, name === "data-view" ? JSON.stringify(value) : value);
  }
  node.append(...children.flat().filter((child) => child !== undefined && child !== false && child !== ""));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const swatch = (id) =>
  svg("svg", { class: "swatch", viewBox: "0 0 2 2", "aria-hidden": true }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colour(id) }));
export const link = (changes, ...children) => html("button", { type: "button", class: "link", "data-view": changes }, ...children);
export const heading = (names, words = []) =>
  html("thead", {}, html("tr", {}, names.map((name) => html("th", { class: words.includes(name) ? "words" : undefined }, name))));
export const setList = (id, items) => show(id, items.map((item) => html("li", {}, item)));

/** What has yet to be shown, because it would take away a selection or what is being clicked. */
const waiting = new Map();
let pressed = null;

/** Give a node these children, changing as little as can be. */
export function show(id, ...children) {
  const node = byId(id);
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.view;
  const fresh = fill(node.cloneNode(false), {}, children);
  if (update(node, fresh)) waiting.delete(id);
  else waiting.set(id, [...fresh.childNodes]);
  if (focused && !node.contains(document.activeElement)) controlFor(focused, node)?.focus({ preventScroll: true });
}

/** The control in `panel` that leads to a view. Several panels may have one for the same view. */
export const controlFor = (view, panel) =>
  [...panel.querySelectorAll("button, [tabindex]")].find((each) => each.dataset.view === view);

function isHeld(node) {
  const selection = getSelection();
  return node.contains(pressed) || (!selection.isCollapsed && selection.containsNode(node, true));
}

const areAlike = (a, b) => (a.nodeType === Node.TEXT_NODE ? b.nodeType === Node.TEXT_NODE : a.cloneNode(false).isEqualNode(b.cloneNode(false)));

/** False if some part had to be left as it was. */
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return true;
  const [olds, news] = [[...node.childNodes], [...fresh.childNodes]];
  if (olds.length && olds.length === news.length && olds.every((old, i) => areAlike(old, news[i]))) {
    return olds.map((old, i) => update(old, news[i])).every(Boolean);
  }
  if (isHeld(node)) return false;
  if (node.nodeType === Node.TEXT_NODE) node.data = fresh.data;
  else node.replaceChildren(...news.map((child) => child.cloneNode(true)));
  return true;
}

function showWaiting() {
  for (const [id, children] of [...waiting]) show(id, children);
}

document.addEventListener("selectionchange", showWaiting);
addEventListener("pointerdown", ({ target }) => { pressed = target; });
for (const ending of ["pointerup", "pointercancel"]) {
  addEventListener(ending, () => setTimeout(() => { pressed = null; showWaiting(); }));
}
