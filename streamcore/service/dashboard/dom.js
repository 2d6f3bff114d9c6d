// Everything on the page is built here from text nodes, so markup in an event stays text.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) node.setAttribute(name, name === "data-view" ? JSON.stringify(value) : value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** A child that is empty, false or missing is left out. `data-view` is the view that a click leads to. */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Give a node these children. Whatever is the same stays in place, with its focus, selection and scroll. */
export function show(target, ...children) {
  const node = typeof target === "string" ? byId(target) : target;
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.view;
  updateChildren(node, fill(node.cloneNode(false), {}, children));
  if (focused && document.activeElement.dataset.view !== focused) controlFor(focused, node)?.focus({ preventScroll: true });
}

/** The control in `panel` that leads to a view. Several panels may have one for the same view. */
export const controlFor = (view, panel) =>
  [...panel.querySelectorAll("button, [tabindex]")].find((each) => each.dataset.view === view);

function updateChildren(node, fresh) {
  const [olds, news] = [[...node.childNodes], [...fresh.childNodes]];
  for (const old of olds.slice(news.length)) old.remove();
  news.forEach((child, place) => {
    if (!olds[place]) node.append(child);
    else if (olds[place].nodeName !== child.nodeName) olds[place].replaceWith(child);
    else if (!olds[place].isEqualNode(child)) update(olds[place], child);
  });
}

function update(node, fresh) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  updateChildren(node, fresh);
}
