// What is being looked at. The URL is its only home, so every view can be linked to and gone back to.

const controls = document.getElementById("controls");
const listeners = [];
const NO_RANGE = { last: "", last_events: "", since: "", until: "" };

export const view = () => Object.fromEntries([...new URLSearchParams(location.search)].filter(([, value]) => value));
export const onView = (listener) => listeners.push(listener);

/** An empty value removes its parameter. */
export function setView(changes) {
  const next = Object.entries({ ...view(), ...changes }).filter(([, value]) => value !== "");
  const search = String(new URLSearchParams(next));
  if (search === String(new URLSearchParams(view()))) return;
  history.pushState(null, "", `?${search}`);
  changed(Object.keys(changes));
}

export const setRange = (since, until) => setView({ ...NO_RANGE, since, until });
export const hasRange = () => ["last", "last_events", "since"].some((name) => view()[name]);

/** The parameters that say which events a question is about. */
export function scope({ withKey = true } = {}) {
  const { last, last_events, since, until, where, key } = view();
  const conditions = [withKey && key, where].filter(Boolean);
  return { last, last_events, since, until, where: conditions.length > 1 ? `(${key}) and (${where})` : conditions[0] };
}

/** A control for times is hidden where there are none, unless it must be cleared. */
export function showControls(isTimed) {
  for (const label of controls.querySelectorAll("[data-timed]")) {
    label.hidden = !isTimed && !view()[label.control.name] && document.activeElement !== label.control;
  }
}

function changed(names) {
  for (const field of controls.elements) {
    if (!field.name || (names && !names.includes(field.name))) continue;
    const value = view()[field.name] ?? "";
    if (field.type === "checkbox") field.checked = Boolean(value);
    else if (field.value.trim() !== value) field.value = value;
  }
  for (const listener of listeners) listener();
}

function take({ target }) {
  if (target.form !== controls) return;
  const value = target.type === "checkbox" && !target.checked ? "" : target.value.trim();
  const displaced = value && { last: { since: "", until: "" }, since: { last: "" }, search: { shown: "" } }[target.name];
  setView({ ...displaced, [target.name]: value });
}

let typing;
addEventListener("change", take);
addEventListener("input", (event) => {
  clearTimeout(typing);
  if (event.target.name === "search") typing = setTimeout(take, 250, event);
});
controls.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("clear").addEventListener("click", () =>
  setView(Object.fromEntries(Object.keys(view()).map((name) => [name, ""]))));
addEventListener("popstate", () => changed());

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
changed();
