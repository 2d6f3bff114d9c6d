// Figures as text. An estimate always looks like one.

import { fullStamp, seconds } from "./time.js";

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const number = (value) =>
  value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
export const isExact = ([low, high]) => low === high;
const reachOf = (value, [low, high]) => Math.max(value - low, high - value);

export function estimate(value, interval) {
  if (isExact(interval)) return number(value);
  if (interval[1] === null) return interval[0] === null ? `~${number(value)}, unbounded` : `at least ${number(interval[0])}`;
  if (interval[0] === null) return `at most ${number(interval[1])}`;
  const reach = reachOf(value, interval);
  const shown = reach < 10 ? value : Math.round(value);
  const digits = reach < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 };
  // Rounding may widen the interval, but never narrow it.
  return `~${number(shown)} ±${Number(reachOf(shown, interval).toPrecision(10)).toLocaleString("en", { ...digits, roundingMode: "ceil" })}`;
}

export const percent = (value) => `${(100 * value).toLocaleString("en", { maximumSignificantDigits: 3 })}%`;

/** The reach is rounded up, to no finer than the share's last digit. */
export function share(value, interval) {
  if (isExact(interval)) return percent(value);
  const digit = Number(`1e${Math.floor(Math.log10(100 * value || 1)) - 2}`);
  const reach = Math.max(digit, 100 * reachOf(value, interval));
  return `~${percent(value)} ±${reach.toLocaleString("en", { maximumSignificantDigits: reach < 10 * digit ? 1 : 2, roundingMode: "ceil" })}`;
}

/** A figure with its unit, as in `1 event` or `~20 ±3 events`. */
export function counted(figure, unit) {
  const text = typeof figure === "number" ? number(figure) : figure;
  return `${text} ${unit}${text === "1" ? "" : "s"}`;
}

/** A time, or where events have none, an event's number. */
export const moment = (seen) => (typeof seen === "number" ? `event ${number(seen)}` : fullStamp(seconds(seen)));

/** A message of the server's as a sentence. Only a plain word gets a capital, since it may begin with a field's name. */
export const sentence = (text) =>
  text.replace(/^(the|there|these|this|that|no|too|only|whatever|every|cannot|a|some|most|its?)\b(?= )/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/([^.])$/, "$1.");

export const keyText = (key) => Object.entries(key).map(([name, value]) => `${name}=${value ?? "(missing)"}`).join(" ");
/** Without the fields that it lacks, as a log's lines mostly do some. */
export const known = (record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null && value !== ""));
