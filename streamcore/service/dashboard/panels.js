import { compact, html, setList, swatch } from "./dom.js";

const WORDS = new Set(["template", "traits", "medoid"]);
const byId = (id) => document.getElementById(id);

export function showStatus(status, isBad) {
  byId("status").textContent = status;
  byId("status").classList.toggle("bad", isBad);
}

export function showHealth(info) {
  showStatus(info.status, info.problems.length > 0);
  const age = info.checkpoint_age_seconds;
  const facts = {
    events: info.events.toLocaleString("en"),
    "a second": compact(Math.round(info.events_per_second)),
    lag: info.lag?.toLocaleString("en"),
    rejected: info.rejected.toLocaleString("en"),
    summary: `${(info.nbytes / 1e6).toFixed(1)} MB`,
    saved: age === null ? "not yet" : `${Math.round(age)} s ago`,
    newest: info.newest?.slice(0, 19).replace("T", " "),
  };
  byId("health").replaceChildren(...Object.entries(facts).filter(([, value]) => value)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function recordText(record, textField) {
  const spelt = (value) => (typeof value === "string" ? value : JSON.stringify(value).slice(0, 80));
  return Object.entries(record).slice(0, 30)
    .map(([name, value]) => (name === textField ? value : `${name}=${spelt(value)}`)).join("  ").slice(0, 600);
}

export function showClusters({ table, clusters, features }) {
  const kind = (column) => (WORDS.has(table.header[column]) ? { class: "words" } : {});
  const groups = clusters.map((cluster, place) => html("tbody", { "data-id": cluster.id },
    html("tr", {}, ...table.rows[place].map((text, column) =>
      html("td", kind(column), ...(column ? [] : [swatch(cluster.id)]), text))),
    html("tr", { class: "example" }, html("td"),
      html("td", { class: "words", colspan: table.header.length - 1 },
        recordText(cluster.event, "template" in cluster && features[0])))));
  const header = html("tr", {}, ...table.header.map((name, column) => html("th", kind(column), name)));
  byId("caption").textContent = table.caption;
  byId("clusters").replaceChildren(html("thead", {}, header), ...groups);
}

/** `changes` is the server's list, or a sentence that says why there is none. */
export function showChanges(changes, drift) {
  const items = typeof changes === "string" ? [changes] : changes.map(({ id, change, before, after, exact, description }) =>
    [swatch(id), `Cluster ${id} ${change}: weight ${exact ? "" : "about "}${compact(before)} to ${compact(after)}; ${description}`]);
  const alarms = drift.slice(-3).reverse().map(({ time, event }) =>
    `Drift at ${time.slice(0, 19).replace("T", " ")}, event ${event.toLocaleString("en")}`);
  setList("changes", [...(items.length ? items : ["No cluster changed."]), ...alarms]);
}
