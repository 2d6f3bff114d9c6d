// What is being looked at. The URL is its only home, so every view can be linked to and gone back to.

const listeners = [];
/** To merge into a view: nothing is open in the drawer. */
export const CLOSED = { cluster: "", pattern: "", open: "" };

export const view = () => Object.fromEntries([...new URLSearchParams(location.search)].filter(([, value]) => value));
export const onView = (listener) => listeners.push(listener);
const changed = () => listeners.forEach((listener) => listener());

/** An empty value removes its parameter. */
export function setView(changes) {
  const search = String(new URLSearchParams(Object.entries({ ...view(), ...changes }).filter(([, value]) => value !== "")));
  if (search === String(new URLSearchParams(view()))) return;
  history.pushState(null, "", `?${search}`);
  changed();
}

const RESERVED = new Set(`and as assert async await break class continue def del elif else except false finally for from global if import in is
  lambda none nonlocal not null or pass raise return true try while with yield`.split(/\s+/));

export const quoted = (field) => (/^[A-Za-z]\w*$/.test(field) && !RESERVED.has(field.toLowerCase()) ? field : `\`${field}\``);
export const isOthers = (key) => Object.values(key).includes("(other keys)");
export const condition = (key) =>
  Object.entries(key).map(([field, value]) => `${quoted(field)} == ${JSON.stringify(String(value ?? ""))}`).join(" and ");

export function allOf(...conditions) {
  const given = conditions.filter(Boolean);
  return given.length > 1 ? given.map((each) => `(${each})`).join(" and ") : given[0];
}

/** The condition that narrows the page. */
export const filter = () => allOf(view().key, view().where);

addEventListener("popstate", changed);

// Anything with `data-view` leads to that view, by pointer or by keyboard.
function follow(target) {
  const changes = target.closest?.("[data-view]")?.dataset.view;
  if (changes) setView(JSON.parse(changes));
}
addEventListener("click", ({ target }) => {
  if (getSelection().isCollapsed || target.closest("button, svg")) follow(target);
});
addEventListener("keydown", (event) => {
  if (event.target.getAttribute?.("role") !== "button" || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  follow(event.target);
});
