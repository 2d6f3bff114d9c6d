// Figures, times and events as text. An estimate always looks like one.

import { html } from "./dom.js";

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const number = (value) =>
  value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
export const isExact = ([low, high]) => low === high;

export function estimate(value, interval) {
  if (isExact(interval)) return number(value);
  if (interval[1] === null) return `at least ${number(interval[0])}`;
  const reach = Math.max(value - interval[0], interval[1] - value);
  return reach < 1 ? `~${number(value)} ±${reach.toPrecision(2)}` : `~${number(Math.round(value))} ±${number(Math.round(reach))}`;
}

export function share(value, interval) {
  const reach = Math.max(value - interval[0], interval[1] - value);
  return isExact(interval) ? `${(100 * value).toFixed(1)}%` : `~${Math.round(100 * value)}% ±${Math.ceil(100 * reach)}`;
}

export const figure = (text) => html("span", { class: text.startsWith("~") ? "estimate" : undefined }, text);

export const seconds = (time) => Date.parse(time) / 1000;
export const iso = (time) => new Date(time * 1000).toISOString().replace(".000Z", "Z");
/** A time, or where events have none, an event's number. */
export const moment = (seen) => (typeof seen === "number" ? `#${number(seen)}` : `${seen.slice(0, 19).replace("T", " ")} UTC`);

/** The start of the next period, for an `every` that the server has accepted. */
export function periodAfter(start, every) {
  const [, amount, unit] = /^(\d*) ?(mo|y)/.exec(every) ?? [];
  const date = new Date(start * 1000);
  if (unit) return date.setUTCMonth(date.getUTCMonth() + (amount || 1) * (unit === "y" ? 12 : 1)) / 1000;
  const units = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400, w: 604800 };
  const parts = [...every.toLowerCase().matchAll(/([\d.]*) ?(ms|[smhdw])[a-z]*/g)];
  return start + (parts.reduce((sum, [, count, name]) => sum + (count || 1) * units[name], 0) || Number(every));
}

export const keyText = (key) => Object.entries(key).map(([name, value]) => `${name}=${value ?? "(missing)"}`).join(" ");

export function recordText(record, textField) {
  function spelt(value) {
    if (Array.isArray(value)) return `[${value.slice(0, 3).map(spelt).join(", ")}${value.length > 3 ? ", …" : ""}]`;
    return typeof value === "number" && !Number.isInteger(value) ? String(+value.toPrecision(7)) : String(value);
  }
  return Object.entries(record).slice(0, 30)
    .map(([name, value]) => (name === textField ? value : `${name}=${spelt(value)}`)).join("  ").slice(0, 2000);
}

export function changeText({ change, before, after, scaled, before_interval: then, after_interval: now }) {
  const isScaled = scaled && isExact(then);
  return `${change}: ${isScaled ? `~${number(Math.round(before) || before)}` : estimate(before, then)} to ${estimate(after, now)}`;
}

export const badge = (text, title) => html("span", { class: "badge", title }, text);
