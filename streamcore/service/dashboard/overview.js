// The timeline across the top, the keys, and the list of changes.

import { Bars } from "./bars.js";
import { byId, heading, html, link, setList, show, swatch } from "./dom.js";
import { badge, changeText, estimate, figure, keyText, moment, number, seconds } from "./format.js";
import { quoted } from "./questions.js";
import { hasRange, view } from "./view.js";

const MOST_KEYS = 100;
const MOST_CHANGES = 100;
const timeline = new Bars("timeline", 130);

/** `range` is the count of the chosen range, if there is one. */
export function showTimeline(answer, range) {
  const counts = answer?.counts ?? [];
  const total = range?.counts[0];
  const chosen = range?.since && !view().last_events ? [seconds(range.since), seconds(range.until)] : null;
  show("timeline-note", answer && `by ${answer.every}, UTC. `,
    total ? [figure(estimate(total.count, total.interval)), " in the range"] : "Drag to choose a range");
  timeline.draw({
    starts: counts.map(({ start }) => seconds(start)), every: answer?.every, chosen,
    series: [{ colour: "#3b75c4", values: counts.map(({ count }) => count), intervals: counts.map(({ interval }) => interval) }],
  });
}

const isOthers = (key) => Object.values(key).includes("(other keys)");
const condition = (key) =>
  Object.entries(key).map(([field, value]) => `${quoted(field)} == ${JSON.stringify(String(value ?? ""))}`).join(" and ");

export function showKeys(answer) {
  const changes = new Map((answer?.changes ?? []).map((change) => [condition(change.key), change]));
  const gone = [...changes.values()].filter(({ after }) => !after).map(({ key }) => ({ key, count: 0, interval: [0, 0] }));
  const rank = ({ key }) => (condition(key) === view().key ? 2 : Number(changes.has(condition(key))));
  const rows = [...(answer?.counts ?? []), ...gone].map((row) => ({ ...row, rank: rank(row) })).sort((a, b) => b.rank - a.rank);
  const note = rows.length > MOST_KEYS ? `${MOST_KEYS} of ${number(rows.length)}. The filter finds the others. ` : "";
  show("keys-note", note, view().key && link({ key: "" }, "Show all keys"));
  show("keys", heading(["key", "events", "change"], ["key", "change"]), html("tbody", {}, rows.slice(0, MOST_KEYS).map(({ key, count, interval }) => {
    const [own, change] = [condition(key), changes.get(condition(key))];
    const name = isOthers(key) ? keyText(key) : link({ key: own === view().key ? "" : own }, keyText(key));
    return html("tr", { class: own === view().key ? "open" : undefined },
      html("td", { class: "words" }, name), html("td", {}, figure(estimate(count, interval))),
      html("td", { class: "words" }, change && badge(changeText(change))));
  })));
}

const SUBJECTS = {
  pattern: ({ id, new: isNew }) => link({ pattern: id, cluster: "" }, isNew ? "New pattern" : "Pattern"),
  cluster: ({ id }) => link({ cluster: id, pattern: "" }, swatch(id), `Cluster ${id}`),
  key: ({ key }) => (isOthers(key) ? "Key" : link({ key: condition(key) }, "Key")),
  total: () => "Total",
};

export function showChanges({ answer, error } = {}) {
  const { changes = [], warnings = [], drift = [] } = answer ?? {};
  const items = changes.slice(0, MOST_CHANGES).map((change) => [SUBJECTS[change.kind](change), " ", badge(changeText(change)), " ", change.description]);
  if (changes.length > MOST_CHANGES) items.push(`and ${number(changes.length - MOST_CHANGES)} more`);
  const nothing = !hasRange() ? "Choose a range, such as the last hour, to compare it with the one before."
    : error?.message ?? (answer ? answer.comparable && "Nothing changed." : "Comparing…");
  const shifts = drift.slice(-3).reverse().map(({ time, event }) => `Drift at ${moment(time)}, event ${number(event)}`);
  setList("changes", [...(items.length ? items : [nothing]), ...warnings, ...shifts].filter(Boolean));
  byId("changes").classList.toggle("stale", Boolean(error && items.length));
}
