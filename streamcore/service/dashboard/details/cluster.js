// One cluster, opened.

import { answerTo, statusOf } from "../asking.js";
import { html, svg } from "../dom.js";
import { counted, estimate, number } from "../format.js";
import { barOf, describe, periodsOf } from "../panels/clusters.js";
import { knownIncidents } from "../panels/incidents.js";
import { changesInRange } from "../questions.js";
import { view } from "../view.js";
import { colour, events, figure, GREY, swatch, table, words } from "../widgets.js";
import { changeList, part, seen, topValueCards } from "./parts.js";

const MOST_FEATURES = 12;

/** From the tenth to the ninetieth percentile, with the median: this cluster's above everyone's. */
function spans(own, all, id) {
  const [low, high] = [Math.min(own.p10, all.p10), Math.max(own.p90, all.p90)];
  const x = (value) => 2 + (96 * (value - low)) / (high - low || 1);
  const span = ({ p10, p50, p90 }, y, fill) => [
    svg("rect", { x: x(p10), y, width: x(p90) - x(p10), height: 6, fill, opacity: 0.5 }),
    svg("rect", { x: x(p50) - 1, y: y - 1, width: 2, height: 8, fill })];
  return svg("svg", { class: "spans", viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true }, span(own, 2, colour(id)), span(all, 12, GREY));
}

function features(cluster, answer) {
  const names = [...new Set([...cluster.distinctive.map(({ feature }) => feature), ...Object.keys(cluster.quantiles)])];
  const told = ({ p10, p50, p90 }) => html("td", {}, figure(`${answer.exact ? "" : "~"}${number(p50)}`), html("div", { class: "note" }, `${number(p10)} to ${number(p90)}`));
  return names.length > 0 && part("Features: the median, and the middle 80%", table("", [["Feature", "words"], "This cluster", "All events", " "],
    names.slice(0, MOST_FEATURES).map((name) => html("tr", {}, words(name), told(cluster.quantiles[name]), told(answer.quantiles[name]),
      html("td", {}, spans(cluster.quantiles[name], answer.quantiles[name], cluster.id))))));
}

function partsOf(id, answer, info) {
  const place = answer.clusters.findIndex((each) => String(each.id) === id);
  const incident = knownIncidents().find((each) => each.id === view().incident);
  const change = [...changesInRange(answerTo), ...(incident?.changes ?? [])].find((each) => each.kind === "cluster" && String(each.id) === id);
  if (place < 0) {
    return {
      lead: [html("p", {}, "This cluster is gone from this view: the range, the filter and k give no such cluster."), changeList(change)],
      rest: change?.example && part("A real event of it, which may be from outside this range", events([change.example], info)),
    };
  }
  const [cluster, { name }] = [answer.clusters[place], describe(answer, place)];
  const cards = topValueCards(cluster.top_values);
  return {
    lead: [name && html("p", { class: "words" }, html("b", {}, name)),
      html("p", {}, figure(counted(estimate(cluster.count, cluster.count_interval), "event")), ". ", seen(cluster)), changeList(change)],
    history: answer.periods && { periods: periodsOf(answer), barOf: (period) => barOf(answer, place, period), name: "Weight" },
    rest: [features(cluster, answer), cards.length > 0 && part("Top values", html("div", { class: "slots" }, cards)),
      part("Real events, from its centre outward", events(cluster.examples, info))],
  };
}

export const clusterDetail = (id, info) =>
  ({ title: [swatch(colour(Number(id) || 0)), `Cluster ${id}`], status: statusOf("clusters"), parts: (answer) => partsOf(id, answer, info) });
