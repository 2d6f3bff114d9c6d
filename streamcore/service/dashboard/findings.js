// A change or a cause, beside its baseline.

import { html } from "./dom.js";
import { counted, estimate, isExact, keyText, known, number, percent, share } from "./format.js";
import { seconds, spanText } from "./time.js";
import { CLOSED, condition, isOthers, view } from "./view.js";
import { badge, BLUE, button, colour, figure, GREY, link, meter, RED, small, swatch, template } from "./widgets.js";

const isOfTheUsual = (finding) => "strength" in finding;
const isShare = (finding) => finding.measure === "share" || finding.kind === "rejected" || (finding.kind === "feature" && finding.statistic !== "mean");

function beforeText(finding) {
  const { before, before_interval: [low, high], scaled } = finding;
  const [plain, estimated] = isShare(finding) ? [percent, share] : [number, estimate];
  if (isOfTheUsual(finding)) return isShare(finding) ? `at most ${plain(high)}` : [...new Set([plain(low), plain(high)])].join(" to ");
  return scaled && isExact([low, high]) ? `~${plain(isShare(finding) ? before : Math.round(before) || before)}` : estimated(before, [low, high]);
}

const afterText = (finding) => (isShare(finding) ? share : estimate)(finding.after, finding.after_interval);

/** Each side is the two ends of its bar, on one scale. */
function pair(names, sides, texts, fill = RED) {
  const [least, most] = [Math.min(0, ...sides.flat()), Math.max(0, ...sides.flat())];
  const part = (value) => (value - least) / (most - least || 1);
  return sides.map((ends, side) => {
    const [from, to] = ends.map(part).sort((a, b) => a - b);
    return [small(names[side]), meter(to - from, side ? fill : GREY, from), figure(texts[side])];
  });
}

/** `baseline` is the word for the earlier side. A cluster that moved shows its features, since its count may not have changed. */
function beside(finding, baseline) {
  const names = [isOfTheUsual(finding) ? "usually" : baseline, "this time"];
  const moves = Object.entries(finding.means ?? {}).map(([feature, mean]) =>
    [html("small", { class: "wide" }, `mean ${feature}`), pair(names, [[0, mean.before], [0, mean.after]], [beforeText(mean), afterText(mean)])]);
  const band = isOfTheUsual(finding) && [isShare(finding) ? 0 : finding.before_interval[0], finding.before_interval[1]];
  const texts = [beforeText(finding), afterText(finding)];
  return html("div", { class: "beside" }, moves.length ? moves : pair(names, [band || [0, finding.before], [0, finding.after]], texts, finding.change === null ? BLUE : RED));
}

/** The figures of a finding in an incident are of one of its periods. */
const during = ({ since, until }, extent) =>
  since && !(seconds(since) === seconds(extent.since) && seconds(until) === seconds(extent.until)) ? spanText(seconds(since), seconds(until)) : "";

const causeName = (cause) => keyText(cause.fields) || cause.field;

function causeMeasure({ measure, field, outcome, q, pattern }) {
  return { count: pattern ? "lines" : "events", mean: `mean ${field}`, share: `events with ${outcome}`, quantile: `p${Math.round(100 * q)} of ${field}` }[measure];
}

export function causeText(cause) {
  const [after, what] = [afterText(cause), causeMeasure(cause)];
  const told = { count: counted(after, what.slice(0, -1)), share: `${cause.outcome} in ${after} of events` }[cause.measure] ?? `${what} ${after}`;
  return `${causeName(cause)}: ${told}, against ${beforeText(cause)}`;
}

/** `within` is the view of the range that it was found in, and `extent` has that range's times. */
export function causeRow(cause, { within, extent, baseline }) {
  const isChosen = view().where === cause.where;
  const narrowing = isChosen ? { where: "" } : { ...within, where: cause.where, key: "", ...(cause.measure === "mean" && { field: cause.field }) };
  return html("li", { class: `finding cause${isChosen ? " open" : ""}` },
    html("div", {}, html("b", {}, causeName(cause)),
      small(causeMeasure(cause), cause.pattern && [" of ", link({ ...within, ...CLOSED, pattern: cause.pattern }, template(cause.template))], during(cause, extent) && ` · ${during(cause, extent)}`,
        cause.new.length > 0 && `. It is new, so the baseline is for any ${cause.new.join(" or ")}`),
      button("small", narrowing, isChosen ? "Show all events again" : "Narrow the page to this")),
    beside(cause, baseline));
}

function verb(change) {
  if (change.statistic === "mean") return change.after > change.before ? "rose" : "fell";
  // A count that is usually near nothing has only grown, and the total is always there.
  const isThere = change.kind === "total" || (isOfTheUsual(change) && change.change === "appeared" && change.kind !== "cluster" && change.before_interval[1] > 0);
  if (isThere && change.change && !change.new) return change.after > change.before ? "grew" : "shrank";
  return change.new ? "new" : change.change ?? (isOfTheUsual(change) ? "as usual" : "no change");
}

const SUBJECTS = {
  total: () => ["All events", ""],
  key: ({ key }, within) => [isOthers(key) ? keyText(key) : link({ ...within, key: condition(key) }, keyText(key)), "events"],
  cluster: ({ id, description }, within) =>
    [link({ ...within, ...CLOSED, cluster: id }, swatch(colour(id)), `Cluster ${id}`), description.length > 110 ? `${description.slice(0, 110)} …` : description],
  pattern: ({ id, template: text }, within) => [link({ ...within, ...CLOSED, pattern: id }, template(text.length > 200 ? `${text.slice(0, 200)} …` : text)), "lines"],
  feature: ({ description, statistic }) => (statistic === "mean" ? [description, ""] : [`Events with ${description}`, "their share"]),
  rejected: ({ description }) => [link({ ...CLOSED, open: "rejects" }, "Rejected records"), `their share; most often ${description}`],
};

export function changeRow(change, { within = {}, extent = {}, baseline = "before" } = {}) {
  const [subject, measure] = SUBJECTS[change.kind](change, within);
  const key = change.kind === "key" ? "" : keyText(known(change.key));
  return html("li", { class: "finding change" },
    html("div", {}, badge(verb(change), change.change ? "warn" : "plain"), html("b", {}, subject), small([key, measure, during(change, extent)].filter(Boolean).join(" · "))),
    beside(change, baseline));
}

/** In a few words, for a headline or a list. */
export function changeText(change) {
  const key = keyText(known(change.key));
  const subject = {
    total: "The total", key, cluster: `The weight of cluster ${change.id}`, rejected: "The share of rejected records",
    pattern: `“${change.template?.slice(0, 80)}${change.template?.length > 80 ? " …" : ""}”`,
    feature: change.statistic === "mean" ? change.description : `The share of events with ${change.description}`,
  }[change.kind];
  const about = key && change.kind !== "key" ? ` (${key})` : "";
  if (change.new) return `${subject}${about} is new: ${counted(afterText(change), "line")}`;
  if (change.means) return `Cluster ${change.id}${about} moved in ${Object.keys(change.shift).join(", ")}`;
  const unit = { total: "event", key: "event", pattern: "line" }[change.kind];
  return `${subject}${about} ${verb(change)}: ${unit ? counted(afterText(change), unit) : afterText(change)}, ${isOfTheUsual(change) ? "usually" : "from"} ${beforeText(change)}`;
}

export const changeBadge = (change) => change && html("span", { title: changeText(change) }, badge(verb(change)));
