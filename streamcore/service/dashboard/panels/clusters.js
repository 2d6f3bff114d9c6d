// The clusters as a table or a tree, their weights over time, their map, and the oddest events.

import { answerTo, statusOf } from "../asking.js";
import { Chart, paintBars, upTo } from "../chart.js";
import { html, show } from "../dom.js";
import { changeBadge } from "../findings.js";
import { counted, estimate, number, share } from "../format.js";
import { present } from "../panel.js";
import { changesInRange, showsClusters } from "../questions.js";
import { allPeriods } from "../time.js";
import { CLOSED, view } from "../view.js";
import { colour, event, figure, GREY, link, small, sparkline, swatch, table, template, words } from "../widgets.js";
import { drawScatter } from "./scatter.js";
import { extentOf, isTree, treeRows } from "./tree.js";

const STRUCTURES = {
  clear: "The groups are clear", weak: "The groups run into each other, so another k may serve as well",
  none: "The events form one cloud, with no groups in it", capped: "There are more groups than this, so some share a cluster",
};
const chart = new Chart("weights-chart", 260);

const opening = (id) => ({ ...CLOSED, cluster: id });
export const periodsOf = (answer) => allPeriods(answer, answer.periods);
export const barOf = (answer, place, { rows: [row] }) =>
  ({ fill: colour(answer.clusters[place].id), value: row?.weights[place] ?? 0, interval: row?.intervals[place] ?? [0, 0] });

/** What sets a cluster apart, and where it lies, in the words of the server's own table. */
export function describe(answer, place) {
  const { header, rows } = answer.table;
  const cells = header.map((name, column) => [name, rows[place][column]]).slice(3);
  const traits = cells.at(-1)?.[0] === "traits" ? cells.pop()[1] : "";
  const { label, template: text, center } = answer.clusters[place];
  const centre = cells.map(([name, value]) => (value === "..." ? `and ${name.slice(1)} more` : `${name} ${value}`)).join(", ");
  return text ? { name: template(answer.metric === "tokens" ? text : center), detail: traits } : { name: label ?? traits, detail: label ? traits : centre };
}

function clusterTable(answer) {
  const { clusters, weight, tree } = answer;
  const places = new Map(clusters.map(({ id }, place) => [id, place]));
  const [periods, changes] = [answer.periods && periodsOf(answer), changesInRange(answerTo).filter(({ change }) => change !== "vanished")];
  const figures = (own, ids, fill) => [
    periods && html("td", {}, sparkline(periods.map((period) => ids.reduce((sum, id) => sum + barOf(answer, places.get(id), period).value, 0)), fill)),
    html("td", { "data-name": "share" }, figure(share(own.weight / weight, own.weight_interval.map((end) => end / weight)))),
    html("td", { "data-name": "weight" }, figure(estimate(own.weight, own.weight_interval)))];
  const indent = (depth) => Array.from({ length: depth }, () => html("span", { class: "indent" }));

  function clusterRow({ id, depth }) {
    const { name, detail } = describe(answer, places.get(id));
    return html("tr", { "data-id": id, "data-view": opening(id), class: view().cluster === String(id) && "open" },
      html("td", { class: "name" }, indent(depth), link(opening(id), swatch(colour(id)), String(id))),
      words(changeBadge(changes.find((each) => each.id === id)), name || "Like the events as a whole", html("div", { class: "note" }, detail)),
      figures(clusters[places.get(id)], [id], colour(id)));
  }

  function groupRow({ node, depth, isUnfolded, toggle }) {
    const largest = node.cluster_ids.map((id) => places.get(id)).reduce((a, b) => (clusters[a].weight >= clusters[b].weight ? a : b));
    const { name, detail } = describe(answer, largest);
    return html("tr", { class: "group", "data-view": toggle },
      html("td", { class: "name" }, indent(depth), html("button", { type: "button", class: "link", "aria-expanded": String(isUnfolded), "data-view": toggle },
        `${isUnfolded ? "▾" : "▸"}\u00a0${node.cluster_ids.length}\u00a0clusters`)),
      words(changeBadge(changes.find(({ id }) => node.cluster_ids.includes(id))), node.label ?? extentOf(node.cluster_ids.map((id) => clusters[places.get(id)]), answer),
        html("div", { class: "note" }, "Its largest: ", name || detail)),
      figures(node, node.cluster_ids, GREY));
  }

  const rows = isTree(answer) && !view().sort ? treeRows(tree) : clusters.map(({ id }) => ({ id, depth: 0 }));
  return table("cards", [["Cluster", "name"], ["What sets it apart", "words"], periods && ["Over time", "name"], "Share", "Weight"],
    rows.map((row) => (row.node ? groupRow(row) : clusterRow(row))));
}

function drawWeights(answer) {
  const periods = periodsOf(answer);
  const order = [...answer.clusters.keys()].sort((a, b) => answer.clusters[a].id - answer.clusters[b].id);
  const stackOf = (period) => order.map((place) => ({ ...barOf(answer, place, period), id: answer.clusters[place].id })).filter(({ value }) => value > 0);
  show("weights-note", `by ${answer.every}`);
  chart.draw({
    periods,
    heights: upTo(periods.map((period) => stackOf(period).reduce((sum, { value }) => sum + value, 0))),
    paint: (ctx, x, y) => paintBars(ctx, x, y, periods, stackOf),
    tell: (place) => stackOf(periods[place]).sort((a, b) => b.value - a.value).map(({ fill, id, value, interval }) => [fill, `Cluster ${id}`, estimate(value, interval)]),
    viewAt(place, height) {
      let below = 0;
      const pointed = stackOf(periods[place]).find(({ value }) => (below += value) >= height);
      return pointed && opening(pointed.id);
    },
  });
}

function drawOddest({ oddest }, info) {
  show("oddest-body", table("cards", ["Score", ["Why", "name"], ["Event", "words"], "Cluster"], oddest.map((odd) => html("tr", {},
    html("td", { "data-name": "score" }, number(odd.anomaly_score)),
    html("td", { class: "name" }, odd.anomaly_reason ?? (odd.anomaly_score > 1 ? "far from the common events" : small("not odd"))),
    words(event(odd.event, info)),
    html("td", { "data-name": "cluster" }, link(opening(odd.cluster), swatch(colour(odd.cluster)), String(odd.cluster)))))));
}

export function showClusters(info) {
  const status = showsClusters(info) && statusOf("clusters");
  present("clusters", status, (answer) => {
    show("clusters-note", `${counted(answer.k, "cluster")} by ${answer.method === "kmeans" ? "k-means" : "k-medoids"}`, answer.structure && `. ${STRUCTURES[answer.structure]}`);
    show("clusters-body", clusterTable(answer));
  });
  // The table's panel says why there is no answer.
  const same = status && (status.answer || status.state === "loading") && status;
  // A stack of so many would be all stripes, and the tree has each one's history.
  present("weights", info.newest && !(same?.answer && isTree(same.answer)) && same, drawWeights);
  present("map", same, ({ projection }) => drawScatter(projection));
  present("oddest", same, (answer) => drawOddest(answer, info));
}
