// How many events each key has. A key's name narrows the page to it.

import { answerTo, statusOf } from "../asking.js";
import { html, show } from "../dom.js";
import { changeBadge } from "../findings.js";
import { estimate, keyText, number } from "../format.js";
import { nothing, present } from "../panel.js";
import { changesInRange, rankedKeys } from "../questions.js";
import { condition, isOthers, view } from "../view.js";
import { BLUE, figure, link, meter, table, words } from "../widgets.js";

const MOST_KEYS = 100;

function drawKeys(answer) {
  const changes = changesInRange(answerTo);
  const byKey = new Map(changes.toReversed().map((change) => [condition(change.key), change]));
  const listed = new Set(answer.counts.map(({ key }) => condition(key)));
  const gone = changes.filter(({ kind, key }) => kind === "key" && !listed.has(condition(key)))
    .map(({ key, after, after_interval: interval }) => ({ key, count: after, interval }));
  const isChosen = ({ key }) => condition(key) === view().key;
  const rows = rankedKeys({ counts: [...answer.counts, ...gone] }, changes);
  const shown = rows.filter((row, place) => place < MOST_KEYS || isChosen(row));
  const most = rows.reduce((largest, { count }) => Math.max(largest, count), 0);
  show("keys-note", rows.length > MOST_KEYS && `${MOST_KEYS} of ${number(rows.length)}. The filter finds the others`);
  show("keys-body", table("", null, shown.map((row) => {
    const name = Object.keys(row.key).length > 1 ? keyText(row.key) : String(Object.values(row.key)[0] ?? "(missing)");
    const narrowing = isOthers(row.key) ? undefined : { key: isChosen(row) ? "" : condition(row.key) };
    return html("tr", { class: isChosen(row) && "open", "data-view": narrowing },
      words(narrowing ? link(narrowing, name) : name, " ", changeBadge(byKey.get(condition(row.key)))),
      html("td", { class: "bar" }, meter(row.count / most, BLUE)), html("td", {}, figure(estimate(row.count, row.interval))));
  })));
  return rows.length ? undefined : nothing("No key has any events here.");
}

export function showKeys(info) {
  show("keys-title", `Events by ${info.by.join(" and ")}`);
  present("keys", info.by.length && statusOf("keys"), drawKeys);
}
