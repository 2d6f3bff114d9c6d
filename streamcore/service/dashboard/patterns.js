// A log's patterns. The server searches and pages them, so thousands cost the page nothing.

import { heading, html, link, show, svg } from "./dom.js";
import { badge, changeText, estimate, figure, keyText, moment, number, periodAfter, seconds } from "./format.js";
import { PAGE } from "./questions.js";
import { view } from "./view.js";

/** With no range to be new in, a pattern is new if it first came in this last part of the stream. */
const LATEST_PART = 0.1;

/** The server leaves empty periods out. */
export function everyPeriod({ since, until, every }, periods) {
  const found = new Map(periods.map((period) => [seconds(period.start), period]));
  const [first, last] = [seconds(since), seconds(until)];
  const length = periodAfter(0, every);
  if (!periods.length || length > 2e6 || (last - first) / length > 10_000) return [...found].map(([start, period]) => ({ ...period, start }));
  const known = seconds(periods[0].start);
  const origin = known - Math.ceil((known - first) / length) * length;
  return Array.from({ length: Math.ceil((last - origin) / length) }, (_, i) => origin + i * length)
    .map((start) => ({ count: 0, interval: [0, 0], ...found.get(start), start }));
}

function sparkline(answer, periods) {
  const counts = everyPeriod(answer, periods).map(({ count }) => count);
  const most = Math.max(...counts, 1);
  const bars = counts.map((count, i) => (count ? `M${i} 20v${-Math.max(2, Math.round((20 * count) / most))}h.8V20z` : "")).join("");
  return svg("svg", { class: "sparkline", viewBox: `0 0 ${counts.length} 20`, preserveAspectRatio: "none", role: "img",
    "aria-label": `up to ${number(most)} in ${answer.every}` }, svg("path", { d: bars }));
}

function isNew({ first_seen: first, seen_exact: isKnown }, answer, info) {
  const [place, oldest, newest] = info.newest ? [first, info.oldest, info.newest].map(seconds) : [first, 1, info.events];
  const start = info.newest && !view().last_events ? seconds(answer.since) : oldest;
  return isKnown && place > oldest && place >= (start > oldest ? start : newest - LATEST_PART * (newest - oldest));
}

export function showPatterns(answer, info) {
  const { patterns = [], more = 0, changes = [] } = answer ?? {};
  show("patterns-note", answer && `${number(patterns.length + more)}${view().search ? " found" : ""}${answer.searched ? `; ${answer.searched.summary}` : ""}`);
  show("more", more > 0 && link({ shown: patterns.length + 4 * PAGE }, `Show more of the other ${number(more)}`));
  const names = ["count", ...(info.newest ? ["over time"] : []), "template", "first seen"];
  show("patterns", heading(names, ["over time", "template"]), patterns.map((pattern) => {
    const [opening, change] = [{ pattern: pattern.id, cluster: "" }, changes.find(({ id }) => id === pattern.id)];
    return html("tbody", { "data-id": pattern.id, "data-view": opening, class: view().pattern === pattern.id ? "open" : undefined }, html("tr", {},
      html("td", { "data-name": "count" }, link(opening, figure(estimate(pattern.count, pattern.interval)))),
      pattern.periods && html("td", {}, sparkline(answer, pattern.periods)),
      html("td", { class: "words template" },
        isNew(pattern, answer, info) ? badge("new") : change && badge(change.change, changeText(change)),
        html("code", {}, pattern.template.slice(0, 500)), html("small", {}, keyText(pattern.key))),
      html("td", { "data-name": "first seen" }, figure(`${pattern.seen_exact ? "" : "~"}${moment(pattern.first_seen)}`))));
  }));
}
