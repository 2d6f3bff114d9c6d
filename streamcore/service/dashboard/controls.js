// The toolbar and the other fields, kept in step with the view.

import { byId, html, show } from "./dom.js";
import { NO_RANGE, rangeName } from "./range.js";
import { iso, seconds } from "./time.js";
import { onView, quoted, setView, view } from "./view.js";
import { button, link, small } from "./widgets.js";

const PRESETS = { "15m": "Last 15 minutes", "1h": "Last hour", "6h": "Last 6 hours", "1d": "Last day", "7d": "Last 7 days", "30d": "Last 30 days" };
const OPTIONS = { against: "against", every: "period", k: "k", method: "method", half_life: "half-life", sort: "order" };
const TYPING_MS = 300;
const rangeForm = byId("range").querySelector("form");
const menus = [...document.querySelectorAll(".menu")];

function fillFields() {
  for (const field of document.querySelectorAll("header [name], main [name]:not(#field)")) {
    const value = view()[field.name] ?? "";
    if (field.type === "datetime-local") field.value = Number.isNaN(seconds(value)) ? "" : iso(seconds(value)).slice(0, -1);
    else if (field.value.trim() !== value) field.value = value;
  }
}

/** Whatever narrows the page is in sight, even if its control is folded away. */
function showNarrowings() {
  const { key, where } = view();
  const options = Object.entries(OPTIONS).filter(([name]) => view()[name]).map(([name, label]) => [name, `${label} ${view()[name]}`]);
  const chips = [["key", key], ["where", where], ...options].filter(([, text]) => text);
  show("narrowings", chips.length > 0 && [
    small(key || where ? "Narrowed to" : "With"),
    chips.map(([name, text]) => html("button", { type: "button", class: "chip", title: `Remove: ${text}`, "data-view": { [name]: "" } }, `✕ ${text}`)),
    chips.length > 1 && link(Object.fromEntries(chips.map(([name]) => [name, ""])), "Remove all")]);
}

export function showControls(info) {
  const isTimed = Boolean(info.newest) || ["last", "since", "until"].some((name) => view()[name]);
  const presets = isTimed ? Object.entries(PRESETS).map(([last, name]) => button("", { ...NO_RANGE, last }, name))
    : [1000, 10_000, 100_000].map((count) => button("", { ...NO_RANGE, last_events: count }, `Last ${count.toLocaleString("en")}`));
  show("presets", presets, button("", NO_RANGE, "Whole stream"));
  for (const part of rangeForm.querySelectorAll("label, .primary")) part.hidden = !isTimed;
  show("range-name", rangeName());
  const number = Object.keys(info.fields).find((name) => info.fields[name] === "number");
  const text = Object.keys(info.fields).find((name) => info.fields[name] === "text");
  const example = number ? `${quoted(number)} > 100` : text && `"timeout" in ${quoted(text)}`;
  byId("filter").elements.where.placeholder = example ? `Filter, as in ${example}` : "Filter";
  showNarrowings();
}

function applyRange() {
  const { last, since, until } = rangeForm.elements;
  const time = ({ value }) => value && iso(seconds(value));
  setView({ ...NO_RANGE, last: last.value.trim(), since: time(since), until: time(until) });
}

function take({ target }) {
  if (!target.form || target.form === rangeForm || target.form.id === "login") return;
  setView({ ...(target.name === "search" && { shown: "" }), [target.name]: target.value.trim() });
}

function closeMenus(but) {
  for (const menu of menus) menu.open &&= menu === but;
}

let typing;
addEventListener("change", take);
addEventListener("input", (event) => {
  const { name, value } = event.target;
  clearTimeout(typing);
  if (name === "search" || (name === "where" && !value)) typing = setTimeout(take, TYPING_MS, event);
  // A range has one start.
  if (event.target.form === rangeForm && value && name !== "until") rangeForm.elements[name === "last" ? "since" : "last"].value = "";
});
addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target === rangeForm) applyRange();
  closeMenus();
});
addEventListener("click", ({ target }) => closeMenus(!target.closest("[data-view]") && target.closest(".menu")));
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  menus.find((menu) => menu.open)?.querySelector("summary").focus();
  closeMenus();
});
onView(fillFields);
fillFields();
