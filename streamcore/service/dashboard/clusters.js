// The table of clusters, their weights over time, and the oddest events.

import { Bars } from "./bars.js";
import { byId, colour, heading, html, link, show, swatch } from "./dom.js";
import { badge, figure, number, recordText, seconds } from "./format.js";
import { drawScatter } from "./scatter.js";
import { view } from "./view.js";

const WORDS = ["template", "traits", "medoid", "label", "reason", "event"];
const weights = new Bars("weights", 320);

const opening = (id) => ({ cluster: id, pattern: "" });
export const textField = ({ clusters, features }) => "template" in clusters[0] && features[0];

/** One cluster's series for `Bars`. */
export const historyOf = ({ periods, clusters }, place) => ({
  colour: colour(clusters[place].id),
  values: periods.map((period) => period.weights[place]),
  intervals: periods.map((period) => period.intervals[place]),
});

const cell = (name, ...content) => html("td", { class: WORDS.includes(name) ? "words" : undefined, "data-name": name }, ...content);

export function showClusters(answer, changes = []) {
  for (const id of ["listing", "map", "odd"]) byId(id).hidden = !answer;
  byId("stacked").hidden = !answer?.periods;
  if (!answer) return;
  const { table: { rows, caption }, clusters } = answer;
  const header = answer.table.header.map((name) => (name.endsWith(" seen") && answer.since ? `${name}, UTC` : name));
  show("caption", caption);
  show("clusters", heading(header, WORDS), clusters.map(({ id, event }, place) => {
    const change = changes.find((each) => each.id === id && each.change !== "vanished");
    return html("tbody", { "data-id": id, "data-view": opening(id), class: view().cluster === String(id) ? "open" : undefined },
      html("tr", {}, cell("id", link(opening(id), swatch(id), String(id)), change && badge(change.change)),
        rows[place].slice(1).map((text, column) => cell(header[column + 1], figure(text)))),
      html("tr", { class: "example" }, html("td", { class: "words", colspan: header.length }, recordText(event, textField(answer)))));
  }));
  show("oddest", heading(["score", "cluster", "reason", "event"], WORDS), answer.oddest.map((odd) => html("tbody", {}, html("tr", {},
    cell("score", number(odd.anomaly_score)),
    cell("cluster", link(opening(odd.cluster), swatch(odd.cluster), String(odd.cluster))),
    cell("reason", odd.anomaly_reason ?? (odd.anomaly_score > 1 ? "far from the common events" : "not odd")),
    cell("event", html("code", {}, recordText(odd.event, textField(answer))))))));
  drawScatter(answer.projection);
  if (!answer.periods) return;
  show("weights-note", `by ${answer.every}, UTC`);
  const series = clusters.map(({ id }, place) => ({ ...historyOf(answer, place), id, name: `cluster ${id}`, view: opening(id) }));
  weights.draw({ starts: answer.periods.map(({ start }) => seconds(start)), every: answer.every, series: series.sort((a, b) => a.id - b.id) });
}
