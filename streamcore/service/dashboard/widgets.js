// The small parts that panels are made of.

import { html, svg } from "./dom.js";
import { known, number } from "./format.js";
import { fullStamp, seconds } from "./time.js";

const PALETTE = ["#4c86ee", "#ee8a24", "#33a867", "#dc4f6c", "#9670dc", "#1fa9bd", "#b07a4f", "#d669bb", "#9aa021", "#748199"];
export const [BLUE, GREY, RED] = [PALETTE[0], "#8a92a1", "#e04b4b"];
const MOST_FIELDS = 30;

/** A cluster's colour depends only on its id, which the server keeps stable. */
export const colour = (id) => PALETTE[id] ?? `hsl(${(id * 137.5) % 360} 58% ${44 + (id % 3) * 6}%)`;

export const swatch = (fill) =>
  svg("svg", { class: "swatch", viewBox: "0 0 10 10", "aria-hidden": true }, svg("rect", { width: 10, height: 10, rx: 2, fill }));
export const button = (kind, view, ...children) => html("button", { type: "button", class: kind, "data-view": view }, children);
export const link = (view, ...children) => button("link", view, children);
export const badge = (text, tone = "warn") => html("span", { class: `badge ${tone}` }, text);
export const figure = (text) => html("span", { class: text.startsWith("~") && "estimate" }, text);
export const small = (...children) => html("small", {}, children);
export const words = (...children) => html("td", { class: "words" }, children);

export const meter = (part, fill, from = 0) => svg("svg", { class: "meter", viewBox: "0 0 100 8", preserveAspectRatio: "none", "aria-hidden": true },
  svg("rect", { x: 100 * from, width: part > 0 ? Math.min(100, Math.max(1, 100 * part)) : 0, height: 8, fill }));

/** A column is its name; or `[name, class]`. */
export const table = (kind, columns, rows) => html("table", { class: kind },
  columns && html("thead", {}, html("tr", {}, columns.filter(Boolean).map((column) => {
    const [name, own] = [column].flat();
    return html("th", { class: own }, name);
  }))),
  html("tbody", {}, rows));

export function sparkline(values, fill) {
  const most = Math.max(...values) || 1;
  const bars = values.map((value, i) => (value ? `M${i} 20v${-Math.max(2, Math.round((20 * value) / most))}h.8V20z` : "")).join("");
  return svg("svg", { class: "sparkline", viewBox: `0 0 ${values.length || 1} 20`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { d: bars, fill }));
}

export const template = (text) =>
  html("code", { class: "template" }, text.split("<*>").map((part, place) => [place > 0 && html("mark", {}, "<*>"), part]));

function valueText(value) {
  if (Array.isArray(value)) return `[${value.slice(0, 3).map(valueText).join(", ")}${value.length > 3 ? `, and ${number(value.length - 3)} more` : ""}]`;
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : String(+value.toPrecision(7));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export function fields(record) {
  const pairs = Object.entries(record);
  return html("div", { class: "fields" },
    pairs.slice(0, MOST_FIELDS).map(([name, value]) => html("span", { class: "words" }, html("span", {}, `${name}=`), valueText(value), " ")),
    pairs.length > MOST_FIELDS && small(`and ${number(pairs.length - MOST_FIELDS)} more fields`));
}

/** A real event: its time, its other fields, and all of its text. */
export function event(record, info) {
  const time = Object.keys(record).find((name) => info.fields[name] === "time" && !Number.isNaN(seconds(record[name])));
  const text = info.features.length === 1 && typeof record[info.features[0]] === "string" ? info.features[0] : undefined;
  const others = Object.entries(known(record)).filter(([name]) => name !== text && name !== time);
  return [fields({ ...(time && { [time]: fullStamp(seconds(record[time])) }), ...Object.fromEntries(others) }), text && html("code", {}, record[text])];
}

export const events = (records, info) => html("ul", {}, records.map((record) => html("li", { class: "event" }, event(record, info))));
