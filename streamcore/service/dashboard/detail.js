// One cluster or pattern, opened.

import { Bars } from "./bars.js";
import { historyOf, textField } from "./clusters.js";
import { byId, colour, controlFor, heading, html, show, svg, swatch } from "./dom.js";
import { badge, changeText, estimate, figure, keyText, moment, number, recordText, seconds, share } from "./format.js";
import { everyPeriod } from "./patterns.js";
import { isLog } from "./questions.js";
import { hasRange, onView, setView, view } from "./view.js";

const MOST_FEATURES = 12;
const history = new Bars("detail-history", 130);
const opened = () => view().cluster ?? view().pattern;
let [shown, opener] = [opened(), null];

const part = (title, ...content) => html("div", {}, html("h3", {}, title), ...content);

/** From the tenth to the ninetieth percentile, with the median: this cluster's above everyone's. */
function spans(own, all, id) {
  const [low, high] = [Math.min(own.p10, all.p10), Math.max(own.p90, all.p90)];
  const x = (value) => 2 + (96 * (value - low)) / (high - low || 1);
  const span = ({ p10, p50, p90 }, y, fill) => [
    svg("rect", { x: x(p10), y, width: x(p90) - x(p10), height: 6, fill, opacity: 0.5 }),
    svg("rect", { x: x(p50) - 1, y: y - 1, width: 2, height: 8, fill })];
  return svg("svg", { class: "spans", viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true },
    span(own, 2, colour(id)), span(all, 12, "#8a92a1"));
}

function features(cluster, answer) {
  const names = [...new Set([...cluster.distinctive.map(({ feature }) => feature), ...Object.keys(cluster.quantiles)])];
  const told = ({ p10, p50, p90 }) => figure(`${answer.exact ? "" : "~"}${number(p50)} (${number(p10)} to ${number(p90)})`);
  return names.length > 0 && part("Features: median, and the middle 80%", html("table", {}, heading(["", "this cluster", "everyone", ""]),
    html("tbody", {}, names.slice(0, MOST_FEATURES).map((name) => html("tr", {},
      html("td", { class: "words" }, name), html("td", {}, told(cluster.quantiles[name])), html("td", {}, told(answer.quantiles[name])),
      html("td", {}, spans(cluster.quantiles[name], answer.quantiles[name], cluster.id)))))));
}

function topValues(byField) {
  const rows = Object.entries(byField).map(([name, tops]) => {
    const told = tops.filter(({ reliable }) => reliable).flatMap((top) => [`${top.value ?? "(missing)"} `, figure(share(top.share, top.share_interval)), "; "]);
    return html("tr", {}, html("td", { class: "words" }, name), html("td", { class: "words" }, told.length ? told.slice(0, -1) : "too few stored events to tell"));
  });
  return rows.length > 0 && part("Top values", html("table", {}, html("tbody", {}, rows)));
}

const events = (texts) => html("div", { class: "wide" }, html("h3", {}, "Real events"), html("ul", { id: "examples" }, texts.map((text) => html("li", {}, html("code", {}, text)))));

function summary({ count, first_seen: first, last_seen: last, seen_exact: isKnown }, interval, change, compared) {
  const mark = isKnown ? "" : "~";
  const unchanged = !hasRange() ? "Choose a range to see its change" : compared?.comparable === false ? "Too few stored events to tell a change" : compared && "No change found";
  return html("p", {}, figure(estimate(count, interval)), " events; first seen ", figure(mark + moment(first)), ", last ", figure(mark + moment(last)), ". ",
    change ? badge(changeText(change)) : unchanged);
}

function drawHistory(data) {
  byId("detail-history").hidden = !data;
  if (data) history.draw(data);
}

function showAbsent(title, change, example, why) {
  show("detail-title", title);
  show("detail-summary", html("p", {}, change ? [badge(changeText(change)), " ", change.description] : why));
  show("detail-body", change && events([example(change.example)]));
  drawHistory(null);
}

function showCluster(id, answer, compared) {
  const place = answer?.clusters.findIndex((each) => each.id === id) ?? -1;
  const change = compared?.changes.find((each) => each.id === id);
  if (place < 0) return showAbsent([swatch(id), `Cluster ${id}`], change, recordText, answer ? "It is gone from this view: this range, filter or k has no such cluster." : "There is no answer yet.");
  const cluster = answer.clusters[place];
  show("detail-title", swatch(id), `Cluster ${id} `, html("span", {}, cluster.label ?? cluster.template));
  show("detail-summary", summary(cluster, cluster.count_interval, change, compared));
  show("detail-body", features(cluster, answer), topValues(cluster.top_values), events(cluster.examples.map((each) => recordText(each, textField(answer)))));
  return drawHistory(answer.periods && { starts: answer.periods.map(({ start }) => seconds(start)), every: answer.every, series: [historyOf(answer, place)] });
}

function showPattern(id, answer, compared, info) {
  const pattern = answer?.patterns.find((each) => [each.id, ...each.aliases].includes(id));
  const change = compared?.changes?.find((each) => each.id === (pattern?.id ?? id));
  if (!pattern) return showAbsent(`Pattern ${id}`, change, String, "It is not in this answer.");
  const texts = pattern.examples.map((each) => recordText(each, info.features[0]));
  show("detail-title", html("code", {}, pattern.template.slice(0, 500)), html("span", {}, keyText(pattern.key)));
  show("detail-summary", summary(pattern, pattern.interval, change, compared));
  show("detail-body", topValues(pattern.top_values), events(texts.length ? texts : [pattern.example]));
  const periods = pattern.periods && everyPeriod(answer, pattern.periods);
  return drawHistory(periods && { starts: periods.map(({ start }) => start), every: answer.every,
    series: [{ colour: colour(0), values: periods.map(({ count }) => count), intervals: periods.map(({ interval }) => interval) }] });
}

export function showDetail({ clusters, changes, pattern, patterns }, info) {
  // A log is compared by its patterns, so nothing is known of how its clusters changed.
  if (view().cluster) showCluster(Number(view().cluster), clusters?.answer, isLog(info) ? undefined : changes?.answer);
  else if (view().pattern) showPattern(view().pattern, pattern?.answer, patterns?.answer, info);
}

const close = () => setView({ cluster: "", pattern: "" });
byId("close").addEventListener("click", close);
addEventListener("keydown", ({ key, target }) => key === "Escape" && !target.form && close());
byId("detail").hidden = !shown;

// The keyboard goes to what was opened, and comes back to what opened it.
onView(() => {
  if (opened() === shown) return;
  const panel = document.activeElement.closest("section");
  if (opened() && panel !== byId("detail")) opener = { view: document.activeElement.dataset.view, panel };
  shown = opened();
  byId("detail").hidden = !shown;
  if (shown) byId("detail").focus();
  else if (opener?.view) controlFor(opener.view, opener.panel)?.focus();
});
